"""The operations on one thing, as rules. Each that changes a row starts with the same test of who owns it."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from ....rules.format import expression_text, quoted, rule_text
from ....rules.model import Rule
from .blueprint import NUMBERS, TIMES, Action, Blueprint, Field, Thing, View

LABEL = "R?"
"""Stands for a label until the file is put together."""
_SIGN_IN = f"{LABEL}: IF caller is None THEN RAISES SignInFirst"


def type_of(field: Field) -> str:
    if field.choices:
        return f"Literal[{', '.join(map(quoted, field.choices))}]"
    return "str" if field.kind == "url" else field.kind


def declared(field: Field) -> str:
    return f"{field.name}: {type_of(field)}"


def initial(field: Field) -> str:
    """Empty if the caller must give it."""
    return quoted(field.choices[0]) if field.choices else "False" if field.kind == "bool" else ""


def within_bounds(field: Field, value: str) -> str:
    """Empty if it has none."""
    measure = value if field.kind in NUMBERS else f"len({value})"
    terms = [str(each) for each in (field.low, measure, field.high) if each is not None]
    return " <= ".join(terms) if terms[1:] else ""


def _refusal(condition: str, error: str, because: str = "") -> str:
    return f"{LABEL}: IF {condition} THEN RAISES {error}{_because(because)}"


def _because(words: str) -> str:
    return words and f" BECAUSE {quoted(words)}"


def _operation(signature: str, doc: str, route: str, lines: Iterable[str]) -> str:
    """An operation that refuses nothing has no case to be the other of."""
    body = "".join(f"\n  {each}" for each in lines)
    body = body if ": IF " in body else body.replace(": OTHERWISE", ": ALWAYS")
    return f"\nOPERATION {signature} {quoted(doc)}\n  ROUTE {route}{body}"


def _otherwise(outcome: str, effects: Sequence[str] = (), because: str = "") -> list[str]:
    lines = [f"{LABEL}: OTHERWISE {outcome}".rstrip(), *(f"  DO {each}" for each in effects)]
    return [*lines[:-1], lines[-1] + _because(because)]


def _spliced(rule: Rule, prefix: str, effect: str) -> str:
    kind = "otherwise" if rule.kind == "always" else rule.kind
    text = rule_text(replace(rule, kind=kind, unless=tuple(f"{prefix}_{each}" for each in rule.unless)))
    return f"{prefix}_{rule.label}: {text}{effect if rule.outcome else ''}{_because(rule.because)}"


@dataclass(frozen=True)
class Operations:
    blueprint: Blueprint
    thing: Thing

    def texts(self) -> Iterator[str]:
        thing = self.thing
        yield self._history() if thing.is_log else self._add()
        if thing.has_code:
            yield self._open()
        if self.blueprint.has_accounts and not thing.is_log:
            yield from (self._read(), self._list(), *self._changes(), self._remove())
            yield from map(self._action, thing.actions)
        yield from map(self._view, thing.views)

    @property
    def _key(self) -> str:
        return f"{self.thing.key}: {self.thing.key_type}"

    @property
    def _row(self) -> str:
        return f"{self.thing.table}[{self.thing.key}]"

    @property
    def _path(self) -> str:
        return f"/{self.thing.table}/{{{self.thing.key}}}"

    @property
    def _entered(self) -> list[Field]:
        return [each for each in self.thing.fields if not each.is_stepwise]

    def _visible(self, row: str) -> str:
        """Empty where every user may read it."""
        thing = self.thing
        if thing.is_public or not self.blueprint.has_accounts:
            return ""
        hosts = thing.hosts if thing.readers == "parent's owner" else []
        owners = [row, *(f"{each.table}[{row}.{each.reference}]" for each in hosts)]
        either = " or ".join(f"{each}.owner == caller" for each in owners)
        return f"({either})" if hosts else either

    def _to_read(self) -> list[str]:
        """Another user's private row answers as one that does not exist."""
        missing, visible = f"{self.thing.key} not in {self.thing.table}", self._visible(self._row)
        hidden = f"not {visible}" if visible.startswith("(") else visible.replace("==", "!=")
        return [*self._signed_in(), _refusal(f"{missing} or {hidden}" if visible else missing, "NotFound")]

    def _signed_in(self) -> list[str]:
        """To read."""
        is_for_guests = not self.blueprint.has_accounts or (self.thing.is_public and self.blueprint.admits_guests)
        return [] if is_for_guests else [_SIGN_IN]

    def _to_change(self) -> list[str]:
        missing, foreign = f"{self.thing.key} not in {self.thing.table}", f"{self._row}.owner != caller"
        if self.thing.is_public:
            return [_SIGN_IN, _refusal(missing, "NotFound"), _refusal(foreign, "NotYours")]
        return [_SIGN_IN, _refusal(f"{missing} or {foreign}", "NotFound")]

    def _add(self) -> str:
        thing, is_owned = self.thing, self.blueprint.has_accounts
        given = sorted(self._entered, key=lambda each: bool(initial(each)))
        parameters = [f"{each.reference}: {each.key_type}" for each in thing.parents]
        parameters += [declared(each) + (initial(each) and f" = {initial(each)}") for each in given]
        lines = [] if thing.has_code else [f"LET id = NEW {thing.table}"]
        lines += [*[_SIGN_IN] * is_owned, *self._parents_exist(), *self._invalid(is_new=True), *self._no_room()]
        signature = f"add_{thing.name}({', '.join(parameters)}) -> {'str' if thing.has_code else thing.record}"
        return _operation(signature, f"Add one {thing.label}.", f"POST /{thing.table} 201", [*lines, *self._insert()])

    def _insert(self) -> list[str]:
        thing = self.thing
        values = {thing.key: "result" if thing.has_code else "id"}
        values |= {"owner": "caller"} if self.blueprint.has_accounts else {}
        values |= {each.reference: each.reference for each in thing.parents}
        values |= {each.name: initial(each) if each.is_stepwise else each.name for each in thing.fields}
        row = f"{thing.record}({', '.join(map('='.join, values.items()))})"
        if not thing.has_code:
            return _otherwise(f"result == {row}", [f"{self._row} = result"])
        # An address is there to be passed on. Any other code guards what it opens, and must not be guessed.
        fresh = f'result not in {thing.table} and matches(result, "[A-Za-z0-9]{{{7 if thing.redirect else 16}}}")'
        return _otherwise(fresh, [f"{thing.table}[result] = {row}"], thing.because.get("has_code", ""))

    def _parents_exist(self) -> Iterator[str]:
        thing = self.thing
        for parent in thing.parents:
            row, faults = f"{parent.table}[{parent.reference}]", [f"{parent.reference} not in {parent.table}"]
            faults += [] if parent in thing.hosts else [f"{row}.owner != caller"]
            faults += [
                f"{row}.{each.reference} != {each.reference}" for each in parent.parents if each in thing.parents
            ]
            yield _refusal(" or ".join(faults), "NotFound")

    def _any(self, *conditions: str) -> str:
        return f"any({' and '.join(filter(None, conditions))} for row in {self.thing.table}.values())"

    def _invalid(self, *, is_new: bool) -> Iterator[str]:
        thing = self.thing
        other = "" if is_new else f"row.{thing.key} != {thing.key}"
        for field in self._entered:
            yield from self._invalid_value(field, other)
        if thing.span:
            yield _refusal(f"{thing.span[1].name} < {thing.span[0].name}", "InvalidPeriod", thing.because["span"])
        if thing.period:
            (parent, start, end), because = thing.period, thing.because.get("period", "")
            same = f"row.{parent.reference} == {'' if is_new else f'{self._row}.'}{parent.reference}"
            yield _refusal(f"{end.name} <= {start.name}", "InvalidPeriod")
            overlaps = self._any(same, other, f"row.{start.name} < {end.name}", f"row.{end.name} > {start.name}")
            yield _refusal(overlaps, "Overlap", because)

    def _invalid_value(self, field: Field, other: str) -> Iterator[str]:
        name, because = field.name, self.thing.because.get(field, "")
        if field.kind == "url":
            yield _refusal(f'not matches({name}, "https?://[!-~]+")', "InvalidUrl")
        if bounds := within_bounds(field, name):
            yield _refusal(f"not {bounds}", "OutOfRange", because)
        if field.is_unique:
            yield _refusal(self._any(self._visible("row"), f"row.{name} == {name}", other), "Duplicate", because)

    def _no_room(self) -> Iterator[str]:
        thing = self.thing
        if parent := thing.once_for:
            again = self._any(f"row.{parent.reference} == {parent.reference}", "row.owner == caller")
            yield _refusal(again, "Duplicate", thing.because.get("once_for", ""))
        if thing.is_pair:
            again = self._any(
                self._visible("row"), *(f"row.{each.reference} == {each.reference}" for each in thing.parents)
            )
            yield _refusal(again, "Duplicate", thing.because["is_pair"])
        if thing.capacity:
            parent, size = thing.capacity
            full = f"len({self._of(parent, parent.reference)}) >= {parent.table}[{parent.reference}].{size.name}"
            yield _refusal(full, "Full", thing.because.get("capacity", ""))

    def _of(self, parent: Thing, key: str) -> str:
        return f"[row for row in {self.thing.table}.values() if row.{parent.reference} == {key}]"

    def _open(self) -> str:
        thing = self.thing
        parameters, lines, effects, because = [self._key], [_refusal(f"code not in {thing.table}", "NotFound")], [], ""
        for log in (each for each in self.blueprint.children(thing) if each.is_log):
            parameters += [f'{each.name}: str = ""' for each in log.fields]
            details = "".join(f", {each.name}={each.name}" for each in log.fields)
            lines.insert(0, f"LET id = NEW {log.table}")
            effects.append(f"{log.table}[id] = {log.record}(id=id, time=now, {thing.reference}=code{details})")
            because = log.because.get("is_log", "")
        if thing.expiry:
            lines.append(
                _refusal(f"{self._row}.{thing.expiry.name} <= now", "Expired", thing.because.get("expiry", ""))
            )
        to = thing.redirect
        lines += _otherwise(f"result == {self._row}.{to.name}" if to else f"result == {self._row}", effects, because)
        signature = f"open_{thing.name}({', '.join(parameters)}) -> {'str' if to else thing.record}"
        return _operation(signature, "For whoever has the code.", "GET /{code} 302" if to else "GET /{code}", lines)

    def _read(self) -> str:
        thing, lines = self.thing, [*self._to_read(), *_otherwise(f"result == {self._row}")]
        signature = f"read_{thing.name}({self._key}) -> {thing.record}"
        return _operation(signature, f"One {thing.label}.", f"GET {self._path}", lines)

    def _filters(self) -> Iterator[tuple[str, str]]:
        """Each optional parameter of a list, with what a row must then satisfy."""
        for parent in self.thing.parents:
            yield f"{parent.reference}: {parent.key_type}", f"row.{parent.reference} == {parent.reference}"
        for field in self.thing.fields:
            if field.filter == "exact":
                yield declared(field), f"row.{field.name} == {field.name}"
            elif field.filter and field.kind not in TIMES:
                yield f"{field.name}: str", f"{field.name} in row.{field.name}"
        for field in [each for each in self.thing.fields_of(*TIMES) if each.filter == "within"][:1]:
            yield f"since: {field.kind}", f"row.{field.name} >= since"
            yield f"until: {field.kind}", f"row.{field.name} <= until"

    def _over_rows(self, name: str, returns: str, doc: str, path: str, lines: list[str], also: str = "") -> str:
        """An operation on `rows`, which are those that the caller may read and has asked for."""
        filters, visible = list(self._filters()), self._visible("row")
        tests = [visible, also, *(f"({each.partition(':')[0]} is None or {test})" for each, test in filters)]
        condition = " and ".join(filter(None, tests))
        rows = f"[row for row in {self.thing.table}.values(){condition and f' if {condition}'}]"
        signature = f"{name}({', '.join(f'{each} | None = None' for each, _ in filters)}) -> {returns}"
        lines = [f"LET rows = {rows}", *self._signed_in(), *lines]
        return _operation(signature, doc, f"GET /{self.thing.table}{path}", lines)

    def _list(self) -> str:
        thing, rows = self.thing, "rows"
        if thing.order:
            rows = f'sorted(rows, by="{thing.order[0]}"{", reverse=True" * thing.order[1]})'
        lines = _otherwise(f"result == {rows}", because=thing.because.get("order", ""))
        return self._over_rows(
            f"list_{thing.table}", f"list[{thing.record}]", "Those that the caller may read.", "", lines
        )

    def _changes(self) -> Iterator[str]:
        thing = self.thing
        if fields := self._entered:
            signature = f"change_{thing.name}({', '.join([self._key, *map(declared, fields)])}) -> None"
            effects = [f"{self._row}.{each.name} = {each.name}" for each in fields]
            lines = [*self._to_change(), *self._invalid(is_new=False), *_otherwise("", effects)]
            yield _operation(signature, "Give its fields anew.", f"PUT {self._path}", lines)
        yield from (self._adjust(each) for each in thing.fields if each.is_counter)
        yield from (self._advance(each) for each in thing.fields if each.is_stepwise)

    def _adjust(self, field: Field) -> str:
        stored, because = f"{self._row}.{field.name}", self.thing.because.get(field, "")
        bounds = within_bounds(field, f"{stored} + change")
        lines = [*self._to_change(), *[_refusal(f"not {bounds}", "OutOfRange", because)] * bool(bounds)]
        lines += _otherwise(f"result == {stored} + change", [f"{stored} = result"])
        signature = f"adjust_{self.thing.name}_{field.name}({self._key}, change: {field.kind}) -> {field.kind}"
        return _operation(signature, "Add to it, or take from it.", f"POST {self._path}/{field.name}", lines)

    def _advance(self, field: Field) -> str:
        stored, steps = f"{self._row}.{field.name}", list(zip(field.choices, field.choices[1:], strict=False))
        wrong = _refusal(f"({stored}, {field.name}) not in {steps}", "WrongStep", self.thing.because.get(field, ""))
        lines = [*self._to_change(), wrong, *_otherwise("", [f"{stored} = {field.name}"])]
        signature = f"advance_{self.thing.name}_{field.name}({self._key}, {declared(field)}) -> None"
        return _operation(signature, "Move it one step on.", f"POST {self._path}/{field.name}", lines)

    def _remove(self) -> str:
        thing, lines = self.thing, self._to_change()
        for child in self.blueprint.children(thing):
            if not self.blueprint.cascades(child, thing):
                lines.append(
                    _refusal(replace(self, thing=child)._any(f"row.{thing.reference} == {thing.key}"), "InUse")
                )
        lines += _otherwise("", [f"del {self._row}"])
        signature = f"remove_{thing.name}({self._key}) -> None"
        return _operation(signature, f"Delete one {thing.label}.", f"DELETE {self._path}", lines)

    def _action(self, action: Action) -> str:
        """The lifted rules read the row's fields through LETs, and Forge alone writes the DO line."""
        lifted, name = action.operation, f"{self.thing.name}_{action.operation.name}"
        lines = [f"LET {each.name} = {self._row}.{each.name}" for each in lifted.parameters]
        lines += [f"LET {each.name} = {expression_text(each.value)}" for each in lifted.lets]
        lines += self._to_change() if action.changes else self._to_read()
        effect = f" DO {self._row}.{action.changes.name} = result" if action.changes else ""
        lines += (_spliced(each, name, effect) for each in lifted.rules if each.kind != "example")
        route = f"{'POST' if action.changes else 'GET'} {self._path}/{lifted.name}"
        return _operation(f"{name}({self._key}) -> {lifted.returns}", "Drafted by the model.", route, lines)

    def _history(self) -> str:
        thing, above = self.thing, replace(self, thing=self.thing.parents[0])
        lines = [*above._to_read(), *_otherwise(f"result == {self._of(above.thing, above.thing.key)}")]
        signature = f"list_{thing.table}({above._key}) -> list[{thing.record}]"
        return _operation(signature, "Oldest first.", f"GET {above._path}/{thing.table}", lines)

    def _count(self, parent: Thing, view: View) -> str:
        """Of all that belongs to one row of `parent`, for whoever may read that row."""
        table, above, by = self.thing.table, replace(self, thing=parent), view.field
        rows = self._of(parent, parent.key + (f" and ({by.name} is None or row.{by.name} == {by.name})" if by else ""))
        lines = [*above._to_read(), *_otherwise(f"result == len({rows})", because=view.because)]
        parameters = above._key + (f", {declared(by)} | None = None" if by else "")
        signature = f"count_{parent.name}_{table}({parameters}) -> int"
        return _operation(signature, "How many there are.", f"GET {above._path}/{table}/count", lines)

    def _view(self, view: View) -> str:
        thing = self.thing
        if view.parent:
            return self._count(view.parent, view)
        value, returns, also = self._summary(view)
        words = [view.kind, view.field.name] if view.field else [view.kind]
        name, lines = "_".join([thing.table, *words]), _otherwise(f"result == {value}", because=view.because)
        return self._over_rows(name, returns, "Of those that the caller may read.", f"/{'/'.join(words)}", lines, also)

    def _summary(self, view: View) -> tuple[str, str, str]:
        """The result, its type, and a further test of each row."""
        if view.field is None:
            return "len(rows)", "int", ""
        name, listed = view.field.name, f"list[{self.thing.record}]"
        total, today = f"sum(row.{name} for row in rows)", "now.date()" if view.field.kind == "date" else "now"
        unfinished = "".join(f" and not row.{each.name}" for each in self.thing.fields_of("bool")[:1])
        return {
            "total": (total, view.field.kind, ""),
            "average": (f"(Decimal({total}) / len(rows) if rows else None)", "Decimal | None", ""),
            "ranking": (f'sorted(rows, by="{name}", reverse=True)', listed, ""),
            "overdue": ("rows", listed, f"row.{name} < {today}{unfinished}"),
            "upcoming": ("rows", listed, f"row.{name} >= {today}"),
        }[view.kind]
