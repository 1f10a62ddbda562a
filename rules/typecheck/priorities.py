"""Checks how the rules of one operation rank: UNLESS names a rule that can win, and there is one OTHERWISE."""

from collections.abc import Collection, Mapping

from .. import limits
from ..diagnostics import Mistake, Mistakes, did_you_mean
from ..syntax.statements import OperationSyntax, RuleSyntax
from .ordering import dependency_order


def check_priorities(operation: OperationSyntax, mistakes: Mistakes) -> None:
    name = operation.name.text
    rules = {each.rule.label: each for each in operation.rules}
    _check_fallbacks(operation, mistakes)
    for each in operation.rules:
        with mistakes.within(name, each.rule.label):
            _check_unless(each, rules, [row.label.text for row in operation.rows])
    with mistakes.collect():
        uses = {label: each.rule.unless for label, each in rules.items()}
        help = "Decide which rule wins, and remove its UNLESS."
        dependency_order(uses, lambda label: rules[label].label, help, limits.PRIORITIES)


def _check_fallbacks(operation: OperationSyntax, mistakes: Mistakes) -> None:
    name = operation.name.text
    labels = [row.label for row in operation.rows if row.is_default]
    labels += [each.label for each in operation.rules if each.rule.kind == "otherwise"]
    for extra in labels[1:]:
        with mistakes.within(name, labels[0].text, extra.text):
            message = f"`{name}` already has an OTHERWISE, {labels[0].text}."
            raise Mistake(extra, message, "Give one of them a condition, or join them with `and`.")


def _check_unless(syntax: RuleSyntax, rules: Mapping[str, RuleSyntax], rows: Collection[str]) -> None:
    if syntax.unless and syntax.rule.raises:
        message = "An error rule cannot yield: errors come first, in the order written."
        raise Mistake(syntax.unless[0], message, "Add the exception to its condition, with `and not (...)`.")
    for label in syntax.unless:
        if label.text in rows:
            message = f"{label.text} is a row of a table, and only its hit policy ranks the rows."
            raise Mistake(label, message, "Make this rule a row too, or OTHERWISE.")
        if label.text not in rules:
            help = did_you_mean(label.text, rules, f"Its labels are {', '.join(list(rules)[:20])}.")
            raise Mistake(label, f"This operation has no rule `{label.text}`.", help)
        if (kind := rules[label.text].rule.kind) != "if":
            message = f"{label.text} is an {kind.upper()} rule, and has no condition to yield to."
            raise Mistake(label, message, "UNLESS names IF rules.")
