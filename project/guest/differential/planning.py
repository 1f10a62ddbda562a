"""Which inputs to try at a site: variations of a call, shorter ones, and whole calls where no test makes one."""

from __future__ import annotations

import inspect
import random
import re
import typing
from contextlib import suppress
from functools import reduce
from itertools import chain, islice, starmap
from typing import Any, Iterable, Iterator, NamedTuple, Sequence

from .callee import Call, positions
from .description import Description, attributes_of
from .inputs import spread, values_of
from .records import BY_NAME, THROWN, TWICE, Edit, Input
from .site import Site
from .spelling import respell, spell
from .variation import Pool, interleave, simplify, source_of, vary

_MOST, _MOST_ROWS, _MOST_SHORTER = 60, 200, 80
_MOST_COMMANDS = 6
_PAIRS = 4
"""Every so many variations, one changes two arguments."""
_FALSY = ("None", "0", "''", "[]", "False", "{}")
_GUESSES = ("2", "'a b'", "[3, 1, 2]", "{'a': 1, 'b': 2}", "lambda x=0, *_: x", "['b', 'a']", "[{'a': 1}]", "True")
_OF_TYPE = {
    **{"None": ["None"], "bool": ["True", "False"], "int": ["0", "1", "-1"], "float": ["1.5", "0.0", "float('nan')"]},
    **{"str": ["''", "'a'", "'1'"], "bytes": ["b''", "b'a'"], "bytearray": ["bytearray(b'a')"]},
    **{"list": ["[]", "[1, 2]", "list(_)"], "tuple": ["()", "(1, 2)", "tuple(_)"], "set": ["{1}", "set(_)"]},
    **{"dict": ["{}", "{'a': 1}"], "Decimal": ["Decimal('1.5')"], "type": ["int", "str"]},
    **{"Mapping": ["{}", "{'a': 1}", "MappingProxyType(_)"], "Sequence": ["tuple(_)", "'a'"], "Iterable": ["iter(_)"]},
    **{"iter": ["iter(_)"], "Callable": ["lambda x=0, *_, **__: x", "lambda *_, **__: None"]},
}
_BY_ANNOTATION = {"None": "None", "Optional": "None", "Iterable": "iter(_)"}
_REARRANGED = ("_[:0]", "_[:1]", "_[1:]", "_[::-1]", "_ * 2")


class _Choice(NamedTuple):
    edits: tuple[Edit, ...]
    is_stray: bool = False


