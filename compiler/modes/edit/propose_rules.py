"""The rules that a request adds or changes: as the user wrote them, or else as a model proposes them."""

import ast
import builtins
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from decimal import Decimal

from ....models.protocol import Request
from ....project.differential import Claim
from ....sandbox.guest.source import Function as Definition
from ....sandbox.guest.source import defaults, names_in, parse_expression, positional, try_expression
from ....skills import load_skill
from ...coder.purity import impurities
from ...coder.retry import Unusable
from ...runs.session import Session
from ...stages.request.matching import numbers
from .delta import Inexpressible
from .infer_rules import Names, conjunction, inlined, negated

_RULE = re.compile(r"(?:\bIF (?P<when>.+?) THEN |\bALWAYS )(?:RAISES (?P<raises>\w+)|(?P<then>[^;\n]+))")
_HEADER = re.compile(r"\bdef \w+\([^\n;]*\)(?: *-> *[^:\n;]+)?")


@dataclass(frozen=True)
class Proposal:
    header: str
    """Empty if the `def` line stays."""
    claims: list[Claim]


def has_rules(text: str) -> bool:
    return bool(_RULE.search(text))


def ask(session: Session, code: str, function: Definition, requests: Sequence[str], faults: Sequence[str]) -> str:
    """A model's rules. One that could write tests instead may say that rules cannot put the change."""
    request = _request(code, function, requests, faults)
    system = f"{request.system}\n{load_skill('maintainer').render('no rules')}"
    reply = session.ask_model(request.model_copy(update={"system": system, "prefill": "", "needs_large_model": True}))
    if reply.declined:
        return session.ask_model(request).text
    if "NO RULES" in reply.text and not has_rules(reply.text):
        raise Inexpressible(f"Rules about `{function.name}` cannot say this change.")
    return reply.text


def _request(code: str, function: Definition, requests: Sequence[str], faults: Sequence[str]) -> Request:
    skill = load_skill("editor")
    shots = [skill.render(f"example {number}").split("\n---\n") for number in (1, 2, 3)]
    return Request(
        role="interviewer",
        system=skill.render("delta system"),
        shots=tuple((prompt.strip(), reply.strip()) for prompt, reply in shots),
        prompt=skill.render("delta", code=code, requests=requests, faults=faults[-1:]),
        prefill=f"def {function.name}(",
        stop=("\n\n",),
        max_tokens=200,
        temperature=0.7 if faults else 0,
        seed=len(faults),
    )


def read(text: str, function: Definition, names: Sequence[str], constants: Names, errors: Sequence[Claim]) -> Proposal:
    """`names` are the module's. `errors` are the observed rules that raise."""
    header = _header(text, function)
    own = parameters(_parsed(header) if header else function)
    known = {*own, *names, *vars(builtins)}
    constants = {name: value for name, value in constants.items() if name not in own}
    claims = []
    for number, rule in enumerate(list(_RULE.finditer(text))[:8], 1):
        when = _guarded(inlined(_expression(rule["when"] or "True", known), constants), errors)
        then = _outcome(rule["then"], known, constants) if rule["then"] else ""
        claims.append(Claim(id=f"N{number}", when=when, then=then, raises=rule["raises"] or ""))
    if not claims:
        raise Unusable("the reply holds no IF … THEN rule")
    return Proposal(header, claims)


def _outcome(text: str, known: set[str], constants: Names) -> str:
    node = _expression(text, {*known, "result", "before"})
    if "result" not in names_in(node):
        raise Unusable(f"`{text}` says nothing of `result`")
    return ast.unparse(inlined(node, constants))


def require_grounded(proposal: Proposal, request: str, code: str) -> None:
    """A small model's slips are well-formed, so each value must come from the request or from the code."""
    text = " ".join([proposal.header, *(claim.text for claim in proposal.claims)])
    used = {Decimal(each) for each in re.findall(r"(?<![\w.])\d+\.?\d*", text)}
    if invented := used - numbers(request) - numbers(code) - {0, 1, 2, 100}:
        raise Unusable(f"{min(invented)} is in neither the request nor the code")
    for written in re.findall(r"(?<![\w.])\d+(?:\.\d+)?%?", re.split(r"(?i)\bfrom\b.*?\bto\b", request)[-1]):
        if not numbers(written) & used:
            raise Unusable(f"the request's {written} is missing")
    for quoted in re.findall(r"'(\w+)'", text):
        if quoted.lower() not in f"{request} {code}".lower():
            raise Unusable(f"'{quoted}' is in neither the request nor the code")


def signature(function: Definition) -> str:
    returns = f" -> {ast.unparse(function.returns)}" if function.returns else ""
    return f"def {function.name}({ast.unparse(function.args)}){returns}"


def added_parameters(header: str, function: Definition) -> list[str]:
    return [name for name in parameters(_parsed(header)) if name not in parameters(function)] if header else []


def _header(text: str, function: Definition) -> str:
    """Only parameters that no existing call can notice may be added."""
    if not (match := _HEADER.search(text)):
        return ""
    new = _parsed(match[0].strip())
    new.name, new.returns = function.name, function.returns
    before, after = _described(function), _described(new)
    if not (added := after.keys() - before.keys()):
        return ""
    same_places = _positional(new)[: len(_positional(function))] == _positional(function)
    if not (same_places and before.items() <= after.items() and all("=" in after[name] for name in added)):
        raise Unusable("the old parameters must stay as they are, and a new one must come last and have a default")
    if reason := next(impurities(new.args), None):
        raise Unusable(f"the `def` line {reason}")
    return signature(new)


def _parsed(header: str) -> ast.FunctionDef:
    try:
        return next(each for each in ast.parse(f"{header}: ...").body if isinstance(each, ast.FunctionDef))
    except (SyntaxError, ValueError) as error:
        raise Unusable(f"`{header[:120]}` is not a `def` line") from error


def parameters(function: Definition) -> list[str]:
    return [node.arg for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg)]


def _positional(function: Definition) -> list[str]:
    return [node.arg for node in positional(function.args)]


def _described(function: Definition) -> dict[str, str]:
    given = {parameter: f"={ast.unparse(value)}" for parameter, value in defaults(function.args).items()}
    nodes = (node for node in ast.iter_child_nodes(function.args) if isinstance(node, ast.arg))
    return {node.arg: ast.unparse(node) + given.get(node, "") for node in nodes}


def _expression(text: str, known: set[str]) -> ast.expr:
    if not (node := try_expression(text.strip().strip("`").removesuffix("."))):
        raise Unusable(f"`{text[:120]}` is not a Python expression")
    own = {each.id for each in ast.walk(node) if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    if unknown := names_in(node) - known - own:
        raise Unusable(f"`{min(unknown)}` is not defined")
    if reason := next(impurities(node), None):
        raise Unusable(f"the rule {reason}")
    return node


def _guarded(when: ast.expr, errors: Sequence[Claim]) -> str:
    """Errors come first, as in any rules file, unless they are about what the new condition is about."""
    conditions = [parse_expression(error.when) for error in errors]
    parts = [negated(each) for each in conditions if not names_in(each) & names_in(when) - set(vars(builtins))]
    return conjunction([each for each in (*parts, when) if ast.unparse(each) != "True"])


def sparing(claim: Claim, errors: Sequence[Claim]) -> Claim:
    """The rule, where none of the errors is raised."""
    conditions = [parse_expression(each.when) for each in (*errors, claim)]
    return replace(claim, when=conjunction([*map(negated, conditions[:-1]), conditions[-1]]))
