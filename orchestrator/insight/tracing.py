"""This module sends runs' spans to an OpenTelemetry collector, if `OTEL_*` variables name one."""

import logging
import os

from orchestrator.dispatch.services import Services

_ENDPOINTS = ("OTEL_EXPORTER_OTLP_ENDPOINT", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT")


def trace_runs(services: Services) -> None:
    """A collector that cannot be used never stops a run: the variables may be meant for others."""
    if not wants_spans():
        return
    log = logging.getLogger(__name__)
    if "grpc" in (
        _variable("EXPORTER_OTLP_TRACES_PROTOCOL") or _variable("EXPORTER_OTLP_PROTOCOL")
    ):
        log.warning("No spans are sent over gRPC. Set OTEL_EXPORTER_OTLP_PROTOCOL=http/protobuf.")
        return
    try:
        from orchestrator.insight.spans import SpanSender
    except ImportError:
        log.warning("No spans are sent. Install Mergewright with its extra: mergewright[otel].")
        return
    sender = SpanSender(services.store, services.settings)
    services.listeners.append(sender.hear)
    services.closing.push_async_callback(sender.close)


def wants_spans() -> bool:
    if _variable("SDK_DISABLED") == "true":
        return False
    if exporters := _variable("TRACES_EXPORTER"):
        return "otlp" in exporters
    return any(map(os.environ.get, _ENDPOINTS))


def _variable(name: str) -> str:
    return os.environ.get(f"OTEL_{name}", "").strip().lower()