class Planner:
    def __init__(self, site: Site, secrets: Sequence[str]) -> None:
        subject, callee = site.subject, site.callee
        self._subject, self._callee, self._live, self._secrets = subject, callee, site.call, secrets
        self._world, self._commands = site.observer.world, site.observer.commands.get(subject.function.owner, {})
        self._pool = Pool(subject.literals, secrets)
        self._stored = site.stored
        self._owner: Any = None
        with suppress(AttributeError):
            self._owner = reduce(getattr, subject.function.name.split(".")[:-1], callee.module)
        self._name = subject.function.name.rpartition(".")[2]
        self._is_public = not re.match(r"_(?!_.*__$)", self._name)

    def variations(self, base: Input, most: int) -> list[Input]:
        call = self._callee.apply(base.edits, self._live)
        self._pool = Pool([*interleave([self._subject.literals, _scalars(self._around(call))])], self._secrets)
        groups = [self._given(slot, value, call) for slot, value in call.items()] + list(self._absent(call))
        singles = list(islice(interleave(groups), most))
        chance = random.Random(0)  # nosec B311: it is meant to repeat
        choices: list[_Choice] = []
        is_stray = base.is_stray or not self._is_public  # Only its callers know what a private function may be given.
        for at, single in enumerate(singles):
            other = chance.choice(singles[: at + 1])
            choices.append(single)
            if at % _PAIRS == 0 and other.edits[0].slot != single.edits[0].slot:
                choices.append(_Choice(other.edits + single.edits, other.is_stray or single.is_stray))
        varied = (base._replace(edits=base.edits + each.edits, is_stray=is_stray or each.is_stray) for each in choices)
        return list(dict.fromkeys([*self._manners(base, call), *varied]))

    def _around(self, call: Call) -> str:
        return " ".join([Description(self._world).text(list(call.values())), *self._stored[:_MOST]])

    def shorter(self, base: Input) -> list[Input]:
        call = self._callee.apply(base.edits, self._live)
        plain = {slot: each for slot, each in call.items() if self._pool.allows(source_of(each))}
        groups = [
            [Edit(slot, source_of(each)) for each in islice(simplify(plain[slot]), _MOST_SHORTER)] for slot in plain
        ]
        edits = (each for each in interleave(groups) if each.source)
        return [base._replace(edits=(*base.edits, each)) for each in islice(edits, _MOST_SHORTER)]

    def rows(self, base: Input, *, guesses: bool) -> list[Input]:
        """Whole calls. With `guesses`, also where a parameter has no annotation that says what it takes."""
        solved = [base._replace(edits=self._pass(row)) for row in self._subject.rows]
        wanted = {slot: each for slot, each in self._required().items() if slot not in self._live}
        columns = {slot: self._receivers(slot) or self._sources(each) for slot, each in wanted.items()}
        is_stray = not all(columns.values())
        if is_stray and not guesses:
            return solved
        made = (
            base._replace(edits=tuple(starmap(Edit, row.items())), is_stray=is_stray) for row in self._fill(columns)
        )
        return list(dict.fromkeys([*solved, *made]))

    def _fill(self, columns: dict[str, list[str]]) -> list[dict[str, str]]:
        """Where a column is empty, the same guess is tried in all such, and then guesses are mixed."""
        guesses = self._guesses()
        alike = [{slot: (sources or [each])[0] for slot, sources in columns.items()} for each in guesses]
        return [*alike, *spread({slot: each or guesses for slot, each in columns.items()}, _MOST_ROWS)]

    def _pass(self, row: typing.Mapping[str, str]) -> tuple[Edit, ...]:
        slots = {each.name: slot for slot, each in self._required().items()}
        return tuple(Edit(slots.get(name, name), source) for name, source in row.items())

    def _required(self) -> dict[str, inspect.Parameter]:
        by_place = {f"*{at}": each for at, each in enumerate(self._callee.positional)}
        by_name = {name: each for name, each in self._callee.parameters.items() if each.kind is each.KEYWORD_ONLY}
        return {slot: each for slot, each in {**by_place, **by_name}.items() if each.default is each.empty}

    def _guesses(self) -> list[str]:
        literals = interleave([self._pool.integers[:9], self._pool.texts[:6]])
        return [*_GUESSES, *map(source_of, literals), "1", "-1", "1001", "''", "0", "[]"]

    def _is_receiver(self, slot: str) -> bool:
        member = inspect.getattr_static(self._owner, self._name, None) if isinstance(self._owner, type) else None
        is_method = member is not None and (self._name == "__new__" or not isinstance(member, staticmethod))
        return slot == "*0" and is_method and "<locals>" not in self._callee.name

    def _receivers(self, slot: str) -> list[str]:
        if not self._is_receiver(slot):
            return []
        name = self._owner.__name__
        if isinstance(inspect.getattr_static(self._owner, self._name), (classmethod, staticmethod)):
            return [name]
        return [f"{name}.__new__({name})"] if self._name == "__init__" else self._instances(self._owner)

    def _instances(self, kind: type) -> list[str]:
        sources = [source_of(each) for each in values_of(kind, self._pool)]
        with suppress(TypeError, ValueError):
            wanted = [each for each in inspect.signature(kind).parameters.values() if each.default is each.empty]
            hints = _hints(kind.__init__)
            columns = {each.name: self._of_hint(hints.get(each.name)) for each in wanted if "VAR" not in each.kind.name}
            sources += [f"{kind.__name__}({self._callee.join(row)})" for row in self._fill(columns)[:_MOST]]
        return list(islice(filter(self._can_make, dict.fromkeys(sources or [f"{kind.__name__}()"])), 12))

    def _can_make(self, source: str) -> bool:
        with suppress(Exception):
            self._callee.evaluate(source)
            return True
        return False

    def _sources(self, parameter: inspect.Parameter | None) -> list[str]:
        """Of the values that its annotation allows."""
        hint = _hints(self._callee.function).get(parameter.name) if parameter else None
        return self._of_hint(hint) or (
            self._instances(hint) if isinstance(hint, type) and self._world.owns(hint) else []
        )

    def _of_hint(self, hint: Any) -> list[str]:
        if "Callable" in str(hint).partition("[")[0]:
            return _OF_TYPE["Callable"]
        return list(filter(None, map(source_of, values_of(hint, self._pool))))

    def _manners(self, base: Input, call: Call) -> Iterator[Input]:
        if base.manner:
            return
        if self._name != "__init__":
            yield base._replace(manner=TWICE)
        if "contextlib" in getattr(getattr(self._callee.function, "__code__", None), "co_filename", ""):
            yield base._replace(manner=THROWN)
        named = self._by_name(call, 1 if self._is_receiver("*0") else 0)
        if named and (self._name[:1] != "_" or self._name == "__init__"):
            yield base._replace(edits=base.edits + named, manner=BY_NAME)

    def _by_name(self, call: Call, start: int) -> tuple[Edit, ...]:
        """Edits that pass the positional arguments from `start` on by keyword. There are none if that cannot be."""
        moved = {f"*{at}": self._callee.parameter(f"*{at}") for at in positions(call) if at >= start}
        names = {slot: each.name for slot, each in moved.items() if each and each.kind is each.POSITIONAL_OR_KEYWORD}
        return tuple(Edit(name, slot) for slot, name in names.items()) if len(names) == len(moved) else ()

    def _given(self, slot: str, value: Any, call: Call) -> Iterator[_Choice]:
        parameter = self._callee.parameter(slot)
        if slot not in self._required():
            later = self._by_name(call, int(slot[1:]) + 1) if slot[0] == "*" else ()
            if later or slot[0] != "*" or int(slot[1:]) == positions(call)[-1]:
                yield _Choice((Edit(slot, ""), *later))
        if self._is_receiver(slot) and self._name in ("__init__", "__new__"):
            return
        own = _choices(slot, self._neighbours(value, parameter))
        others = self._histories(slot) if self._is_receiver(slot) else self._of_other_types(slot, parameter)
        yield from interleave([own, self._attributes(slot, value), others])

    def _neighbours(self, value: Any, parameter: inspect.Parameter | None) -> Iterable[str]:
        if parameter and "Literal[" in str(_hints(self._callee.function).get(parameter.name, parameter.annotation)):
            return ()
        source = spell(value, self._callee, self._world)
        if source and not source_of(value):
            return respell(source, self._vary_field)
        varied = filter(None, map(source_of, vary(value, self._pool))) if source else ()
        return varied if source or type(value) not in (list, tuple) else _REARRANGED

    def _vary_field(self, value: object) -> Iterable[object]:
        return vary(value, self._pool) if value is not None else [0, "a", "", "{}", *self._pool.texts[:6]]

    def _histories(self, slot: str) -> Iterator[_Choice]:
        """The receiver after one more call of one of its methods, so that its state is one that it can really have."""
        calls = interleave(self._varied_command(*each) for each in list(self._commands.items())[:_MOST_COMMANDS])
        return (_Choice((Edit(slot, f"(_.{each}, _)[1]"),)) for each in calls)

    def _varied_command(self, name: str, sources: dict[str, str]) -> Iterator[str]:
        groups = []
        for slot, source in sources.items():
            with suppress(Exception):
                varied = islice(vary(self._callee.evaluate(source), self._pool), _MOST_COMMANDS)
                groups.append([{**sources, slot: source_of(each)} for each in varied])
        for row in (sources, *interleave(groups)):
            yield f"{name}({self._callee.join(row)})"

    def _attributes(self, slot: str, value: object) -> Iterator[_Choice]:
        held = attributes_of(value) if self._world.owns(type(value)) and not source_of(value) else {}
        names = [name for name in self._subject.attributes if name in held]
        edits = interleave(self._settings(slot, name, held[name]) for name in names)
        return (_Choice((each,)) for each in edits if each.source)

    def _settings(self, slot: str, name: str, value: object) -> Iterator[Edit]:
        return (Edit(slot, source_of(each), name) for each in islice(self._vary_field(value), _MOST))

    def _of_other_types(self, slot: str, parameter: inspect.Parameter | None) -> Iterator[_Choice]:
        """Where an edit must preserve behaviour, a None that works today counts, whatever the annotation says."""
        usual = self._by_annotation(slot, parameter)
        return chain(_choices(slot, ["None"]), usual) if self._subject.asked and self._is_public else usual

    def _by_annotation(self, slot: str, parameter: inspect.Parameter | None) -> Iterator[_Choice]:
        annotation = "" if not parameter or parameter.annotation is parameter.empty else str(parameter.annotation)
        hinted = list(chain(*(_OF_TYPE.get(name, ()) for name in self._subject.types)))
        if not re.search(r"^$|^(typing\.)?Any$|\bobject\b|^~?[A-Z]$", annotation):
            others = [each for word, each in _BY_ANNOTATION.items() if word in annotation]
            return _choices(slot, [*others, *(self._sources(parameter) or filter("None".__ne__, hinted))])
        return chain(_choices(slot, hinted), _choices(slot, self._strays(hinted), is_stray=True))

    def _strays(self, hinted: list[str]) -> list[str]:
        return [each for each in _FALSY if each not in hinted] if self._is_public else []

    def _absent(self, call: Call) -> Iterator[Iterator[_Choice]]:
        """For each parameter that the call leaves out."""
        given = set(map(self._callee.label, call))
        for name, parameter in self._callee.parameters.items():
            if parameter.kind is parameter.VAR_POSITIONAL:
                yield self._one_more(call)
            elif parameter.kind is parameter.VAR_KEYWORD:
                names = [each for each in self._pool.texts if each.isidentifier() and each not in given]
                yield interleave(_choices(each, ("1", "None", "'a'"), is_stray=True) for each in names[:8])
            elif name not in given and parameter.kind is not parameter.POSITIONAL_ONLY:
                yield self._in_place_of_default(parameter)

    def _one_more(self, call: Call) -> Iterator[_Choice]:
        count = len(positions(call))
        if count >= len(self._callee.positional):
            last = source_of(call.get(f"*{count - 1}"))
            yield from (_Choice((Edit(f"*{count}", each),), True) for each in (last, *_GUESSES[:4], *_FALSY) if each)

    def _in_place_of_default(self, parameter: inspect.Parameter) -> Iterator[_Choice]:
        name, near = parameter.name, list(islice(self._neighbours(parameter.default, parameter), _MOST))
        guesses = [] if near or parameter.annotation is not parameter.empty else self._guesses()
        plain = _choices(name, [each for each in near if each[0] != "_"])
        return interleave([plain, self._of_other_types(name, parameter), _choices(name, guesses, is_stray=True)])


def _choices(slot: str, sources: Iterable[str], *, is_stray: bool = False) -> Iterator[_Choice]:
    return (_Choice((Edit(slot, each),), is_stray) for each in sources)


def _hints(function: Any) -> dict[str, Any]:
    """Each by itself, since one may name what is imported only for type checkers."""
    hints, function = {}, inspect.unwrap(function)
    for name, annotation in getattr(function, "__annotations__", {}).items():
        with suppress(Exception):
            holder = type("Holder", (), {"__annotations__": {name: annotation}})
            hints.update(typing.get_type_hints(holder, function.__globals__))
    return hints


def _scalars(text: str) -> Sequence[object]:
    """The short texts and the numbers within a description, such as the keys that a receiver holds."""
    found = re.findall(r"'([^'\\]{1,30})'|(?<![\w.])(-?\d{1,9})(?![\w.])", text)
    return list(dict.fromkeys(int(number) if number else word for word, number in found))[:12]
