"""Whether a request is about a service's rules, and the rules that it asks for."""

import re
from dataclasses import dataclass, field, replace

from ....core.errors import BlockedError
from ....project.index.names import Symbol
from ....rules.format import format_rules
from ....rules.model import Module
from ...stages.check_rules import check_rules
from ...stages.own_rules import OwnRules
from ...stages.request import name_clashes
from ...stages.request.matching import ValueChange, pick
from ...stages.request.parse import Refactoring, choose, read_refactoring, which_symbol
from ...stages.request.target import named_functions
from ...workspace import Workspace
from .upgrade import is_outdated

_UPGRADE = re.compile(r"\s*upgrade( (it|the service))?\W*", re.IGNORECASE)


@dataclass(frozen=True)
class ServiceRequest:
    own: OwnRules
    text: str
    """The rules that are asked for."""
    renamed: dict[str, str] = field(default_factory=dict)


def redraft(request: ServiceRequest, feedback: str) -> ServiceRequest:
    from ...interview import revise

    text, session = request.text, request.own.work.session
    return replace(
        request, text=session.stage("redraft", [text, feedback], lambda _: revise(text, "", feedback, session))
    )


def read_request(work: Workspace) -> ServiceRequest | None:
    """None for a request that concerns no service, or only code that was written by hand beside one."""
    refactoring = read_refactoring(work.session.job.intent)
    services = [own for own in OwnRules.all(work) if own.old.is_service]
    if not services:
        return None
    if (text := work.session.job.rules) is not None:
        return _given(work, services, text, refactoring)
    if _UPGRADE.fullmatch(work.session.job.intent):
        return _upgrade(work, services)
    if refactoring:
        return _renamed(work, refactoring) if refactoring.kind == "rename" else None
    if _names_other_code(work):
        return None
    return _described(work, services[choose(work, "Which service should change?", [own.path for own in services])])


def _upgrade(work: Workspace, services: list[OwnRules]) -> ServiceRequest:
    own = next((each for each in services if is_outdated(work, each.old)), None)
    if own is None:
        raise BlockedError("The service has this Forge's support code already.", "Nothing was changed.")
    return ServiceRequest(own, own.text)


def _names_other_code(work: Workspace) -> bool:
    named = named_functions(work, work.session.job.intent)
    owners = filter(None, (OwnRules.declaring(work, symbol) for symbol in named))
    return bool(named) and not any(own.old.is_service for own in owners)


def _given(
    work: Workspace, services: list[OwnRules], text: str, refactoring: Refactoring | None
) -> ServiceRequest | None:
    """The rules that an outdated service has already ask for its upgrade."""
    outdated = [each for each in services if is_outdated(work, each.old)]
    if outdated and (same := _saying(work, outdated, text)):
        return _upgrade(work, same)
    own, new = OwnRules.replaced_by(work, text)
    renamed = {refactoring.symbol.replace(":", ".").rpartition(".")[2]: refactoring.to} if refactoring else {}
    return ServiceRequest(own, text, renamed) if own.old.is_service or new.is_service else None


def _saying(work: Workspace, services: list[OwnRules], text: str) -> list[OwnRules]:
    checked = check_rules(work.session, text)
    return [each for each in services if format_rules(each.text) == checked.rules_text]


def _renamed(work: Workspace, refactoring: Refactoring) -> ServiceRequest | None:
    symbol = which_symbol(work, refactoring.symbol)
    own = OwnRules.declaring(work, symbol)
    if not (own and own.old.is_service):
        return None
    name = name_clashes.new_name(work, symbol, refactoring.to)
    _require_unshared(own.old, symbol)
    return ServiceRequest(own, own.with_name(symbol, name), {symbol.last: name})


def _require_unshared(module: Module, symbol: Symbol) -> None:
    """Rules are renamed word by word, which would take a namesake along."""
    members = {record.name: record.fields for record in module.records}
    owner = symbol.name.partition(".")[0]
    if owner not in (each.name for each in module.operations):  # A parameter is renamed only within its operation.
        members |= {each.name: each.parameters for each in module.operations}
    if others := [
        name for name, fields in members.items() if name != owner and symbol.last in (f.name for f in fields)
    ]:
        raise BlockedError(
            f"The rules use the name `{symbol.last}` for {others[0]} too, and Forge cannot tell the uses apart.",
            "Rename it in a copy of the rules, and repeat this request with --rules COPY. The data is kept.",
        )


def _described(work: Workspace, own: OwnRules) -> ServiceRequest:
    request = work.session.job.intent
    if (value := ValueChange.read(request)) and (spots := list(own.spots(value))):
        return ServiceRequest(own, own.with_value(value, pick(work, value, spots), request))
    return redraft(ServiceRequest(own, own.text), request)
