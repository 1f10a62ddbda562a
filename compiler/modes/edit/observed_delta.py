"""The delta of code without rules of its own: they are read off the code, and then changed."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from ....core.errors import BlockedError
from ....core.text import count
from ....project.differential import Claim, Function, Probe, Question, Suite, Trial
from ....project.index.names import Symbol
from ....project.index.results import Impact
from ....sandbox.guest.source import Function as Definition
from ....sandbox.guest.source import names_in
from ...coder.retry import Unusable, retry
from ...results import Mark, MarkedDelta, MarkedRule
from ...runs.journal import Entry
from ...stages.compare import without_addresses
from ...stages.request.target import Target
from ...stages.run_tests import newly_failed, run_suite
from ...workspace import Changes, Workspace
from . import propose_rules
from .delta import Delta, Inexpressible
from .infer_rules import candidates
from .lift import lifted_claims
from .probes import clearest, evidence, run_probes
from .reach import UNSAID, Extent, Reach
from .rule_tests import Case, is_testable, test_file
from .solver_check import Solved, solve

_EXAMPLES = 4
_PROPOSALS = 4


@dataclass
class ObservedRules:
    work: Workspace
    target: Target
    subjects: Sequence[Function]
    suite: Suite
    impact: Impact
    cases: list[Case] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)

    def delta(self, requests: Sequence[str]) -> Delta:
        self.cases, self.checks = [], []
        draft, extent = self._draft(requests)
        if draft:
            parts = [(self.target.path, self.target.symbol.name)]
            questions = list(map(self._mark_new_value, self.subjects))
            self._require_effect()
        else:
            function = self.subjects[0]
            question, extent = self._propose(function, requests)
            parts, questions = editable(self.work, function.path, function.name), [question]
        derived = test_file(self.work, self.target, self.cases, self.impact.tests)
        self._require_tests(draft)
        marked = MarkedDelta([case.rule for case in self.cases], self.checks)
        shown = [trial for case in self.cases if draft and case.rule.mark == "CHANGE" for trial in case.trials[:1]]
        examples = [f"{each.call} {each.outcomes['draft'].shown}" for each in shown]
        return Delta(marked, parts, questions, derived, examples, draft, where=extent.where, doubt=extent.doubt)

    def _require_tests(self, draft: Changes) -> None:
        """Each new or changed rule has a test of its own, or else the project has one that is updated to it."""
        untested = [case.rule for case in self.cases if case.rule.mark in ("CHANGE", "NEW") and not case.rule.test]
        if untested and not (draft and self._breaks_tests(draft)):
            raise Inexpressible(f"No test can be written for the rule `{untested[0].text}`.")

    def _breaks_tests(self, draft: Changes) -> bool:
        return bool(newly_failed(self.suite, run_suite(self.work, "tests on the new value", draft)))

    def _draft(self, requests: Sequence[str]) -> tuple[Changes, Extent]:
        """None where replacing the literal would change more than the request says."""
        draft, change = self.target.draft, self.target.change
        if not self.subjects or not change:
            return draft, Extent(doubt=UNSAID if change and change.others else "")
        if len(requests) > 1:
            return {}, Extent()
        extents = [self._reach(each).of_draft(draft, change) for each in self.subjects]
        return {} if any(each.fault for each in extents) else draft, extents[0]

    def _reach(self, function: Function) -> Reach:
        return Reach(self.work, function, self._candidates(function, {}, 1), self._probe)

    def _mark_new_value(self, function: Function) -> Question:
        """The rules are read off the old code and off the draft, and what differs between them is the delta."""
        first = len(self.cases) + 1
        new = self._candidates(function, self.target.draft, first)
        old = {each.id: replace(each, id=f"old {each.id}") for each in self._candidates(function, {}, first)}
        seen = self._probe(Question(function=function, rules=[*new, *old.values()]), {"draft": self.target.draft})
        believed = [claim for claim in new if seen.holds(claim.id, "draft")]
        for claim in believed:
            changed = [trial for trial in seen.differing("draft") if claim.id in trial.rules]
            was = old[claim.id].text if seen.holds(f"old {claim.id}", "old") else ""
            self._add(
                function, claim, "CHANGE" if changed else "PRESERVE", changed or seen.under(claim.id), "draft", was
            )
        self._add_examples(function, seen.outside(believed), "draft")
        self._check(function, seen, believed)
        return Question(function=function)

    def _require_effect(self) -> None:
        if any(case.rule.mark == "CHANGE" for case in self.cases):
            return
        if not self._breaks_tests(self.target.draft):
            raise Inexpressible(
                f"No test and no input was found on which the new value in `{self.target.symbol}` shows.",
                "Or add a test that reaches it.",
            )
        old, new = (self.work.outline(self.target.path, each).source.lines for each in ({}, self.target.draft))
        was, text = next(pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])
        name = self.target.symbol.name
        rule = MarkedRule(
            id=f"R{len(self.cases) + 1}", function=name, mark="CHANGE", text=text.strip(), was=was.strip()
        )
        self.cases.append(Case(rule))

    def _propose(self, function: Function, requests: Sequence[str]) -> tuple[Question, Extent]:
        observed = self._candidates(function, {}, 1)
        seen = self._probe(Question(function=function, rules=observed), {})
        if not any(trial.steady for trial in seen.trials):
            raise Inexpressible(f"`{function}` cannot be observed: {evidence(seen).detail}.")
        if not is_testable(self.work, function, seen.trials):
            raise Inexpressible(f"Rules cannot speak of `{function}`, since it takes or returns more than plain data.")
        believed = [claim for claim in observed if seen.holds(claim.id, "old")]

        def attempt(failures: Sequence[Unusable]) -> tuple[Question, Extent]:
            self.cases, self.checks = [], []
            proposal = self._proposal(function, believed, requests, list(map(str, failures)))
            return self._hold_to_request(function, believed, proposal, requests)

        def give_up(failures: Sequence[Unusable]) -> BlockedError:
            return BlockedError(
                f"The change could not be put as rules: {failures[-1]}.",
                "Nothing was changed. Use a stronger model, or write the rule: "
                '--edit "in NAME: IF … THEN result == …".',
            )

        return retry(1 if propose_rules.has_rules(requests[-1]) else _PROPOSALS, attempt, give_up)

    def _proposal(
        self, function: Function, believed: list[Claim], requests: Sequence[str], faults: list[str]
    ) -> propose_rules.Proposal:
        outline, node = self.work.outline(function.path), self._node(function, {})
        code = "\n".join(
            outline.text(outline.parts[name][-1]) for _, name in editable(self.work, function.path, function.name)
        )
        written = propose_rules.has_rules(requests[-1])
        text = requests[-1] if written else propose_rules.ask(self.work.session, code, node, requests, faults)
        names = list(self.work.codebase.index.scopes[Symbol(function.module)][0].names)
        proposal = propose_rules.read(
            text, node, names, outline.constants(), [claim for claim in believed if claim.raises]
        )
        if not written:
            propose_rules.require_grounded(proposal, " ".join(requests), code)
        return proposal

    def _hold_to_request(
        self, function: Function, believed: list[Claim], proposal: propose_rules.Proposal, requests: Sequence[str]
    ) -> tuple[Question, Extent]:
        """What a model proposes is held to the request, until the user has spoken again."""
        extent = Extent()
        if len(requests) == 1 and not propose_rules.has_rules(requests[0]):
            seen = self._try(function, believed, proposal)
            proposal = replace(proposal, claims=[_keeping_errors(each, believed, seen) for each in proposal.claims])
            extent = self._reach(function).of_proposal(proposal, requests[0], self._try(function, believed, proposal))
        if extent.fault:
            raise Unusable(extent.fault)
        question = self._mark(function, believed, proposal)
        return question, replace(extent, where=" or ".join(claim.when for claim in question.rules))

    def _try(self, function: Function, believed: list[Claim], proposal: propose_rules.Proposal) -> Probe:
        return self._probe(Question(function=function, rules=[*believed, *proposal.claims], header=proposal.header), {})

    def _mark(self, function: Function, believed: list[Claim], proposal: propose_rules.Proposal) -> Question:
        """A new rule wins wherever it applies."""
        seen = self._try(function, believed, proposal)
        if not (new := [claim for claim in proposal.claims if seen.breaking(claim.id, "old")]):
            raise Unusable("the code already does what the rules say, or they never apply")
        solved = self._check(function, seen, [*new, *(_yielding(claim, new) for claim in believed)])
        if solved.conflict:
            raise Unusable(f"the rules conflict: {solved.conflict}")
        replaced = dict(filter(None, (self._mark_old(seen, claim, new, claim.id in solved.dead) for claim in believed)))
        for claim in new:
            mark = "CHANGE" if claim.id in replaced else "NEW"
            self._add(function, claim, mark, seen.breaking(claim.id, "old"), "", replaced.get(claim.id, ""))
        self._add_examples(function, seen.outside([*new, *believed]), "old")
        if proposal.header:
            self._note_signature(function, proposal.header)
        return Question(function=function, rules=new, header=proposal.header)

    def _note_signature(self, function: Function, header: str) -> None:
        """A PRESERVE test must pass on the old code, so it cannot give a new parameter."""
        added = set(propose_rules.added_parameters(header, self._node(function, {})))
        for case in self.cases:
            if case.rule.mark == "PRESERVE":
                case.trials = [trial for trial in case.trials if added.isdisjoint(trial.arguments)]
        self.checks.append(f"The signature becomes `{header}`.")

    def _mark_old(self, seen: Probe, claim: Claim, new: list[Claim], dead: bool) -> tuple[str, str] | None:
        """If one new rule takes its place exactly, that rule's label and this one's text."""
        trials = seen.under(claim.id)
        labels = {label for trial in trials for label in trial.rules}
        over = [each.id for each in new if each.id in labels]
        left = [trial for trial in trials if not set(over) & set(trial.rules)]
        if left and not dead:
            self._add(seen.function, claim, "PRESERVE", left, "old", unless=over)
        elif list(map(seen.under, over)) == [trials]:
            return over[0], claim.text
        else:
            self._add(seen.function, claim, "REMOVE", [], "")
        return None

    def _add_examples(self, function: Function, trials: Sequence[Trial], version: str) -> None:
        """Where no rule could be read off the code, calls with distinct results stand in."""
        groups: dict[Mark, dict[str, Trial]] = {"CHANGE": {}, "PRESERVE": {}}
        for trial in clearest(each for each in trials if each.steady):
            mark = "CHANGE" if trial.differs("old", version) else "PRESERVE"
            groups[mark].setdefault(trial.outcomes[version].key, trial)
        for mark, distinct in groups.items():
            for trial in list(distinct.values())[:_EXAMPLES]:
                text, was = (
                    without_addresses(f"EXAMPLE {trial.call} {trial.outcomes[each].shown}") for each in (version, "old")
                )
                label = f"E{len(self.cases) + 1}"
                rule = MarkedRule(
                    id=label, function=function.name, mark=mark, text=text, was="" if was == text else was
                )
                self.cases.append(Case(rule, function, None, [trial], version))

    def _add(
        self,
        function: Function,
        claim: Claim,
        mark: Mark,
        trials: list[Trial],
        version: str,
        was: str = "",
        unless: Sequence[str] = (),
    ) -> None:
        text = f"{claim.text} UNLESS {', '.join(unless)}" if unless else claim.text
        rule = MarkedRule(
            id=claim.id, function=function.name, mark=mark, text=text, was="" if was == claim.text else was
        )
        self.cases.append(Case(rule, function, claim, clearest(each for each in trials if each.steady), version))

    def _check(self, function: Function, seen: Probe, claims: Sequence[Claim]) -> Solved:
        from_tests = sum(trial.origin == "test" for trial in seen.trials)
        solved = solve(self._node(function, {}), seen, claims)
        self.checks += [
            f"The rules of {function.name} were tried on its code with {count(len(seen.trials), 'input')}: "
            f"{from_tests:,} from the tests, and {seen.paths:,} from CrossHair's paths.",
            solved.account,
        ]
        return solved

    def _candidates(self, function: Function, changes: Changes, first: int) -> list[Claim]:
        if self._lifts and (lifted := lifted_claims(self.work, function, changes, first)):
            return lifted
        constants = {}
        for path in (self.target.path, function.path):
            constants |= self.work.outline(path, changes).constants()
        return candidates(self._node(function, changes), constants, first)

    @property
    def _lifts(self) -> bool:
        """A run that had its rules approved without the lifter goes on with those."""
        session = self.work.session
        return session.remember(
            "rules are lifted", [], lambda: not any(map(_approves_rules, session.journal.entries("decision")))
        )

    def _node(self, function: Function, changes: Changes) -> Definition:
        return self.work.outline(function.path, changes).definition(function.name)

    def _probe(self, question: Question, versions: dict[str, Changes]) -> Probe:
        return run_probes(self.work, f"rules of {question.function.name}", versions, [question], self.suite)[0]


def editable(work: Workspace, path: str, name: str) -> list[tuple[str, str]]:
    """A function, after the constants of its file that it reads."""
    outline = work.outline(path)
    read = names_in(outline.function(name) or ast.Pass())
    return [(path, each) for each in (*filter(read.__contains__, outline.constants()), name)]


def _approves_rules(decision: Entry) -> bool:
    return decision.value["of"] == "rules"


def _keeping_errors(claim: Claim, believed: Sequence[Claim], seen: Probe) -> Claim:
    """A new result does not take an error's place in passing: only a rule that is about nothing else does."""
    errors = {each.id: each for each in believed if each.raises}
    met = [errors.keys() & trial.rules for trial in seen.under(claim.id)]
    if claim.raises or all(met) or not any(met):
        return claim
    return propose_rules.sparing(claim, [errors[label] for label in sorted(set().union(*met))])


def _yielding(claim: Claim, to: Sequence[Claim]) -> Claim:
    return replace(claim, when=" and ".join([f"({claim.when})", *(f"not ({each.when})" for each in to)]))
