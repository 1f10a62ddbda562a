"""What `forge init` finds out about a project's tests, and what it keeps after trying it."""

import tomllib

from forge.gates.adoption import initialise
from support.gates import commit
from support.mutation import PYPROJECT, project

SHOP = {"shop.py": "", "tests/test_shop.py": "def test_it(): pass"}
GITHUB = """
    env: { PIP_NO_INPUT: 1, LEVEL: debug }
    jobs:
      lint:
        env: { ONLY_LINT: 1 }
        steps: [{ run: ruff check }]
      test:
        defaults: { run: { working-directory: backend } }
        services:
          db: { image: "postgres:17", env: { POSTGRES_DB: shop } }
          mail: { image: mailpit }
        steps:
          - uses: actions/checkout@v4
          - run: python -m pip install ruff pytest-mock
          - run: uv run --locked bash scripts/before.sh && npm ci
          - run: MODE="in ci" poetry run coverage run -m pytest
            env:
              DATABASE_URL: postgresql+asyncpg://ci:ci@db:5433/shop
              DB_HOST: db
              API_TOKEN: ${{ secrets.API_TOKEN }}
              PYTHON: ${{ matrix.python }}
          - run: python scripts/deploy.py
"""
GITLAB = """
    variables: { CACHE_URL: "redis://redis:6379/2" }
    .python:
      services: [{ name: "redis:7" }]
      before_script: [python3 manage.py migrate --noinput]
    test:
      extends: .python
      script:
        - export ROOT=$CI_PROJECT_DIR/data
        - ./manage.py test --settings=config.ci
"""


def settings_after_init(root, **options) -> dict:
    initialise(root, "none", **options)
    table = tomllib.loads((root / "pyproject.toml").read_text())["tool"]["forge"]
    return {key: value for key, value in table.items() if key.startswith("test-")}


def test_a_github_job_is_read_through_its_scripts(tmp_path):
    backend = {f"backend/{path}": text for path, text in (SHOP | {"pyproject.toml": PYPROJECT}).items()}
    script = "#!/bin/sh\nset -e\n# Migrate.\nalembic upgrade \\\n  head\npython seed.py 'two words'\n"
    commit(project(tmp_path, backend | {".github/workflows/ci.yml": GITHUB, "backend/scripts/before.sh": script}))

    assert settings_after_init(tmp_path / "backend", tries=False) == {
        "test-dependencies": ["pytest-mock"],
        "test-services": ["postgresql"],
        "test-env": {
            "LEVEL": "debug",
            "MODE": "in ci",
            "DATABASE_URL": "postgresql+asyncpg://${PGUSER}:${PGPASSWORD}@${PGHOST}:${PGPORT}/${PGDATABASE}",
            "DB_HOST": "${PGHOST}",
            "API_TOKEN": "placeholder",
            "PGDATABASE": "shop",
        },
        "test-prepare": ["alembic upgrade head", "python seed.py 'two words'"],
    }


def test_a_requirements_file_that_the_tests_need_is_taken_whole(tmp_path):
    job = "test:\n  script: [pip install -r tools.txt -r release.txt -r requirements/local.txt, pytest]\n"
    files = {
        "tools.txt": "pytest-mock\nfreezegun\n",
        "release.txt": "twine\n",
        "requirements/local.txt": "pytest-env\n",
    }
    project(tmp_path, SHOP | files | {".gitlab-ci.yml": job})

    # The local file is installed without being named.
    assert settings_after_init(tmp_path, tries=False) == {"test-dependencies": ["-r tools.txt"]}


def test_a_gitlab_job_is_read_with_what_it_extends(tmp_path):
    project(tmp_path, SHOP | {".gitlab-ci.yml": GITLAB, ".github/workflows/broken.yml": "jobs: ["})

    assert settings_after_init(tmp_path, tries=False) == {
        "test-services": ["redis"],
        "test-env": {
            "CACHE_URL": "redis://:${REDIS_PASSWORD}@${REDIS_HOST}:${REDIS_PORT}/2",
            "ROOT": "${PWD}/data",
            "DJANGO_SETTINGS_MODULE": "config.ci",
        },
        "test-prepare": ["python manage.py migrate --noinput"],
    }


def test_a_dotenv_file_is_read_as_it_was_committed(tmp_path):
    files = {"pyproject.toml": PYPROJECT, **SHOP, "shop.py": "ENV_FILE = '../.env'"}
    commit(project(tmp_path, {".env": "export NAME='a shop'\n", **{f"backend/{path}": files[path] for path in files}}))
    (tmp_path / ".env").write_text("NAME=mine\nALSO=mine\n")

    assert settings_after_init(tmp_path / "backend", tries=False) == {"test-env": {"NAME": "a shop"}}


def test_a_trial_keeps_what_helps_and_drops_what_fails(tmp_path):
    files = {
        "tests/test_shop.py": "import os\ndef test_it(): assert open('seeded').read() == os.environ['NAME']",
        "tox.ini": "[testenv]\ncommands_pre =\n  python download.py\n  python seed.py\ncommands = pytest {posargs}",
        "download.py": "raise OSError('no network')",
        "seed.py": "open('seeded', 'w').write('shop')",
        ".env.example": "NAME=shop",
        "alembic.ini": "",
    }
    commit(project(tmp_path, SHOP | files))

    assert settings_after_init(tmp_path) == {"test-env": {"NAME": "shop"}, "test-prepare": ["python seed.py"]}
    assert not (tmp_path / "seeded").exists()
