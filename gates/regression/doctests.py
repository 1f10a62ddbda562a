"""A base's doctest fails against the change. Are its examples still there?"""

import doctest
import re

from ...project.guest.records import Test
from ...project.results import SuiteRun
from .assertion_strength import Replacement

_INTERFACE_ERRORS = re.compile(r"\b(Name|Attribute|Type|Import|ModuleNotFound)Error\b")


def judge_doctest(test: Test, result: Test, head: SuiteRun, base: SuiteRun) -> Replacement:
    successors = [each for each in head.passed if each.doctest and (each.id == test.id or each.id not in base.by_id)]
    new = {source: want for each in successors for source, want in _examples(each.doctest).items()}
    if lost := _lost(_examples(test.doctest), new, renamed=bool(_INTERFACE_ERRORS.search(result.reason))):
        return Replacement(False, f"the example `{lost[0]}` is no longer checked as strictly")
    return Replacement(bool(successors), "its examples show other results")


def _lost(old: dict[str, str], new: dict[str, str], *, renamed: bool) -> list[str]:
    """If the old examples can no longer be run, an example is known by its result."""
    kept = {source for source in old.keys() & new.keys() if new[source].count("...") <= old[source].count("...")}
    return [source for source, want in old.items() if source not in kept and not (renamed and want in new.values())]


def _examples(text: str) -> dict[str, str]:
    """The examples that show a result, and are not skipped."""
    examples = doctest.DocTestParser().get_examples(text)
    return {each.source.strip(): each.want for each in examples if each.want and not each.options.get(doctest.SKIP)}
