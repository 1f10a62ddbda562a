"""The types of two revisions of a function. Where there are overloads, callers see those and not the implementation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

from griffe import Function, Parameter, ParameterKind

from .annotations import ANY, OBJECT, Reader, Union, fits
from .tree import Tree

_VARIADIC = (ParameterKind.var_positional, ParameterKind.var_keyword)


@dataclass(frozen=True)
class Signatures:
    old: Function
    new: Function
    before: Reader
    after: Reader

    @classmethod
    def of(cls, old_tree: Tree, old: Function, new_tree: Tree, new: Function) -> "Signatures":
        return cls(old, new, Reader(old_tree, old.parent), Reader(new_tree, new.parent))

    def narrowed_parameters(self) -> Iterator[str]:
        for signature in _variants(self.old):
            for before in signature.parameters:
                found = (_counterpart(signature, before, each) for each in _variants(self.new))
                after = list(dict.fromkeys(str(each.annotation or "Any") for each in found if each))
                if after and not self._takes(before, " | ".join(after)):
                    yield f"took `{before.name}: {before.annotation}` and now takes `{' | '.join(after)}`"

    def widened_results(self) -> Iterator[str]:
        # Nobody uses the result of a function that has none, so it may gain one.
        for signature in (each for each in _variants(self.old) if str(each.returns) != "None"):
            was = self.before.read(signature.returns)
            for successor in self._successors(signature):
                if not successor.returns:
                    yield f"returned `{signature.returns}` and now does not say what it returns"
                elif not any(fits(now, was) for now in self._readings(successor.returns)):
                    yield f"returned `{signature.returns}` and now returns `{successor.returns}`"

    def _readings(self, annotation: object) -> tuple[Union, Union]:
        return self.after.read(annotation), replace(self.after, bounds=True).read(annotation)

    def _takes(self, before: Parameter, annotation: object) -> bool:
        if not before.annotation or not annotation:
            return True
        was = self.before.read(before.annotation)
        return any(fits(OBJECT if was == ANY else was, now) for now in self._readings(annotation))

    def _successors(self, signature: Function) -> list[Function]:
        """The new signatures that a call of `signature` may meet."""
        if not self.new.overloads:
            return [self.new]
        met = []
        for each in self.new.overloads:
            if self._covers(each, signature):
                # What an earlier overload takes from this one, it may have taken before.
                return [each] if self.old.overloads else [*met, each]
            if self._overlaps(each, signature):
                met.append(each)
        return met

    def _covers(self, successor: Function, signature: Function) -> bool:
        pairs = [(before, _counterpart(signature, before, successor)) for before in signature.parameters]
        needed = {after.name for before, after in pairs if after and before.required}
        are_taken = all(after and self._takes(before, after.annotation) for before, after in pairs)
        return are_taken and needed >= _required(successor)

    def _overlaps(self, successor: Function, signature: Function) -> bool:
        pairs = [(before, _counterpart(signature, before, successor)) for before in signature.parameters]
        given = {after.name for _, after in pairs if after}
        is_open = any(before.kind in _VARIADIC for before, _ in pairs)
        return (is_open or given >= _required(successor)) and all(self._may_meet(*pair) for pair in pairs)

    def _may_meet(self, before: Parameter, after: Parameter | None) -> bool:
        """Whether some call of the old signature suits the new one in this parameter."""
        if not before.required and (not after or not after.required):
            return True
        if not after or not before.annotation or not after.annotation:
            return after is not None
        was, now = self.before.read(before.annotation), self._readings(after.annotation)[1]
        return any(fits(frozenset({one}), now) for one in was) or any(fits(frozenset({one}), was) for one in now)


def _variants(function: Function) -> list[Function]:
    return function.overloads or [function]


def _required(function: Function) -> set[str]:
    return {each.name for each in function.parameters if each.required and each.kind not in _VARIADIC}


def _counterpart(signature: Function, before: Parameter, successor: Function) -> Parameter | None:
    named = {each.name: each for each in successor.parameters}
    positional = dict(zip((each.name for each in signature.parameters), successor.parameters, strict=False))
    if before.kind is ParameterKind.positional_only:
        return positional.get(before.name)
    after = positional.get(before.name)
    return named.get(before.name) or (after if after and after.kind is ParameterKind.positional_only else None)
