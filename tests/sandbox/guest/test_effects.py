"""The table of what library code does, held to the library itself."""

import collections
import copy
import importlib
from contextlib import suppress

import pytest

from forge.sandbox.guest import effects

CONTAINERS = [[3, 1, 2], {1: 2, 0: 1}, {1, 2}, collections.deque([3, 1, 2]), collections.OrderedDict({1: 2, 0: 1})]
ARGUMENTS = [(), (1,), (5,), (5, 6), ([1, 7],), ({7: 8},)]


def changes(function, container):
    for arguments in ARGUMENTS:
        given = copy.copy(container)
        with suppress(Exception):
            function(given, *arguments)
        if repr(given) != repr(container):
            return True
    return False


@pytest.mark.parametrize("container", [*CONTAINERS, collections.Counter([1, 1, 2])], ids=type)
def test_every_method_that_changes_a_container_is_listed(container):
    kind = type(container)
    changing = {name for name in dir(kind) if name[0] != "_" and changes(getattr(kind, name), container)}
    assert changing and changing <= effects.WRITING_METHODS


@pytest.mark.parametrize("module", ["bisect", "heapq"])
def test_every_function_that_changes_a_list_is_listed(module):
    members = vars(importlib.import_module(module)).items()
    changing = {name for name, function in members if name[0] != "_" and changes(function, [3, 1, 2])}
    assert changing and changing <= effects.WRITING_FUNCTIONS


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("json.dumps", ""),
        ("urllib.parse.quote", ""),
        ("logging.Logger.info", ""),
        ("datetime.date.today", "the clock"),
        ("uuid.uuid4", "chance"),
        ("urllib.request.urlopen", "not known"),
        ("jsonschema.validate", "not known"),
        ("calendar.sys.argv", "not known"),
    ],
)
def test_what_a_name_depends_on(name, phrase):
    found = effects.dependence_of(name)
    assert phrase in found and bool(found) == bool(phrase)
