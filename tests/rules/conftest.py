import gc

import pytest


@pytest.fixture(autouse=True)
def steady_z3(request):
    """Z3 reuses the numbers of freed terms, and its choices follow them. A case must not depend on what ran before."""
    if "case" in request.fixturenames:
        gc.disable()
        request.addfinalizer(gc.enable)
