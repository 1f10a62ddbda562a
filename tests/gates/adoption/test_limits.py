"""The limits that `forge init` proposes."""

import pytest

from forge.core.settings import load_settings
from forge.gates.adoption import initialise
from support.static import project


def functions(*complexities: int) -> str:
    return "".join(f"def f{at}(n):\n    return n{' or n' * (size - 1)}\n" for at, size in enumerate(complexities))


@pytest.mark.parametrize(
    ("complexities", "limit", "ceiling"),
    [((2, 30), 10, 33), ((*[3] * 18, 14, 17), 10, None), ((*[3] * 16, 12, 14, 20, 30), 14, 33)],
)
def test_the_limit_is_what_nine_in_ten_functions_keep(tmp_path, complexities, limit, ceiling):
    initialise(project(tmp_path, {"src/shop/a.py": functions(*complexities)}), "none")
    settings = load_settings(tmp_path)
    assert (settings.max_complexity, settings.max_complexity_growth, settings.max_new_survivors) == (limit, 3, 2)
    assert settings.max_complexity_ceiling == ceiling
