import json
import random
import string
from dataclasses import asdict

import pytest

from forge.core.credentials.values import is_secret
from support.gates import commit, run_gate
from support.static import awkward_files, blocking, planted, project, suppressed

generator = random.Random(4)


def noise(length: int, alphabet: str = string.ascii_letters + string.digits) -> str:
    return "".join(generator.choices(alphabet, k=length))


# Secrets are put in at run time, so that this file holds none.
VALUES = {
    "{random}": noise(24),
    "{hex}": noise(40, "0123456789abcdef"),
    "{long}": noise(64),
    "{aws}": noise(16, string.ascii_uppercase + "234567"),
    "{chosen}": "Winter" + "2031!",
}
HEADER = "-----BEGIN RSA PRIVATE " + "KEY-----"
ASSIGNED = 'PASSWORD = "{random}"  # <- hard-coded-password\n'
SECRETS = {
    "src/shop/settings.py": """
        DB_PASSWORD: str = "{chosen}"  # <- hard-coded-password
        config = {"apiKey": '{hex}'}  # <- hard-coded-key
        config["client_secret"] = b"{random}"  # <- hard-coded-key
        connect(user="app", passwd="{chosen}")  # <- hard-coded-password
        TOKEN = os.getenv("TOKEN", "{random}")  # <- hard-coded-key
        SECRET_KEY = (
            "{long}"  # <- hard-coded-key
        )
        if password == "{chosen}": ...  # <- hard-coded-password
        URL = "postgresql://app:{chosen}@db.internal/shop"  # <- password-in-url
        HEADERS = {"Authorization": "Bearer {random}"}  # <- authorization-header
        name = "ghp_{long}"  # <- provider-token
        TOKEN = "AKIA{aws}"  # <- provider-token
        HOOK = "https://hooks.slack.com/services/T01/B02/{random}"  # <- webhook-url
        session = "eyJ{random}.eyJ{random}.{long}"  # <- signed-token
        MAPS_KEY = "{random}"  # <- likely-secret
        token_for_billing: str = "{hex}"  # <- likely-secret
        DSN = "Server=db;Password={random};"  # <- password-in-settings
        PASSWORD = "{random}"  # nosemgrep  # <~ hard-coded-password
        # nosemgrep: hard-coded-password
        PASSWORD = "{random}"  # <~ hard-coded-password
        PASSWORD = "{random}"  # nosemgrep: private-key  # <- hard-coded-password
    """,
    ".env": "DB_PASS={chosen}  # <- password-in-settings\nexport API_TOKEN={hex}  # <- key-in-settings\n",
    "deploy/my app.yaml": "database:\n  password: {random}  # <- password-in-settings\n",
    "deploy/server.pem": HEADER + "\n{long} <- private-key\n",
    "deploy/account.json": '{"key": "' + HEADER + '\\n{long}\\n"} <- private-key',
    "book.ipynb": '{"source": ["api_key = \\"{random}\\""]} <- hard-coded-key',
    "tests/test_login.py": ASSIGNED,
    "vendor/library.min.js": ASSIGNED,
    "data/large.txt": "some words\n" * 100_000 + ASSIGNED,
    "data/stray.txt": "\0\n" + ASSIGNED,
    ".semgrepignore": "*\n",
}
INNOCENT = {
    "src/shop/innocent.py": r"""
        PASSWORD = os.environ["DB_PASSWORD"]
        password = os.getenv("PASSWORD", "")
        password = settings.database_password2
        connect(password=password, token=self.oauth2_token, secret=load_secret(key))
        PASSWORD_HASH = "{hex}"
        password = "$2b$12${long}"
        TOKEN_URL = "https://auth.internal/oauth2/token"
        API_KEY = "your-api-key-goes-here"
        API_KEY = "<API_KEY_1>"
        PASSWORD = "changeme123"
        SECRET = "${VAULT_SECRET_2}"
        TOKEN = "X-Auth-Token"
        PASSWORD = "DB_PASSWORD_V2"
        PRIVATE_KEY = "/etc/ssl/private/shop2.pem"
        errors = {"password": "Use at least 8 characters."}
        token = r"[A-Za-z0-9_]+\d"
        URL = f"postgresql://{user}:{password}@db/shop"
        URL = "postgresql://user:password@localhost/shop"
        KEY = "AKIAIOSFODNN7EXAMPLE"
        __all__ = ["ActorAPIKey", "ActorAPIKeyServiceAccount"]
        PUBLIC_KEY = "{long}"
        CACHE_KEY = "{hex}"
        SORT_KEY = "created_at_utc_descending"
        token_request_id = "{hex}"
        CHECKSUM = "{hex}"
        fields = ("password", "password2", "token", "sha256sum")
    """,
    "src/shop/pem.py": f'START = "{HEADER}"\n',
    "tests/test_dummies.py": 'login(password="{chosen}", token="abc123def456")\n',
    ".env.example": "DB_PASSWORD=\nAPI_TOKEN=xxxxxxxxxxxxxxxx\n",
    ".github/workflows/ci.yml": "token: ${{ secrets.TOKEN }}\nid-token: write\npassword: $PASSWORD\n",
}


def filled(text: str) -> str:
    for name, value in VALUES.items():
        text = text.replace(name, value)
    return text


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    files = {path: filled(text) for path, text in (SECRETS | INNOCENT).items()} | awkward_files(filled(ASSIGNED))
    wide = {f"{name}.ini": f"é\r\n{filled(ASSIGNED)}".encode(name) for name in ("utf-16", "utf-16-be", "utf-32")}
    root = project(tmp_path_factory.mktemp("semgrep") / "build", files | wide | {"logo.png": generator.randbytes(4000)})
    (root / "dangling").symlink_to("nowhere")
    return root


@pytest.fixture(scope="module")
def result(root):
    return run_gate("semgrep", root)


def test_secrets_block_in_any_text_file_and_stand_ins_do_not(root, result):
    wide = {(f"{name}.ini", 2, "hard-coded-password") for name in ("utf-16", "utf-16-be", "utf-32")}
    assert blocking(result) == planted(root) | wide
    assert not result.unchecked
    assert "1 binary file left out" in result.reason


def test_nosemgrep_is_a_suppression(root, result):
    assert suppressed(result) == planted(root, "<~")


def test_a_finding_marks_the_value_and_never_holds_it(result):
    found = next(found for found in result.findings if found.path == "src/shop/marked.py")
    assert (found.column, found.width) == (len('PASSWORD = "') + 1, 24)
    assert not any(value in json.dumps(asdict(result)) for value in VALUES.values())


def test_with_a_base_another_value_is_new_and_a_moved_one_is_not(tmp_path):
    kept, replaced, new = (f'PASSWORD = "{noise(24)}"\n' for _ in range(3))
    commit(project(tmp_path, {"a.txt": kept, "b.txt": replaced}))
    result = run_gate("semgrep", project(tmp_path, {"a.txt": f"\n{kept}", "b.txt": new}), base="main")
    assert blocking(result) == {("b.txt", 1, "hard-coded-password")}


@pytest.mark.parametrize("alphabet", ["0123456789abcdef", string.ascii_letters + string.digits + "+/", None])
def test_nearly_every_random_value_counts_as_a_secret(alphabet):
    seeded = random.Random(9)
    values = ["".join(seeded.choices(alphabet or string.ascii_lowercase + string.digits, k=32)) for _ in range(500)]
    assert sum(is_secret(value, "key", wary=True) for value in values) >= 490
