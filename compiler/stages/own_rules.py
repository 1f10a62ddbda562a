"""A project's own rules file: the delta is a change to it, and whatever was derived from it is derived again."""

import ast
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

from ...core.errors import ForgeError, UsageError
from ...project.index.names import Symbol
from ...rules import emit
from ...rules.emit.checks.suite import test_file
from ...rules.evaluate import Evaluator, NotFixed
from ...rules.format import format_rules, quoted, rule_text
from ...rules.load import load, read
from ...rules.model import Module, Operation
from ...rules.syntax.tokens import tokenize
from ...rules.values import source
from ..coder.splice import patched
from ..formatters import formatted
from ..results import CheckedRules, MarkedRule, RulesFile
from ..runs import tree
from ..runs.attestation import verify
from ..words import words
from ..workspace import Changes, Workspace
from .check_rules import check_rules
from .derive_tests import derive_tests
from .package import readme
from .request.matching import Spot, ValueChange, replaced

_TOKEN = re.compile(
    r"""#.*|BECAUSE +(?:"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|"""
    r"\d(?:\w|\.(?!\.))*|\w+"
)


@dataclass(frozen=True)
class OwnRules:
    work: Workspace
    path: str
    text: str
    old: Module
    checked: CheckedRules
    """The rules as the edit leaves them."""
    attested: bool
    """The folder is still the one that its attestation lists."""

    @classmethod
    def read(cls, work: Workspace, path: str) -> Self:
        text, attested = read(work.project.root / path).replace("\r\n", "\n"), False
        module = load(text)
        with suppress(ForgeError):
            attested = verify(work.folder, as_loaded=False).verified
        return cls(work, path, text, module, CheckedRules(module, text), attested)

    @property
    def new(self) -> Module:
        return self.checked.module

    @property
    def guarded(self) -> bool:
        """Whether the code refuses values outside a Literal, as what Forge builds does."""
        tests = map(self.work.text, self.work.project.tests)
        return emit.is_guarded(self.old, tests, is_built=self.work.read(tree.ATTESTATION) is not None)

    @classmethod
    def all(cls, work: Workspace) -> list[Self]:
        return [cls.read(work, path) for path in work.project.rules]

    @classmethod
    def declaring(cls, work: Workspace, symbol: Symbol) -> Self | None:
        """The rules in which `symbol`, or the operation or record that it belongs to, is declared."""
        for own in cls.all(work):
            names = [
                *own.old.aliases,
                *(each.name for each in (*own.old.operations, *own.old.records, *own.old.errors)),
            ]
            if symbol.name.partition(".")[0] in names and f"{symbol.module}.".startswith(f"{own.old.name}."):
                return own
        return None

    @classmethod
    def replaced_by(cls, work: Workspace, text: str) -> tuple[Self, Module]:
        """The project's rules of the module that `text` defines, and that module."""
        checked, given = check_rules(work.session, text), work.session.job.rules_path
        new = checked.module
        own = next((each for each in cls.all(work) if each.old.name == new.name), None)
        if own is None:
            raise UsageError(f"The project has no rules for the module `{new.name}`.", f"Check the MODULE of {given}.")
        if format_rules(own.text) == checked.rules_text:
            raise UsageError(
                f"{given} says the same as {own.path}, so Forge cannot tell what is to change.",
                f"Leave {own.path} as the code was built from it, and write the new rules in a copy outside rules/.",
            )
        return own, new

    def removed(self) -> list[MarkedRule]:
        labels = {rule.label for operation in self.new.operations for rule in operation.rules}
        return [
            MarkedRule(id=rule.label, function=operation.name, mark="REMOVE", text=rule_text(rule))
            for operation in self.old.operations
            for rule in operation.rules
            if rule.label not in labels
        ]

    def symbol(self, operation: str) -> Symbol | None:
        """Where an operation is defined."""
        found = self.work.codebase.resolver.members([Symbol(self.old.name)], operation)
        return next((each for each in found if each.name), None)

    def spots(self, change: ValueChange) -> Iterator[Spot]:
        """The literals of rules and LETs. Examples follow from those."""
        starts = [(each.line, owner, each) for owner, each in self._statements()]
        for token in _TOKEN.finditer(self.text):
            line = self.text.count("\n", 0, token.start()) + 1
            first, owner, statement = max(
                (each for each in starts if each[0] <= line), key=lambda each: each[0], default=(0, "", None)
            )
            if (
                change.replacing(token[0])
                and getattr(statement, "kind", "if") != "example"
                and statement
                and owner != statement
            ):
                lines = self.text.split("\n")
                strings = words(" ".join(re.findall(r'"\w+"', self.text)))
                near, shown = (
                    words(" ".join(lines[first - 1 : line])),
                    f"{self.path}:{line}  {lines[line - 1].strip()[:100]}",
                )
                yield Spot(
                    self.path,
                    getattr(owner, "name", ""),
                    *token.span(),
                    shown,
                    near,
                    words(f"{getattr(owner, 'name', '')} {getattr(owner, 'doc', '')} {self.old.name}"),
                    strings,
                )

    def _statements(self) -> Iterator[tuple[Any, Any]]:
        yield from ((None, let) for let in self.old.lets)
        for operation in self.old.operations:
            yield from ((operation, each) for each in (operation, *operation.lets, *operation.rules))

    def with_value(self, change: ValueChange, spots: Sequence[Spot], request: str) -> str:
        """Examples of the old value are worked out again, and a changed rule's reason becomes the request."""
        lines, old = replaced(self.text, change, spots).split("\n"), self.text.split("\n")
        module = load("\n".join(lines))
        evaluator = Evaluator(module)
        for operation in module.operations:
            for rule in operation.rules:
                if lines[rule.line - 1] != old[rule.line - 1] and rule.because:
                    _replace_reason(lines, rule.line - 1, request)
                if rule.call and rule.outcome:
                    with suppress(NotFixed):
                        result = evaluator.result(operation, evaluator.example(operation, rule))
                        if not evaluator.value(operation, rule.outcome, {}, result):
                            lines[rule.line - 1] = (
                                f"  {rule.label}: EXAMPLE {ast.unparse(rule.call)} == {source(result)}"
                            )
        return "\n".join(lines)

    def with_name(self, symbol: Symbol, name: str) -> str:
        """The fixed parts of a route's path stay: clients rely on them."""
        owner = next((each for each in self.old.operations if symbol.name == f"{each.name}.{symbol.last}"), None)
        later = [each.line for each in self.old.operations if owner and each.line > owner.line]

        def rename(token: re.Match[str]) -> str:
            line = self.text.count("\n", 0, token.start()) + 1
            inside = not owner or owner.line <= line < min(later, default=line + 1)
            in_path = re.search(r"(?i)ROUTE +\w+ +\S*[^{\s]$", self.text[: token.start()].rpartition("\n")[2])
            return name if inside and not in_path and token[0] == symbol.last else token[0]

        return _TOKEN.sub(rename, self.text)

    def renamed_checks(self, code: Changes) -> Changes:
        """The checks of Literals are named after their operations, and their messages after what they check."""
        old, new = (self._checks(module) for module in (self.old, self.new))
        texts = {}
        for path in old.keys() & new.keys() & set(self.work.project.files):
            texts[path] = patched(self.work.text(path, code), old[path], new[path])
            names = dict(zip(*(re.findall(r"(?m)^def (\w+)", each[path]) for each in (old, new)), strict=True))
            for user in (each for each in self.work.project.sources if each != path):
                before = self.work.text(user, code)
                after = re.sub(r"\w+", lambda word, names=names: names.get(word[0], word[0]), before)
                texts |= {user: after} if after != before else {}
        return self.work.written(texts, self.path)

    def _checks(self, module: Module) -> dict[str, str]:
        files = {path: text for path, text in emit.package(module, {}).items() if path.endswith("/_literals.py")}
        return files and formatted(files, module.name, self.work.session.scratch)

    def derive(self, text: str) -> tuple[Self, Changes]:
        """These rules as `text` changes them, and their file and compiled tests. The README too, if it is Forge's."""
        session = self.work.session
        session.publish(RulesFile(self.path))
        own = replace(self, checked=check_rules(session, text, self.path))
        build = derive_tests(session, own.checked, guarded=self.guarded)
        texts = {self.path: build.rules_text} | ({"README.md": readme(own.checked)} if self.attested else {})
        compiled, rules = {each.name: self._compiled(each.name) for each in self.old.operations}, own.checked.rules
        for operation in own.new.operations:
            default = emit.test_id(own.new, operation, operation.rules[0]).partition("::")[0]
            path = compiled.pop(operation.name, None) or self._free(default)
            if own._drifts(operation, path):
                texts[path] = build.tests[default]
            rules = [rule.model_copy(update={"test": rule.test.replace(default, path)}) for rule in rules]
        changes = dict.fromkeys(filter(None, compiled.values())) | self.work.written(texts, self.path)
        return replace(self, checked=session.publish(replace(own.checked, rules=rules))), changes

    def _drifts(self, operation: Operation, path: str) -> bool:
        text = self.work.text(path)
        old = next((each for each in self.old.operations if each.name == operation.name), None)
        return not text or old is None or test_file(self.old, old, {}) != test_file(self.new, operation, {})

    def _compiled(self, name: str) -> str:
        operation = self.old.operation(name)
        return next(
            (path for path in self.work.project.tests if emit.is_compiled(self.old, operation, self.work.text(path))),
            "",
        )

    def _free(self, path: str) -> str:
        return path if self.work.read(path) is None else self._free(path.replace(".py", "_rules.py"))


def _replace_reason(lines: list[str], first: int, reason: str) -> None:
    """Of the rule that starts on this line. In a table's row, the reason is the last text."""
    if lines[first].lstrip().startswith("|"):
        old = [token for token in tokenize(lines[first]) if token.kind == "string"][-1]
        lines[first] = lines[first][: old.column - 1] + quoted(reason) + lines[first][old.column - 1 + old.width :]
        return
    at = next(at for at in range(first, len(lines)) if "BECAUSE" in lines[at].upper())
    lines[at] = re.sub(r"(?i)BECAUSE +(\".*\"|'.*')", lambda _: f"BECAUSE {quoted(reason)}", lines[at])
