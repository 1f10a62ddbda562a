"""What replies cost, and when a run has had enough of them."""

import sys
from collections.abc import Sequence

from ..core.errors import BlockedError, UsageError
from ..core.model_settings import ModelSettings
from .protocol import CLIENT, Reply


def list_price(provider_id: str, model: str, prompt_tokens: int, output_tokens: int) -> float | None:
    """A call's price in US dollars, from the table that `genai-prices` ships. None if the model is not in it."""
    from genai_prices import Usage, calc_price

    usage = Usage(input_tokens=prompt_tokens, output_tokens=output_tokens)
    try:
        return float(calc_price(usage, model, provider_id=provider_id).total_price)
    except LookupError:
        return None


def total_cost(replies: Sequence[Reply]) -> float | None:
    """The cost in US dollars, or None if any reply's price is unknown."""
    costs = [reply.cost for reply in replies if not reply.declined]
    return None if None in costs else sum(filter(None, costs), 0.0)


def require_budget(settings: ModelSettings, replies: Sequence[Reply]) -> None:
    """Raises unless another call may start after `replies`. A budget that cannot be counted is an error."""
    calls = [reply for reply in replies if not reply.declined]
    metered = [reply for reply in calls if reply.model != CLIENT]
    tokens = [reply.prompt_tokens + reply.output_tokens for reply in metered]
    for name, limit, used, unit in (
        ("max_calls", settings.max_calls, len(calls), "model calls"),
        ("max_tokens", settings.max_tokens, sum(tokens) if all(tokens) else None, "tokens"),
        ("max_cost", settings.max_cost, total_cost(metered), "US dollars"),
    ):
        if limit is not None:
            _require(name, limit, used, unit)


def calls_at_once(settings: ModelSettings, replies: Sequence[Reply]) -> int:
    """How many calls may start together after `replies`. Tokens and cost are known only when a call has ended."""
    if settings.max_tokens is not None or settings.max_cost is not None:
        return 1
    used = sum(not reply.declined for reply in replies)
    return sys.maxsize if settings.max_calls is None else settings.max_calls - used


def _require(name: str, limit: float, used: float | None, unit: str) -> None:
    variable = f"FORGE_{name.upper()}"
    if used is None:
        raise UsageError(
            f"`{name}` cannot be kept: this model's use in {unit} is not known.", f"Use max_calls in place of {name}."
        )
    if used >= limit:
        raise BlockedError(
            f"The run has used {used:,g} {unit}, and its budget is {limit:,g}.",
            f"Nothing is lost. Raise {variable}, then run `forge continue` with the run's name.",
        )
