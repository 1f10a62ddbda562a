"""Whether one assertion says as much as another."""

from typing import NamedTuple

from ...project.guest.records import Assertion, Call, Test, Trace

_BOOLEANS = {"True", "False"}
_BOUNDS = ("<", ">")
_CATCH_ALL = 100


class Replacement(NamedTuple):
    """What became of a test of the base that fails against the change."""

    kept: bool
    """Whether the change's tests ask as much."""
    why: str
    successor: Test | None = None


class Breakage(NamedTuple):
    """An assertion that holds in the base, and fails on the change's code."""

    old: Assertion
    results: set[str]
    """What it sees on the change's code and did not see in the base. Empty if that cannot be told."""
    calls: list[Call]


def is_same(one: Assertion, other: Assertion) -> bool:
    return (one.kind, one.slack, {*one.operands}) == (other.kind, other.slack, {*other.operands})


def restates(new: Assertion, old: Assertion, *, is_related: bool) -> bool:
    """Whether `new` asserts the old values through another interface. Many a test asserts that something is true."""
    same_input = [call.arguments for call in new.calls[-1:]] == [call.arguments for call in old.calls[-1:]]
    is_significant = is_related or same_input or not {*old.operands} <= {*_BOOLEANS, "None", "0", "1"}
    return is_significant and is_as_strong(new, old) and {*new.operands} == {*old.operands}


def is_as_strong(new: Assertion, old: Assertion) -> bool:
    if new.kind == old.kind:
        shortened = new.pattern != old.pattern and new.pattern in old.pattern
        return new.slack <= old.slack and not shortened
    if new.kind == "raises":
        return new.slack < _CATCH_ALL
    if new.kind == "truth":
        return old.kind in ("truthy", "raises") or (old.kind == "==" and {*old.operands} <= _BOOLEANS)
    return new.kind == "==" and (not new.slack or old.kind != "truth")


def replaces(new: Assertion, trace: Trace, broken: Breakage) -> bool:
    """Whether `new`, of the test that left `trace`, states the new result in the place of the old."""
    old = broken.old
    is_unchanged = (new.terms, new.operands) == (old.terms, old.operands)
    if is_unchanged or not is_as_strong(new, old) or _compares_code_with_itself(new, broken):
        return False
    if broken.results.intersection(new.operands):
        # A bound that the result broke, and that it now keeps on the same side, has been widened.
        widened = new.kind == old.kind and old.kind in _BOUNDS
        return not widened and {*broken.calls[-1:]} <= {*trace.calls}
    return {*broken.calls} <= {*trace.calls} and _implies_result(new, broken)


def _implies_result(new: Assertion, broken: Breakage) -> bool:
    """For an assertion that does not hold the result itself, such as `label.startswith("15")`."""
    return not broken.results or new.kind == "raises" or new.shape == broken.old.shape or _unwraps(new, broken)


def _compares_code_with_itself(new: Assertion, broken: Breakage) -> bool:
    return any(new.calls.count(call) > broken.calls.count(call) for call in broken.calls[-1:])


def _unwraps(new: Assertion, broken: Breakage) -> bool:
    """The result has become an object or a collection, and the old value is now asserted of a part of it."""
    old = broken.old.operands
    became = all(each[-1] in "]})" and all(each[0] != other[0] for other in old) for each in broken.results)
    return became and {*new.operands} == {*old}
