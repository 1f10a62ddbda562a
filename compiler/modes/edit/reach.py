"""Holding a change to the inputs that its request speaks of. All else must be preserved."""

import ast
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from ....core.errors import BlockedError
from ....project.differential import Claim, Function, Probe, Question, Trial
from ....rules.model import Module
from ...results import MarkedRule
from ...stages.request.matching import ValueChange, numbers
from ...stages.request.parse import choose
from ...workspace import Changes, Workspace
from . import lift
from .infer_rules import inlined
from .mentions import Mentions, Vocabulary, unknown_limit
from .probes import clearest
from .propose_rules import Proposal, added_parameters, parameters

UNSAID = "The request does not say which inputs change"


@dataclass(frozen=True)
class Extent:
    fault: str = ""
    """Why the change goes beyond the request."""
    doubt: str = ""
    """Why only the user can tell whether it does."""
    where: str = ""
    """The condition outside which nothing is to change."""


@dataclass
class Reach:
    work: Workspace
    function: Function
    observed: Sequence[Claim]
    probe: Callable[[Question, dict[str, Changes]], Probe]

    def of_draft(self, draft: Changes, change: ValueChange) -> Extent:
        """The old value says what is meant, and the rest of the request can only narrow that."""
        mentions = self._mentions(change.rest, ())
        if mentions.unplaced or mentions.loose:
            return Extent(fault="the request holds other numbers too")
        doubt = self._unknown(change.rest, self.work.text(next(iter(draft), self.function.path)))
        if not mentions.conditions:
            return Extent(doubt=doubt)
        stray = lift.compare_code(self.work, self.function, draft, mentions.where)
        if stray == lift.UNKNOWN:
            seen = self.probe(Question(function=self.function, rules=_claims(mentions)), {"draft": draft})
            stray = next((each.call for each in seen.differing("draft") if _met(each) < len(mentions.conditions)), "")
        if stray not in ("", lift.PROVED):
            return Extent(fault=f"{stray} would change")
        return Extent(where=mentions.where, doubt=doubt)

    def of_proposal(self, proposal: Proposal, request: str, seen: Probe) -> Extent:
        changed = _changed(seen, proposal.claims)
        added = added_parameters(proposal.header, self._node)
        if added and not any(_is_old_call(each, added) for each in changed):
            return Extent()
        mentions = self._mentions(request, proposal.claims)
        if not mentions.conditions:
            return Extent(doubt=UNSAID)
        rules = [*proposal.claims, *_claims(mentions)]
        changed = _changed(
            self.probe(Question(function=self.function, rules=rules, header=proposal.header), {}), proposal.claims
        )
        extent = _extent(changed, mentions, request)
        unknown = self._unknown(request, proposal.header, *(claim.when for claim in proposal.claims))
        return replace(extent, doubt=extent.doubt or unknown)

    def _unknown(self, request: str, *texts: str) -> str:
        return _doubt_of_words(request, self.function.path, self.work.text(self.function.path), *texts)

    @property
    def _node(self) -> ast.FunctionDef | ast.AsyncFunctionDef:
        return self.work.outline(self.function.path).definition(self.function.name)

    def _mentions(self, request: str, proposed: Iterable[Claim]) -> Mentions:
        names = parameters(self._node)
        constants = {
            key: each for key, each in self.work.outline(self.function.path).constants().items() if key not in names
        }
        conditions = [[ast.parse(claim.when) for claim in claims] for claims in (self.observed, proposed)]
        code = [*conditions[0], inlined(self._node, constants), *conditions[1]]
        return Vocabulary(self.function.name, names, code).mentions(request)


def _doubt_of_words(request: str, *known: str) -> str:
    word = unknown_limit(request, " ".join(known))
    return word and f"The request speaks of `{word}`, which neither the code nor the change mentions"


def _claims(mentions: Mentions) -> list[Claim]:
    return [Claim(id=f"mentioned {at}", when=each, then="True") for at, each in enumerate(mentions.conditions)]


def _met(trial: Trial) -> int:
    return sum(label.startswith("mentioned ") for label in trial.rules)


def _changed(seen: Probe, claims: Sequence[Claim]) -> list[Trial]:
    labels = {claim.id for claim in claims}
    return clearest(each for each in seen.trials if labels.intersection(each.outcomes["old"].broken))


def _is_old_call(trial: Trial, added: Sequence[str]) -> bool:
    return all(trial.arguments.get(name, trial.defaults.get(name)) == trial.defaults.get(name) for name in added)


def _extent(changed: Sequence[Trial], mentions: Mentions, request: str) -> Extent:
    """An input that meets only some of the conditions may belong to another clause of the request."""
    stray = min(changed, key=_met, default=None)
    if stray and not _met(stray):
        kept = f"{stray.call} {stray.outcomes['old'].shown}, and that must stay"
        return Extent(fault=f"the request is only about `{mentions.where}`, but the rules change more: {kept}")
    if stray and _met(stray) < len(mentions.conditions):
        return Extent(doubt=f"The request seems to be about `{mentions.where}`, but {stray.call} changes too")
    if mentions.unplaced:
        return Extent(doubt=f"It is not clear what the request's bound {mentions.unplaced[0]} applies to")
    return Extent(doubt=_other_value(changed, request))


def _other_value(changed: Sequence[Trial], request: str) -> str:
    """`from 14 to 17` does not speak of an input that gives 19."""
    results = {trial.outcomes["old"].source: trial for trial in changed[::-1]}
    for change in ValueChange.readings(request):
        named = {text for text in results if re.fullmatch(r"[\d.]+", text) and numbers(text) & numbers(change.old)}
        if named and (other := next((trial for text, trial in results.items() if text not in named), None)):
            return f"The request speaks of {change.old}, but {other.call} {other.outcomes['old'].shown} and changes too"
    return ""


def _vocabulary(name: str, *versions: Module) -> Vocabulary:
    fields = versions[0].operation(name).parameters
    code: list[ast.AST] = [ast.arg(each.name, ast.Name(str(each.type))) for each in fields]
    for module in versions:
        constants = {let.name: let.value for let in module.lets}
        code += [inlined(each, constants) for each in lift.expressions(module.operation(name))]
    return Vocabulary(name, [each.name for each in fields], code)


def doubt_of_rules(old: Module, new: Module, name: str, request: str) -> str:
    if old.operation(name).signature != new.operation(name).signature:
        return "The signature changes, so the old rules and the new could not be compared"
    mentions = _vocabulary(name, old, new).mentions(request)
    if mentions.unplaced or not mentions.conditions:
        return UNSAID
    stray = lift.compare_rules(old, new, name, mentions.where)
    if stray == lift.PROVED:
        return _doubt_of_words(request, repr(new), *map(ast.unparse, lift.expressions(new.operation(name))))
    other = "other inputs may change" if stray == lift.UNKNOWN else f"{stray} changes"
    return f"The request seems to be about `{mentions.where}`, but {other} too"


def confirm(work: Workspace, doubt: str, marked: Sequence[MarkedRule]) -> None:
    """A person sees the delta anyway. `--auto-approve` does not stand in for them where there is doubt."""
    if not doubt or not work.session.job.auto_approve:
        return
    rules = "; ".join(f"{rule.mark} {rule.text}" for rule in marked if rule.mark != "PRESERVE")
    if choose(work, f"{doubt}. Is this what you mean? {rules}", ["yes", "no"]):
        raise BlockedError("The delta was rejected.", "Nothing was changed. Say in the request which inputs change.")
