"""Inlining a variable, a constant, a function or a parameter's default."""

import ast
from collections.abc import Iterator, Sequence

from ....project.index.names import OUTSIDE, Site, Symbol, Use
from ....sandbox.guest.source import FUNCTIONS, argument_keys, decorators, defaults, receivers
from .effects import Effect, Effects
from .evaluation_order import Timeline, is_caught, is_only_read
from .expansion import Expander
from .import_effects import has_metaclass
from .imports import Rewrites
from .proposal import Proposal, Text, block_of, refusal, removal, siblings, where
from .substitution import is_code, substitute, uses_within


def inline(effects: Effects, symbol: Symbol, definition: Use, sites: Sequence[Site]) -> Proposal:
    index, files = effects.index, Rewrites(effects.referents)
    if others := sorted(effects.referents.resolver.family(symbol) - {symbol}):
        raise refusal(
            f"`{symbol}` is tied by inheritance to `{others[0]}`, which would no longer be used in its place."
        )
    if isinstance(definition.node, ast.arg):
        _inline_default(effects, files, symbol, definition)
        return files.proposal()
    statement = index.statement(definition.node)
    value = None if isinstance(definition.node, FUNCTIONS) else _value(statement, definition)
    uses = _uses(effects, symbol, statement, sites)
    for use in uses:
        if use.role == "import":
            files.redirect(use)
    reads = [use for use in uses if not use.origin]
    if value:
        _inline_variable(effects, files, definition, value, reads)
    else:
        Expander(effects, files, definition).expand(reads)
    span = None if value else block_of(definition.source, statement)
    files[definition.source].replace(*removal(definition.source, statement, index.parents[statement], span))
    return files.proposal()


def require_movable(effects: Effects, definition: Use, reads: Sequence[Use]) -> None:
    """Require that a variable's value means at each place that reads it what it means where it is assigned."""
    index, statement = effects.index, effects.index.statement(definition.node)
    value, nodes = _value(statement, definition), [use.node for use in reads]
    block = siblings(statement, index.parents[statement])
    timeline = Timeline(effects, block[block.index(statement) + 1 :])
    if definition.scope.kind != "function" and any(_is_distant(use, timeline) for use in reads):
        obstacle = _distant_obstacle(effects, definition, value, nodes)
    else:
        obstacle = timeline.obstacle(value, nodes, caught=is_caught(index, statement))
    if obstacle := obstacle or _identity_obstacle(effects, value, nodes):
        shown = " ".join(ast.unparse(value).split())[:60]
        raise refusal(f"`{definition.name}` and `{shown}` cannot stand for each other: {obstacle}.")


def _is_distant(use: Use, timeline: Timeline) -> bool:
    return use.node not in timeline.past or timeline.past[use.node].deferred


def _distant_obstacle(effects: Effects, definition: Use, value: ast.expr, nodes: Sequence[ast.AST]) -> str:
    """A global or a class's attribute can be read at any time, so only a constant will do."""
    index, effect = effects.index, effects.of(value)
    if index.parents[index.statement(definition.node)] is not definition.scope.node:
        return "it is not always assigned"
    if Effect.ACTS in effect:
        return "it may have effects, and is now evaluated just once"
    if Effect.READS in effect:
        return "what it reads may change"
    if Effect.CREATES in effect and not is_only_read(effects, value, nodes):
        return "all its users now share one object"
    return ""


def _identity_obstacle(effects: Effects, value: ast.expr, nodes: Sequence[ast.AST]) -> str:
    if isinstance(value, ast.Name | ast.Attribute) or type(getattr(value, "value", 0)) in (bool, type(None)):
        return ""
    for parent in map(effects.index.parents.get, nodes):
        if isinstance(parent, ast.Compare) and isinstance(parent.ops[0], ast.Is | ast.IsNot) and len(nodes) > 1:
            other = parent.left if parent.comparators[0] in nodes else parent.comparators[0]
            if not isinstance(other, ast.Constant):
                return "it is compared by identity"
    return ""


def _value(statement: ast.stmt, definition: Use) -> ast.expr:
    match statement:
        case ast.Assign([definition.node], value) | ast.AnnAssign(definition.node, _, ast.expr() as value):
            if not any(isinstance(each, ast.NamedExpr) for each in ast.walk(value)):
                return value
    raise refusal(f"{where(definition)} is not a function or a plain `{definition.name} = …`, so it cannot be inlined.")


