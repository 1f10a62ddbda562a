"""A pass over a run as one OpenTelemetry trace. The standard OTEL_* variables say where it goes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, StatusCode, set_span_in_context

from ...core.events import Event, Finished, Listener, Started
from ...core.secrets import redacted
from ..report.model import RunReport

_SECONDS = 3
_FAULTS = ("failed", "error", "blocked", "stopped")


@contextmanager
def tracing(report: Callable[[], RunReport]) -> Iterator[Listener]:
    provider = TracerProvider(resource=Resource.create({"service.name": "forge"}))
    provider.add_span_processor(BatchSpanProcessor(OTLPSpanExporter(timeout=_SECONDS)))
    tracer = provider.get_tracer("forge")
    root = tracer.start_span("run", attributes={"forge.run": report().run})
    running: dict[tuple[str, str], Span] = {}

    def listener(event: Event) -> None:
        match event:
            case Started(kind, name):
                stages = [span for (its_kind, _), span in list(running.items()) if its_kind == "stage"]
                running[kind, name] = tracer.start_span(f"{kind} {name}", set_span_in_context([root, *stages][-1]))
            case Finished(kind, name, status) if span := running.pop((kind, name), None):
                _end(span, status, event.summary)

    try:
        yield listener
    finally:
        ended = report()
        _end(root, ended.status, ended.message)
        provider.shutdown()


def _end(span: Span, status: str, summary: str) -> None:
    span.set_attributes({"forge.status": status, "forge.summary": redacted(summary)})
    if status in _FAULTS:
        span.set_status(StatusCode.ERROR)
    span.end()
