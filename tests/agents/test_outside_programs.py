"""The real agents, as `.ci/workers` installs them, in the sandbox and behind the proxy."""

import json
import shutil
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from agents.outcome import StopReason
from agents.outside import outside_worker
from agents.worker import WorkOrder
from tests.agents.rig import ASSIGNMENT, CONTRACT
from tests.servers.messages import say, together, use

TOOLS = (Path(__file__).parents[2] / ".tools").resolve()
FIX = "sed -i 's/x \\* x/x * 2/' calc.py && env && git status --short"
SUMMARY = "double multiplied x by itself."


async def complete_contract(rig, name, respond, **changes):
    if not Path(shutil.which(name)).resolve().is_relative_to(TOOLS):
        pytest.skip(f"{name} is not the copy that .ci/workers installs")
    rig.sandboxed = True
    session = rig.session(respond, seconds=240, **changes)
    order = WorkOrder(assignment=ASSIGNMENT, contract=CONTRACT, hop=1)

    outcome = await outside_worker(name, None).work(session, order)

    assert outcome.stop.reason == StopReason.SUCCESS, outcome.stop.detail
    assert (outcome.result.status, outcome.result.summary) == ("done", SUMMARY)
    pool = await rig.pool()
    assert [c.path for c in await pool.mirror.changes(pool.base, outcome.tree)] == ["calc.py"]
    assert b"return x * 2" in await pool.mirror.read(outcome.tree, "calc.py")
    assert (outcome.tally.steps, len(rig.supervisor.charges)) == (2, 2)
    assert all(charge.cost > 0 and charge.priced for charge in rig.supervisor.charges)


def assert_metered(rig):
    assert rig.server.violations == []
    assert {call.headers["x-mergewright-agent"] for call in rig.calls} == {"r1/fix/worker/1"}
    assert ASSIGNMENT.issue in rig.calls[0].text
    assert "ANTHROPIC_BASE_URL=http://127.0.0.1" in rig.calls[1].text
    assert "test-key" not in rig.calls[1].text
    charged = [charge.output_tokens for charge in rig.supervisor.charges]
    assert charged == [call.usage["output_tokens"] for call in rig.calls]


@pytest.mark.needs("bwrap", "mini")
async def test_mini_swe_agent_completes_a_contract(rig):
    submit = use("bash", command="echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")
    turns = [use("bash", command=FIX), together(say(SUMMARY), submit)]

    await complete_contract(rig, "mini", lambda call: turns[call.step])

    assert_metered(rig)


@pytest.mark.needs("bwrap", "claude")
async def test_claude_code_completes_a_contract(rig):
    turns = [use("Bash", command=FIX), say(SUMMARY)]

    await complete_contract(rig, "claude", lambda call: turns[call.step])

    assert_metered(rig)


@contextmanager
def responses_server(items):
    """Streams one of `items` for each request, in the shape of OpenAI's Responses API."""
    requests = []
    usage = {"input_tokens": 1000, "input_tokens_details": {"cached_tokens": 400}}
    usage |= {"output_tokens": 50, "total_tokens": 1050}

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"])).decode()
            requests.append((self.path, self.headers["authorization"], body))
            self.send_response(200)
            self.send_header("content-type", "text/event-stream")
            self.end_headers()
            for event in (
                {"type": "response.created", "response": {"id": "r", "usage": None}},
                {"type": "response.output_item.done", "item": items[len(requests) - 1]},
                {"type": "response.completed", "response": {"id": "r", "usage": usage}},
            ):
                self.wfile.write(f"event: {event['type']}\ndata: {json.dumps(event)}\n\n".encode())

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/v1", requests
        server.shutdown()


@pytest.mark.needs("bwrap", "codex")
async def test_codex_completes_a_contract(rig, monkeypatch):
    command = {"name": "exec_command", "arguments": json.dumps({"cmd": FIX})}
    words = [{"type": "output_text", "text": SUMMARY}]
    items = [
        {"type": "function_call", "call_id": "c1", **command},
        {"type": "message", "role": "assistant", "id": "m1", "content": words},
    ]
    with responses_server(items) as (url, requests):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("OPENAI_API_KEY", "operators-key")

        await complete_contract(rig, "codex", None, model_id="gpt-5")

    assert {request[:2] for request in requests} == {("/v1/responses", "Bearer operators-key")}
    assert "M calc.py" in requests[1][2]
    assert "operators-key" not in requests[1][2]
    charge = rig.supervisor.charges[0]
    assert (charge.input_tokens, charge.cache_read_tokens, charge.output_tokens) == (600, 400, 50)
    assert charge.cost == pytest.approx((600 * 1.25 + 400 * 0.125 + 50 * 10) / 1e6)