def _uses(effects: Effects, symbol: Symbol, statement: ast.stmt, sites: Sequence[Site]) -> list[Use]:
    """The certain references outside the definition."""
    index, found = effects.index, []
    for site in sites:
        use = site.use
        if site.why or not use or (use.role == "bind" and not use.origin and index.statement(use.node) is statement):
            continue
        if use.scope.within("doctest") and use in uses_within(index, use.source, statement):
            continue
        if cause := _why_not(effects, site, use, statement):
            raise refusal(f"`{symbol}` cannot be inlined: {where(use)} {cause}.")
        found.append(use)
    return found


def _why_not(effects: Effects, site: Site, use: Use, statement: ast.stmt) -> str:
    if site.kind == "export":
        return "lists it by name"
    if use.role in ("string", "keyword") or not is_code(effects.index, use) or use.source.path.endswith(".pyi"):
        return "refers to it in a way that cannot hold its code"
    if site.rivals:
        return "may also mean something else"
    if statement in effects.index.ancestors(use.node):
        return "is its own use of itself"
    return "" if use.origin or isinstance(getattr(use.node, "ctx", None), ast.Load) else "changes it"


def _inline_variable(effects: Effects, files: Rewrites, definition: Use, value: ast.expr, reads: Sequence[Use]) -> None:
    index, source = effects.index, definition.source
    if definition.role != "bind" or (definition.scope.kind == "class" and _is_field(effects, definition)):
        raise refusal(f"`{definition.name}` is a field, which each object can have its own value of.")
    require_movable(effects, definition, reads)
    for use in reads:
        if use.role == "attribute" and effects.of(use.node.value) & (Effect.ACTS | Effect.FAILS):
            raise refusal(f"{where(use)} would no longer evaluate `{ast.unparse(use.node.value)[:60]}`.")
        if isinstance(index.parents[use.node], ast.MatchClass):
            raise refusal(f"{where(use)} is a pattern, which needs the name.")
        substitute(index, files[use.source], use.node, Text.copied(source, *source.span(value)))
        files.carry(uses_within(index, source, value), use.source)


def _is_field(effects: Effects, definition: Use) -> bool:
    """Whether a decorator or a base may make more of it than a constant. A function would become a method."""
    resolver, index = effects.referents.resolver, effects.index
    owners = resolver.relatives(definition.scope.symbol)
    nodes = [scope.node for owner in owners for scope in index.scopes.get(owner, ())]
    is_decorated = any(decorators(node) for node in nodes)
    declared = getattr(index.statement(definition.node), "annotation", None)
    if OUTSIDE in owners or any(map(has_metaclass, nodes)):
        return True
    held = map(index.kind, resolver.values(definition.node, definition.scope))
    return "function" in held or bool(is_decorated and declared and "ClassVar" not in ast.unparse(declared))


def _inline_default(effects: Effects, files: Rewrites, symbol: Symbol, definition: Use) -> None:
    """Each call that leaves the argument out is given it. The parameter keeps its default for other callers."""
    function, source = definition.scope.node, definition.source
    default = defaults(function.args).get(definition.node) if isinstance(function, ast.FunctionDef) else None
    if not (isinstance(function, ast.FunctionDef) and default) or definition.node in function.args.posonlyargs:
        raise refusal(f"`{symbol}` is a parameter without a default that could be passed by name.")
    if not effects.is_constant(default):
        raise refusal(f"The default of `{symbol}` is evaluated once, and may be another at each call.")
    for use, call in _calls(effects, symbol.parent):
        if _omits(call, function, definition):
            at = use.source.span(call)[1] - 1
            comma = "" if use.source.text[:at].rstrip().endswith(("(", ",")) else ", "
            value = Text.copied(source, *source.span(default))
            files[use.source].insert(at, Text.join(f"{comma}{definition.name}=", value))
            files.carry(uses_within(effects.index, source, default), use.source)


def _calls(effects: Effects, function: Symbol) -> Iterator[tuple[Use, ast.Call]]:
    resolver = effects.referents.resolver
    for use in resolver.uses_of(function.last, [function]):
        is_sure = resolver.denotes(use) == {function} and is_code(effects.index, use)
        if is_sure and (call := effects.index.call_of(use.node)):
            yield use, call


def _omits(call: ast.Call, function: ast.FunctionDef, parameter: Use) -> bool:
    keys, is_bound = argument_keys(call).values(), parameter.scope.is_method
    return not any(key == "*" or parameter.node in receivers(function.args, key, is_bound=is_bound) for key in keys)
