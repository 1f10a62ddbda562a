import pytest

from support.postgres import postgres


@pytest.fixture(scope="session")
def new_database():
    with postgres("fsync=off") as create:
        yield create


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """Of an empty database."""
    return request.getfixturevalue("new_database")() if request.param == "postgresql" else f"sqlite:///{tmp_path}/x.db"
