"""Which comments in a model's code are its own suppressions."""

import pytest

from forge.compiler.coder.retry import Unusable
from forge.compiler.coder.suppressions import require_no_suppression

OLD = "run(a)  # nosec B603\nrun(b)\n"


@pytest.mark.parametrize("new", [OLD, "run(a, 1)  # nosec B603 \n", "run(a)  # no security risk\n"])
def test_the_owners_suppression_may_stay_or_go(new):
    assert require_no_suppression(new, OLD) is None


@pytest.mark.parametrize(
    "new",
    [
        "run(a)\nrun(b)  # type: ignore\n",
        "run(a)  # nosec\n",
        "run(a)  # nosec B603, B602\n",
        "run(a)  # nosec B603\nrun(b)  # nosec B603\n",
    ],
    ids=["traded", "widened", "extended", "copied"],
)
def test_any_other_is_refused(new):
    with pytest.raises(Unusable, match="may not silence a check"):
        require_no_suppression(new, OLD)
