"""OpenTelemetry spans. Their attributes are counts, positions and times: never text, ids or queries."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from opentelemetry import context, trace
from opentelemetry.trace.propagation.tracecontext import TraceContextTextMapPropagator
from opentelemetry.util.types import AttributeValue

from freshline_core.config import Config

tracer = trace.get_tracer("freshline")
_W3C = TraceContextTextMapPropagator()


def export_spans(config: Config) -> None:
    """Once for each process. Unless an endpoint is configured, spans cost next to nothing and go nowhere."""
    if not config.monitoring.otlp_endpoint or not isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        return
    from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
    from opentelemetry.sdk.resources import Resource
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import BatchSpanProcessor

    provider = TracerProvider(resource=Resource.create({"service.name": "freshline"}))
    exporter = OTLPSpanExporter(config.monitoring.otlp_endpoint.removesuffix("/v1/traces").rstrip("/") + "/v1/traces")
    provider.add_span_processor(BatchSpanProcessor(exporter, schedule_delay_millis=1_000))
    trace.set_tracer_provider(provider)


@contextmanager
def span(name: str, **attributes: AttributeValue) -> Iterator[trace.Span]:
    """An error marks the span by its kind alone, since a library's message may quote a document."""
    with tracer.start_as_current_span(
        name, attributes=attributes, record_exception=False, set_status_on_exception=False
    ) as current:
        try:
            yield current
        except Exception as error:
            current.set_status(trace.StatusCode.ERROR, type(error).__name__)
            raise


def carrier() -> dict[str, str] | None:
    """The span that is open or being continued, for another thread or process to go on from. `None` if untraced."""
    if not trace.get_current_span().get_span_context().trace_flags.sampled:
        return None
    headers: dict[str, str] = {}
    _W3C.inject(headers)
    return headers


@contextmanager
def continuing(headers: Mapping[str, str] | None) -> Iterator[None]:
    """Spans inside are children of that of a `carrier`, or of a caller's `traceparent` header."""
    outer = context.attach(_W3C.extract(headers)) if headers and "traceparent" in headers else None
    try:
        yield
    finally:
        if outer:
            context.detach(outer)


def link(current: trace.Span, headers: Mapping[str, str]) -> None:
    """For work that several traces share, and only one can hold."""
    current.add_link(trace.get_current_span(_W3C.extract(headers)).get_span_context())
