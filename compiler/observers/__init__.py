"""Outside systems that are told how a run goes, if the user named one. None of them can fail the run."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from ...core.errors import UsageError
from ...core.events import Event, Listener, Notice
from ...core.extras import require_extra
from ...core.settings import Settings
from ..report.model import RunReport

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


@contextmanager
def observe(settings: Settings, report: Callable[[], RunReport], listener: Listener) -> Iterator[Listener]:
    """A listener that tells `listener` and the observers. They get the status that `report` gives on leaving."""
    listeners = [listener]

    def tell_all(event: Event) -> None:
        for each in listeners:
            each(event)

    with ExitStack() as stack:
        if settings.nats_url:
            require_extra("nats", "nats", "--nats-url")
            from .nats import publishing

            listeners.append(stack.enter_context(publishing(settings.nats_url, report, listener)))
        if _wants_spans(listener):
            from .spans import tracing

            listeners.append(stack.enter_context(tracing(report)))
        yield tell_all


def _wants_spans(listener: Listener) -> bool:
    """The variables may be meant for other programs, so a missing extra is only mentioned."""
    if not any(map(os.environ.get, _ENDPOINTS)):
        return False
    try:
        require_extra("otel", "opentelemetry.exporter.otlp.proto.http", "Exporting spans")
    except UsageError as error:
        listener(Notice(f"{error.message} {error.help}"))
        return False
    return True
