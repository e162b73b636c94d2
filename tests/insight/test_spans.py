"""Spans, as a collector receives them over OTLP."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest


@pytest.fixture
def spans(monkeypatch):
    received = []

    class Collector(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            for resource in ExportTraceServiceRequest.FromString(body).resource_spans:
                received.extend(span for scope in resource.scope_spans for span in scope.spans)
            self.send_response(200)
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Collector) as server:
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{server.server_port}")
        yield received
        server.shutdown()


def attributes(span):
    return {each.key: each.value.ListFields()[0][1] for each in span.attributes}


@pytest.mark.slow
def test_each_call_is_one_span_even_across_a_stop(cli, play, spans):
    name = cli.fix("--approve-plan", issue="Private words.").json["id"]
    metrics = cli("approve", name, "--json").json["metrics"]

    by_id = {span.span_id: span for span in spans}
    roots = [attributes(span) for span in spans if not span.parent_span_id]
    assert [root["mergewright.run.state"] for root in roots] == ["escalated", "done"]
    tool = next(span for span in spans if span.name == "execute_tool bash")
    worker = by_id[tool.parent_span_id]
    assert worker.name == "invoke_agent worker"
    assert by_id[worker.parent_span_id].name == "invoke_workflow fix"
    assert worker.start_time_unix_nano <= tool.start_time_unix_nano < tool.end_time_unix_nano
    chats = [attributes(span) for span in spans if span.name.startswith("chat claude-")]
    assert len(chats) == len(play.calls())
    assert sum(chat["gen_ai.usage.output_tokens"] for chat in chats) == metrics["output_tokens"]
    assert sum(chat["mergewright.cost"] for chat in chats) == pytest.approx(
        metrics["cost"], abs=1e-6
    )
    assert {chat["gen_ai.provider.name"] for chat in chats} == {"anthropic"}
    assert not any(words in str(spans) for words in ("Private words", "calc.py"))
