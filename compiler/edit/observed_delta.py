"""Stages 3, 4 and 6 for code without rules of its own."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, field

from ...core.errors import BlockedError
from ...core.text import count
from ..coder.extract import Unusable
from . import proposing, stages
from .bench import Claim, Function, Probe, Question, Suite, Trial
from .delta import Delta
from .observing import candidates
from .outline import Definition, Outline, names_in
from .report import Mark, MarkedRule
from .rule_tests import Case, test_file
from .solving import solve
from .target import Target
from .workspace import Changes, Workspace

_EXAMPLES = 4
_PROPOSALS = 4


@dataclass
class Observed:
    work: Workspace
    target: Target
    subjects: Sequence[Function]
    suite: Suite
    cases: list[Case] = field(default_factory=list)

    def delta(self, requests: Sequence[str]) -> Delta:
        self.cases, self.work.report.delta_checks = [], []
        draft = self.target.draft if len(requests) == 1 or not self.subjects else {}
        if draft:
            parts, questions = (
                [(self.target.path, self.target.symbol.name)],
                list(map(self._value_changed, self.subjects)),
            )
            self._require_effect()
        else:
            function = self.subjects[0]
            parts, questions = editable(self.work, function.path, function.name), [self._proposed(function, requests)]
        derived = test_file(self.work, self.target, self.cases)
        self.work.report.delta = [case.rule for case in self.cases]
        shown = [(trial, trial.outcomes) for case in self.cases for trial in case.trials[:1] if draft]
        return Delta(parts, questions, derived, [f"{trial.call} {each['draft'].shown}" for trial, each in shown], draft)

    def _value_changed(self, function: Function) -> Question:
        """The rules are read off the old code and off the draft, and what differs between them is the delta."""
        first = len(self.cases) + 1
        old, new = (self._candidates(function, changes, first) for changes in ({}, self.target.draft))
        earlier = {claim.id: claim for claim in old}
        tried = [*new, *(claim.model_copy(update={"id": f"old {claim.id}"}) for claim in old)]
        seen = self._probe(Question(function=function, rules=tried), {"draft": self.target.draft})
        believed = [claim for claim in new if _holds(seen, claim.id, "draft")]
        for claim in believed:
            trials = [trial for trial in seen.trials if claim.id in trial.rules]
            changed = [trial for trial in trials if trial.differs("old", "draft")]
            was = earlier[claim.id].text if _holds(seen, f"old {claim.id}", "old") else ""
            self._add(function, claim, "CHANGE" if changed else "PRESERVE", changed or trials, "draft", was)
        self._examples(seen, believed, "draft")
        self._check(function, seen, believed)
        return Question(function=function)

    def _require_effect(self) -> None:
        if any(case.rule.mark == "CHANGE" for case in self.cases):
            return
        if not stages.newly_failed(self.suite, stages.tested(self.work, "tests on the new value", self.target.draft)):
            raise BlockedError(
                f"No test and no input was found on which the new value in `{self.target.symbol}` shows.",
                "Nothing was changed. Add a test that reaches it, or annotate the parameters of the code that uses it.",
            )
        old, new = (Outline(self.work.text(self.target.path, each)).source.lines for each in ({}, self.target.draft))
        was, text = next(pair for pair in zip(old, new, strict=True) if pair[0] != pair[1])
        name = self.target.symbol.name
        rule = MarkedRule(
            id=f"R{len(self.cases) + 1}", function=name, mark="CHANGE", text=text.strip(), was=was.strip()
        )
        self.cases.append(Case(rule))

    def _proposed(self, function: Function, requests: Sequence[str]) -> Question:
        observed = self._candidates(function, {}, 1)
        seen = self._probe(Question(function=function, rules=observed), {})
        if not any(trial.steady for trial in seen.trials):
            raise BlockedError(
                f"`{function}` cannot be observed: {stages.evidence(seen).detail}.",
                "Nothing was changed. Add a test that calls it with plain data, or annotate its parameters.",
            )
        believed = [claim for claim in observed if _holds(seen, claim.id, "old")]
        faults: list[str] = []
        while len(faults) < _PROPOSALS:
            try:
                return self._marked(function, believed, self._proposal(function, believed, requests, faults))
            except Unusable as error:
                self.cases, self.work.report.delta_checks = [], []
                faults += [str(error)] * (_PROPOSALS if proposing.has_rules(requests[-1]) else 1)
        raise BlockedError(
            f"The change could not be put as rules: {faults[-1]}.",
            'Nothing was changed. Use a stronger model, or write the rule: --edit "in NAME: IF … THEN result == …".',
        )

    def _proposal(
        self, function: Function, believed: list[Claim], requests: Sequence[str], faults: list[str]
    ) -> proposing.Proposal:
        outline, node = Outline(self.work.text(function.path)), self._node(function, {})
        code = "\n".join(
            outline.text(outline.parts[name][-1]) for _, name in editable(self.work, function.path, function.name)
        )
        written = proposing.has_rules(requests[-1])
        text = (
            requests[-1]
            if written
            else self.work.session.ask_model(proposing.request_for(code, node, requests, faults)).text
        )
        names = list(
            self.work.survey.index.scopes[self.target.symbol._replace(module=function.module, name="")][0].names
        )
        proposal = proposing.read(text, node, names, outline.constants(), [claim for claim in believed if claim.raises])
        if not written:
            proposing.require_grounded(proposal, " ".join(requests), code)
        return proposal

    def _marked(self, function: Function, believed: list[Claim], proposal: proposing.Proposal) -> Question:
        """A new rule wins wherever it applies. An old one that it leaves no input to is changed, or removed."""
        seen = self._probe(Question(function=function, rules=[*believed, *proposal.claims], header=proposal.header), {})
        new = [
            claim for claim in proposal.claims if any(claim.id in each.outcomes["old"].broken for each in seen.trials)
        ]
        if not new:
            raise Unusable("the code already does what the rules say, or they never apply")
        elsewhere = " and ".join(f"not ({claim.when})" for claim in new)
        narrowed = [claim.model_copy(update={"when": f"({claim.when}) and {elsewhere}"}) for claim in believed]
        dead = self._check(function, seen, [*new, *narrowed])
        free = [trial for trial in seen.trials if not {claim.id for claim in new} & set(trial.rules)]
        replaced = self._kept(function, seen, believed, new, free, dead)
        for claim in new:
            trials = [trial for trial in seen.trials if claim.id in trial.outcomes["old"].broken]
            self._add(
                function, claim, "CHANGE" if claim.id in replaced else "NEW", trials, "", replaced.get(claim.id, "")
            )
        self._examples(seen.model_copy(update={"trials": free}), believed, "old")
        if proposal.header:
            self.work.report.delta_checks.append(
                f"The signature becomes `{proposal.header}`; every existing call still fits."
            )
        return Question(function=function, rules=new, header=proposal.header)

    def _kept(
        self,
        function: Function,
        seen: Probe,
        believed: list[Claim],
        new: list[Claim],
        free: list[Trial],
        dead: set[str],
    ) -> dict[str, str]:
        """Marks the old rules. Returns the text of those that one new rule replaces, by its label."""
        replaced: dict[str, str] = {}
        for claim in believed:
            inputs = _inputs(seen, claim)
            over = [each for each in new if inputs & _inputs(seen, each)]
            if (trials := [trial for trial in free if claim.id in trial.rules]) and claim.id not in dead:
                self._add(function, claim, "PRESERVE", trials, "old")
                self.cases[-1].rule.text += f" UNLESS {', '.join(each.id for each in over)}" if over else ""
            elif len(over) == 1 and inputs == _inputs(seen, over[0]):
                replaced[over[0].id] = claim.text
            else:
                self._add(function, claim, "REMOVE", [], "")
        return replaced

    def _examples(self, seen: Probe, believed: Sequence[Claim], version: str) -> None:
        """Where no rule could be read off the code, its tests' calls and one input for each path stand in."""
        rest = [each for each in seen.trials if each.steady and not {claim.id for claim in believed} & set(each.rules)]
        rest = list({trial.outcomes[version].key: trial for trial in stages.clearest(rest)[::-1]}.values())
        for mark in ("CHANGE", "PRESERVE"):
            chosen = [
                trial for trial in stages.clearest(rest[::-1]) if trial.differs("old", version) == (mark == "CHANGE")
            ]
            for trial in chosen[:_EXAMPLES]:
                texts = [f"EXAMPLE {trial.call} {trial.outcomes[each].shown}" for each in (version, "old")]
                rule = MarkedRule(id=f"E{len(self.cases) + 1}", function=seen.function.name, mark=mark, text=texts[0])
                rule.was = texts[1] if mark == "CHANGE" else ""
                self.cases.append(Case(rule, seen.function, None, [trial], version))

    def _add(
        self, function: Function, claim: Claim, mark: Mark, trials: list[Trial], version: str, was: str = ""
    ) -> None:
        rule = MarkedRule(
            id=claim.id, function=function.name, mark=mark, text=claim.text, was=was * (was != claim.text)
        )
        self.cases.append(Case(rule, function, claim, stages.clearest(each for each in trials if each.steady), version))

    def _check(self, function: Function, seen: Probe, claims: Sequence[Claim]) -> set[str]:
        """The rules that can never apply."""
        from_tests = sum(trial.origin == "test" for trial in seen.trials)
        self.work.report.delta_checks.append(
            f"The rules of {function.name} were tried on its code with {count(len(seen.trials), 'input')}: "
            f"{from_tests:,} from the tests, and {seen.paths:,} from CrossHair's paths."
        )
        if not claims:
            return set()
        solved = solve(self._node(function, {}), seen, claims)
        if solved.conflicts:
            raise Unusable(f"the rules conflict: {solved.conflicts[0]}")
        self.work.report.delta_checks.append(solved.account)
        return solved.dead

    def _candidates(self, function: Function, changes: Changes, first: int) -> list[Claim]:
        constants = {}
        for path in (self.target.path, function.path):
            constants |= Outline(self.work.text(path, changes)).constants()
        return candidates(self._node(function, changes), constants, first)

    def _node(self, function: Function, changes: Changes) -> Definition:
        return Outline(self.work.text(function.path, changes)).definition(function.name)

    def _probe(self, question: Question, versions: dict[str, Changes]) -> Probe:
        return stages.probed(self.work, f"rules of {question.function.name}", versions, [question], self.suite)[0]


def editable(work: Workspace, path: str, name: str) -> list[tuple[str, str]]:
    """A function, after the constants of its file that it reads."""
    outline = Outline(work.text(path))
    read = names_in(outline.function(name) or ast.Pass())
    return [(path, each) for each in (*filter(read.__contains__, outline.constants()), name)]


def _holds(seen: Probe, label: str, version: str) -> bool:
    trials = [trial for trial in seen.trials if label in trial.rules]
    return bool(trials) and not any(label in trial.outcomes[version].broken for trial in trials)


def _inputs(seen: Probe, claim: Claim) -> set[int]:
    return {at for at, trial in enumerate(seen.trials) if claim.id in trial.rules}
