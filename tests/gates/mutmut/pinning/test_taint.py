from forge.gates.mutmut.pinning.taint import find_tainted
from forge.project.discovery import discover
from support.mutation import project


def test_values_from_import_time_and_secrets_are_followed_across_files(tmp_path):
    settings = """\
        import datetime, os
        YEAR = datetime.date.today().year
        NEXT = YEAR + 1
        NOON = datetime.time(12)
        KEYS = {
            "live": "hunter2hunter2",
        }
        HOST = os.environ.get("HOST")
    """
    code = """\
        from shop.settings import HOST, KEYS, NEXT as LATER, NOON
        def f(n):
            if n == 1:
                return LATER
            if n == 2:
                return KEYS["live"][::-1]
            if n == 3:
                return HOST
            return NOON
    """
    files = {"shop/__init__.py": "", "shop/settings.py": settings, "shop/code.py": code}
    lines = find_tainted(discover(project(tmp_path / "a", files), tmp_path / "b"), ["hunter2hunter2"])["shop/code.py"]
    assert {line: what for line, what in lines.items() if line > 1} == {
        4: "the clock",
        6: "a secret",
        8: "the environment",
    }
