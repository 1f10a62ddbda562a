"""Each rule as a function for CrossHair, which returns whether the code keeps the rule on its arguments."""

import ast
from collections.abc import Iterator
from dataclasses import dataclass, field

from ...model import Operation, Rule
from ...type_relations import walk
from ...types import DATETIME, DECIMAL, FLOAT, STR, DictOf, ListOf, Maybe, Record, SetOf, TupleOf, Type
from ...values import source
from ..ast_utils import all_of
from ..code.declarations import type_source
from ..code.lower import lower_function
from ..ir.conditions import applies
from ..ir.result_equations import parts, path_to
from .common import BROAD_ERRORS, CheckFile, argument_list, argument_tuple, outcome_of, parameter_list, takes_mutable
from .enums import converted
from .ranges import cannot_overflow
from .strategies import evaluated_nodes

_KEEPS = '''\
def _keeps(function, check, arguments, mutable, reference):
    """`check` judges a call. Where the rules' own formula leaves the range of its type, they say nothing."""
    copies = {deepcopy}(arguments) if mutable else arguments
    try:
        kept = check(lambda: function(*copies), *arguments)
    except Exception:
        if reference and _overflows(reference, arguments):
            return True
        raise
    if mutable and copies != arguments:
        return False
    return bool(kept) or bool(reference and _overflows(reference, arguments))'''

_LITERALS = '''\
def _one_of(factory, *values):
    """CrossHair cannot make a value of a Literal type by itself. A function stands for an example's value."""
    chosen = next((value for value in values[:-1] if factory.space.smt_fork()), values[-1])
    return chosen() if callable(chosen) else chosen


{core}._SIMPLE_PROXIES[Literal] = _one_of'''


@dataclass(frozen=True)
class Contracts:
    source: str
    functions: dict[str, tuple[str, str]]
    """The operation and the rule's label, by the name of the contract."""
    limits: dict[str, str] = field(default_factory=dict)
    """By label, in words: the inputs that a contract is confined to, for a rule that has no unbounded one."""


class ContractFile:
    """With a `bound`, its contracts speak only of strings and collections up to that size."""

    def __init__(self, file: CheckFile, bound: int | None) -> None:
        self.file = file
        names = {"deepcopy": file.imported("deepcopy", "copy"), "isfinite": file.imported("isfinite", "math")}
        file.definitions["_keeps"] = _KEEPS.format(**names)
        # Hand-written code need not export its aliases.
        file.definitions |= {name: type_source(file.module, name) or "" for name in file.module.aliases}
        self.domain = Domain(bound, names["isfinite"])
        self.blocks = [_LITERALS.format(core=file.imported("core", "crosshair"))]
        self.limits: dict[str, str] = {}
        self._functions: dict[str, tuple[str, str]] = {}

    def name_for(self, operation: Operation, rule: Rule) -> str:
        name = self.file.library.claim(f"_contract_{len(self._functions)}")
        self._functions[name] = (operation.name, rule.label)
        return name

    def add(self, operation: Operation) -> None:
        writer = _Writer(self.file, operation, self.domain)
        for rule in operation.rules:
            self.blocks += writer.blocks(self.name_for(operation, rule), rule)

    def finish(self) -> Contracts:
        doc = f"The rules of `{self.file.module.name}`, for CrossHair."
        return Contracts(self.file.source([doc], self.blocks), self._functions, self.limits)


@dataclass(frozen=True)
class Domain:
    """What the language asks of a value beyond its Python type."""

    bound: int | None
    isfinite: str

    def conditions(self, found: Type, value: str) -> Iterator[str]:
        if self.bound is not None and _has_size(found):
            yield f"{value}.__len__() <= {self.bound}"
        match found:
            case Maybe(item):
                yield from (f"({value} is None or {each})" for each in self.conditions(item, value))
            case Record() | TupleOf(_, False):
                for key, part in parts(found).items():
                    yield from self.conditions(part, path_to(value, key))
            case _:
                yield from self._of_items(found, value)

    def _of_items(self, found: Type, value: str) -> Iterator[str]:
        scalar = {
            FLOAT: f"{self.isfinite}({value})",
            DECIMAL: f"{value}.is_finite()",
            DATETIME: f"{value}.tzinfo is None",
        }
        match found:
            case ListOf(item) | SetOf(item) | TupleOf((item,)):
                yield from self._each(item, value)
            case DictOf(key, item):
                yield from (*self._each(key, value), *self._each(item, f"{value}.values()"))
            case _ if found in scalar:
                yield scalar[found]

    def _each(self, item: Type, values: str) -> Iterator[str]:
        if conditions := " and ".join(self.conditions(item, "_each")):
            yield f"not [0 for _each in {values} if not ({conditions})]"


def _has_size(found: Type) -> bool:
    return found == STR or isinstance(found, ListOf | SetOf | DictOf) or (isinstance(found, TupleOf) and found.variadic)


class _Writer:
    """No text from the rules goes into a docstring, where CrossHair would read it."""

    def __init__(self, file: CheckFile, operation: Operation, domain: Domain) -> None:
        self._file, self._operation = file, operation
        self._names = argument_list(operation)
        self._domain = [each for given in operation.parameters for each in domain.conditions(given.type, given.name)]
        is_safe = cannot_overflow(list(evaluated_nodes(file.library.translations[operation.name])))
        has_formula = not is_safe and lower_function(file.library, operation)
        self._reference = file.library.copies[operation.name] if has_formula else None

    @property
    def _renaming(self) -> list[str]:
        """CrossHair fills a record by the code's annotations, and so with members where the rules have names."""
        getter = self._file.imported("getattr", "builtins") if self._operation.has_enums else ""
        return [
            f"{each.name} = {value}"
            for each in self._operation.parameters
            if any(isinstance(part, Record) for part in walk(each.type))
            and (value := converted(each.type, each.name, lambda _, at: f"{getter}({at}, 'name', {at})")) != each.name
        ]

    def blocks(self, name: str, rule: Rule) -> list[str]:
        operation, file = self._operation, self._file
        translation = file.library.translations[operation.name]
        if rule.call:
            values = file.library.evaluator.example(operation, rule)
            parameters = ", ".join(f"{key}: Literal[lambda: {source(value)}]" for key, value in values.items())
            condition, pre = "True", []
        else:
            parameters = parameter_list(operation)
            condition = ast.unparse(all_of(applies(translation, rule)))
            pre = [*self._domain, f"{name}_applies({self._names})"]
        arguments = argument_tuple(operation)
        given = [file.under_test(operation), f"{name}_check", arguments, takes_mutable(operation), self._reference]
        doc = ['"""', *(f"pre: {each}" for each in pre), "post: __return__", '"""']
        keeps = f"return _keeps({', '.join(map(str, given))})"
        return [
            "\n    ".join([f"def {name}_applies({self._names}):", *self._renaming, f"return bool({condition})"]),
            "\n    ".join([f"def {name}_check(_run, {self._names}):", *self._check(rule)]),
            "\n    ".join([f"def {name}({parameters}) -> bool:", *doc, *self._renaming, keeps]),
        ]

    def _check(self, rule: Rule) -> list[str]:
        if not rule.raises:
            return ["result = _run()", f"return {ast.unparse(outcome_of(self._file, self._operation, rule))}"]
        error, message = rule.raises.error, rule.raises.message
        claims = [f"result.__class__ is {error}"] if error in BROAD_ERRORS else []
        claims += [f"result.args == ({message!r},)"] if message else []
        verdict = " and ".join(claims) or "True"
        return ["try:", "    _run()", f"except {error} as result:", f"    return {verdict}", "return False"]
