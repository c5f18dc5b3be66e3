"""OpenTelemetry spans. Their attributes are counts, positions and times: never text, ids or queries."""

from collections.abc import Iterator
from contextlib import contextmanager

from opentelemetry import trace
from opentelemetry.util.types import AttributeValue

from freshline.config import Config

tracer = trace.get_tracer("freshline")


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
