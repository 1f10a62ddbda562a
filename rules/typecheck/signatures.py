"""Matching the arguments of a call to parameters."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass

from ..diagnostics import Mistake, did_you_mean, quote
from ..types import Field, Type
from .scope import Scope


def bind(call: ast.Call, names: Sequence[str], needed: int, keywords: Sequence[str] = ()) -> dict[str, ast.expr]:
    """The argument for each parameter that has one. `names` may be given by position, `keywords` by name."""
    callee = quote(call.func)
    usage = f"It takes ({', '.join([*names, *(f'{name}=' for name in keywords if name not in names)])})."
    if len(call.args) > len(names):
        raise Mistake(call.args[len(names)], f"{callee} is given too many arguments.", usage)
    bound = dict(zip(names, call.args, strict=False))
    for keyword in call.keywords:
        name = str(keyword.arg)
        if name not in keywords:
            raise Mistake(
                keyword, f"{callee} takes no argument by the name `{name}`.", did_you_mean(name, keywords, usage)
            )
        if name in bound:
            raise Mistake(keyword, f"`{name}` is given twice.", usage)
        bound[name] = keyword.value
    if missing := [name for name in names[:needed] if name not in bound]:
        raise Mistake(call, f"{callee} needs a value for `{missing[0]}`.", usage)
    return bound


def check_arguments(scope: Scope, call: ast.Call, parameters: Sequence[Field]) -> None:
    """Checks a call to an operation, a helper or a record of the file."""
    types = {parameter.name: parameter.type for parameter in parameters}
    needed = sum(parameter.default is None for parameter in parameters)
    for name, argument in bind(call, list(types), needed, list(types)).items():
        scope.expect(argument, types[name])


@dataclass(frozen=True)
class Signature:
    """A built-in function or a method whose types are the same in every call."""

    returns: Type
    parameters: dict[str, Type]
    optional: int = 0
    by_name: bool = False

    def __call__(self, scope: Scope, call: ast.Call) -> Type:
        names = list(self.parameters)
        for name, argument in bind(call, names, len(names) - self.optional, names if self.by_name else ()).items():
            scope.expect(argument, self.parameters[name])
        return self.returns
