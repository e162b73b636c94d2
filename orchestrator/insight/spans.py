"""Recorded steps become OpenTelemetry GenAI spans here, with no prompt, reply or output.

Spans are made from the record when a run stops, so they include what a crashed process did, and a
replayed step is not counted twice.
"""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from opentelemetry.context import Context
from opentelemetry.exporter.otlp.proto.http.trace_exporter import OTLPSpanExporter
from opentelemetry.sdk.resources import OTELResourceDetector, Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode, set_span_in_context

from orchestrator.config.settings import Settings
from orchestrator.insight.transcript import Step, Transcript, read_transcript
from orchestrator.records.events import EventKind, RunEvent
from orchestrator.records.run import Run, State
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.store import Store

_PROVIDERS = {"bedrock": "aws.bedrock", "vertex": "gcp.vertex_ai"}


class SpanSender:
    def __init__(self, store: Store, settings: Settings) -> None:
        self._store = store
        self._redactor = Redactor(settings)
        self._models = settings.models
        named = Resource.create({"service.name": "mergewright"})
        self._provider = TracerProvider(resource=named.merge(OTELResourceDetector().detect()))
        # A run's spans all come at once, and a full queue drops them.
        batches = BatchSpanProcessor(OTLPSpanExporter(), max_queue_size=100_000)
        self._provider.add_span_processor(batches)
        self._tracer = self._provider.get_tracer("mergewright")
        # The loop's own threads are the engine's, and are shut down with it.
        self._thread = ThreadPoolExecutor(1)
        self._sending: set[asyncio.Task[None]] = set()

    def hear(self, run: Run, event: RunEvent) -> None:
        if event.kind == EventKind.STOPPED:
            task = asyncio.create_task(self._send(run.model_copy(deep=True), event.at))
            self._sending.add(task)
            task.add_done_callback(self._sending.discard)

    async def close(self) -> None:
        await asyncio.gather(*self._sending, return_exceptions=True)
        await asyncio.wrap_future(self._thread.submit(self._provider.shutdown))
        self._thread.shutdown()

    async def _send(self, run: Run, ended: float) -> None:
        """One trace for what the run did since it last stopped."""
        try:
            events = [each for each in await self._store.runs.events(run.id) if each.at <= ended]
            stops = [at for at, each in enumerate(events[:-1]) if each.kind == EventKind.STOPPED]
            started = events[stops[-1] + 1].at if stops else run.created
            await asyncio.wrap_future(self._thread.submit(self._trace, run, started, ended))
        except Exception as error:
            logging.getLogger(__name__).warning("No spans were sent for %s: %r", run.id, error)

    def _trace(self, run: Run, started: float, ended: float) -> None:
        attributes = {
            "gen_ai.workflow.name": "fix",
            "mergewright.run.id": run.id,
            "mergewright.run.state": run.state.value,
            "mergewright.repository": self._redactor.text(run.request.target.repo),
        }
        root = self._start(None, "invoke_workflow", "fix", started, attributes)
        for conversation in read_transcript(self._store.database, run.id, self._redactor):
            steps = [step for step in conversation.steps if started <= step.ended <= ended]
            if steps and conversation.hop is not None:
                self._agent(root, conversation, steps)
        failure = run.stop.reason.value if run.stop and run.state == State.FAILED else ""
        _end(root, ended, failure)

    def _agent(self, parent: Span, conversation: Transcript, steps: list[Step]) -> None:
        provider = self._models.provider_of(conversation.model)
        shared = {
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.conversation.id": conversation.key,
        }
        if conversation.model:
            shared["gen_ai.request.model"] = conversation.model
        attributes = shared | {
            "gen_ai.agent.name": conversation.role,
            "mergewright.contract": conversation.contract,
            "mergewright.hop": conversation.hop,
        }
        agent = self._start(parent, "invoke_agent", conversation.role, steps[0].started, attributes)
        for step in steps:
            if step.kind == "model":
                operation, subject, more = "chat", conversation.model, shared | _usage(step)
            elif step.kind == "tool":
                more = {"gen_ai.tool.name": step.name, "gen_ai.tool.call.id": step.call_id}
                operation, subject = "execute_tool", step.name
            else:
                continue
            span = self._start(agent, operation, subject, step.started, more)
            _end(span, step.ended, step.problem)
        _end(agent, steps[-1].ended, "")

    def _start(
        self, parent: Span | None, operation: str, subject: str, at: float, more: dict[str, Any]
    ) -> Span:
        return self._tracer.start_span(
            f"{operation} {subject}".strip(),
            set_span_in_context(parent) if parent else Context(),
            SpanKind.CLIENT if operation == "chat" else SpanKind.INTERNAL,
            {"gen_ai.operation.name": operation, **more},
            start_time=int(at * 1e9),
        )


def _end(span: Span, at: float, problem: str) -> None:
    if problem:
        span.set_attribute("error.type", problem)
        span.set_status(StatusCode.ERROR)
    span.end(int(at * 1e9))


def _usage(step: Step) -> dict[str, Any]:
    if (charge := step.charge) is None:
        return {}
    return {
        "gen_ai.response.model": charge.model,
        "gen_ai.response.finish_reasons": [step.stop_reason] if step.stop_reason else [],
        # The conventions count cached tokens as input. The API does not.
        "gen_ai.usage.input_tokens": charge.tokens - charge.output_tokens,
        "gen_ai.usage.output_tokens": charge.output_tokens,
        "gen_ai.usage.cache_read.input_tokens": charge.cache_read_tokens,
        "gen_ai.usage.cache_creation.input_tokens": charge.cache_write_tokens,
        "mergewright.cost": charge.cost,
    }
