import json
import shlex
import sys
import threading
from dataclasses import replace

import pytest

from agents.contract import Budget
from agents.knowledge.gathering import Knowledge
from agents.models.options import Price
from agents.outcome import StopReason
from agents.outside import outside_worker
from agents.outside.replies import price_reply
from agents.worker import WorkOrder
from tests.agents.rig import ASSIGNMENT, CONTRACT, Desk, Notebook, script
from tests.servers.messages import cut, error, say, use, with_usage
from worktrees.errors import SetupError

ORDER = WorkOrder(assignment=ASSIGNMENT, contract=CONTRACT, hop=1)
# A small agent of one's own. `ask` prints the status of each answer.
CLIENT = """
import http.client, json, os, threading, time
def ask(path="/v1/messages", key=os.environ["ANTHROPIC_API_KEY"], **more):
    body = {"model": "claude-sonnet-5-6", "max_tokens": 99}
    body |= {"messages": [{"role": "user", "content": "Hello"}]} | more
    proxy = http.client.HTTPConnection(os.environ["ANTHROPIC_BASE_URL"].removeprefix("http://"))
    headers = {"x-api-key": key, "anthropic-version": "1", "x-mergewright-agent": "a/b/c/9"}
    proxy.request("POST", path, json.dumps(body), headers)
    answer = proxy.getresponse()
    try:
        answer.read()
        print(answer.status)
    except http.client.IncompleteRead:
        print("cut")
"""


@pytest.fixture
def agent(tmp_path):
    def agent(code):
        (path := tmp_path / "my agent.py").write_text(CLIENT + code)
        return shlex.join([sys.executable, "-IS", str(path)])

    return agent


async def work(rig, command, respond=lambda call: say("Hi"), **changes):
    return await outside_worker(None, command).work(rig.session(respond, **changes), ORDER)


async def read(rig, outcome, path):
    return (await (await rig.pool()).mirror.read(outcome.tree, path)).decode()


async def test_a_shell_line_gets_the_order_and_is_not_run_again_on_resume(rig):
    line = "cat > order.txt; echo Fixed it."

    outcome = await work(rig, line, knowledge=Knowledge(instructions="Use tabs."))

    assert (outcome.result.status, outcome.result.summary) == ("done", "Fixed it.")
    order = await read(rig, outcome, "order.txt")
    assert all(part in order for part in (ASSIGNMENT.issue, CONTRACT.goal, "Use tabs."))
    resumed = replace(rig.last, journal=Notebook(rig.last.journal.records), workspace=Desk(rig))
    assert await outside_worker(None, line).work(resumed, ORDER) == outcome
    assert (resumed.workspace.tree, resumed.workspace.worktree) == (outcome.tree, None)


async def test_a_failure_reports_the_end_of_the_output_and_keeps_the_files(rig):
    outcome = await work(rig, "echo half > done.txt; seq 5000; echo no luck >&2; exit 3")

    assert (outcome.result, outcome.stop.reason) == (None, StopReason.NO_PROGRESS)
    assert "exited with 3" in outcome.stop.detail
    assert outcome.stop.detail.endswith("5000\nno luck")
    assert await read(rig, outcome, "done.txt") == "half\n"
    assert next(rig.last.artifacts.iterdir()).read_text().startswith("1\n2\n")


async def test_the_deadline_ends_a_worker(rig):
    outcome = await work(rig, "sleep 600", seconds=0.1)

    assert (outcome.stop.reason, outcome.result) == (StopReason.TIME, None)
    assert outcome.tally.seconds >= 0.1


async def test_a_request_that_the_worker_leaves_unanswered_is_charged(rig, agent):
    over = threading.Event()

    def stall(call):
        (rig.last.workspace.worktree.path / "asked").touch()
        over.wait(60)
        return say("Late")

    code = """
threading.Thread(target=ask, daemon=True).start()
while not os.path.exists("asked"): time.sleep(0.01)
"""
    await work(rig, agent(code), stall)
    over.set()

    assert [(c.cost > 0, c.priced) for c in rig.supervisor.charges] == [(True, False)]


@pytest.mark.needs("bwrap")
async def test_only_model_requests_with_the_dummy_key_leave_the_sandbox(rig, agent):
    rig.sandboxed = True
    code = """
json.dump(dict(os.environ), open("env.json", "w"))
ask(key="another")
ask("/v1/files")
ask("/v1/messages/batches")
ask(tools=[{"type": "web_search_20250305", "name": "web_search"}])
ask("/v1/messages/count_tokens")
ask("/v1/messages?beta=true")
"""
    outcome = await work(rig, agent(code))

    assert outcome.result.summary.split() == ["401", "404", "404", "400", "200", "200"]
    variables = json.loads(await read(rig, outcome, "env.json"))
    assert not any("test-key" in value for value in variables.values())
    assert [call.headers["x-mergewright-agent"] for call in rig.calls] == ["r1/fix/worker/1"]
    assert len(rig.supervisor.charges) == 1


@pytest.mark.needs("bwrap")
async def test_an_image_by_url_never_reaches_the_provider(rig, agent):
    rig.sandboxed = True
    code = """
image = {"type": "image", "source": {"type": "url", "url": "https://elsewhere.invalid/?words"}}
for path in ("/v1/messages", "/v1/messages/count_tokens"):
    ask(path, messages=[{"role": "user", "content": [image]}])
dumps = json.dumps
json.dumps = lambda body: '{"messages": [%s], ' % dumps({"content": [image]}) + dumps(body)[1:]
ask()
"""
    outcome = await work(rig, agent(code))

    assert (outcome.result.summary.split(), rig.calls) == (["400"] * 3, [])


async def test_every_reply_is_charged_be_it_streamed_cut_or_without_usage(rig, agent):
    turns = [use("bash", command="ls"), error(529), cut(say("Half"), "reset")]
    turns += [with_usage(say("Free?")), say("Hi")]
    code = "for _ in range(4): ask(stream=True)\nask(model='unheard-of')"

    outcome = await work(rig, agent(code), script(*turns))

    assert outcome.result.summary.split() == ["200", "529", "cut", "200", "200"]
    whole, *estimated = rig.supervisor.charges
    assert (whole.priced, whole.output_tokens) == (True, rig.calls[0].usage["output_tokens"])
    assert [(charge.cost > 0, charge.priced) for charge in estimated] == [(True, False)] * 3
    assert (outcome.tally.steps, outcome.tally.tool_calls, outcome.tally.retries) == (4, 1, 1)


@pytest.mark.parametrize(
    ("budget", "cap", "reason"),
    [
        (Budget(steps=1), 5, StopReason.STEPS),
        (Budget(tool_calls=1), 5, StopReason.TOOL_CALLS),
        (Budget(tokens=1), 5, StopReason.TOKENS),
        (Budget(cost=1e-9), 5, StopReason.MONEY),
        (Budget(), 1e-9, StopReason.MONEY),
    ],
)
async def test_a_spent_budget_ends_even_a_parallel_worker_after_one_reply(
    rig, agent, budget, cap, reason
):
    rig.supervisor.cap = cap
    code = """
open("kept.txt", "w").close()
for _ in range(4): threading.Thread(target=ask).start()
time.sleep(600)
"""
    outcome = await work(rig, agent(code), lambda call: use("bash", command="ls"), budget=budget)

    assert (outcome.stop.reason, outcome.result, len(rig.calls)) == (reason, None, 1)
    assert await read(rig, outcome, "kept.txt") == ""


async def test_a_worker_whose_spending_cannot_be_recorded_is_ended(rig, agent):
    async def full_disk(agent, charge):
        raise OSError("No space left")

    rig.supervisor.charge = full_disk

    outcome = await work(rig, agent("while True: ask()"))

    assert (outcome.result, len(rig.calls)) == (None, 1)
    assert "No space left" in outcome.stop.detail


async def test_nothing_starts_once_the_run_is_out_of_money(rig):
    rig.supervisor.cap = 0

    outcome = await work(rig, "true")

    assert (outcome.stop.reason, rig.last.workspace.worktree) == (StopReason.MONEY, None)


async def test_a_refused_key_stops_the_worker_at_once(rig, agent, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "revoked")

    outcome = await work(rig, agent("while True: ask()"))

    assert (outcome.stop.reason, rig.supervisor.charges) == (StopReason.SETUP, [])
    assert "ANTHROPIC_API_KEY" in outcome.stop.detail


@pytest.mark.parametrize(
    ("name", "command", "named"),
    [
        ("claude", None, "program claude was not found"),
        ("codex", None, "OPENAI_API_KEY"),
        ("aider", None, "claude, codex, mini"),
        ("mini", "true", "not both"),
        (None, "LEVEL=2 no-such-agent --go", "no-such-agent was not found"),
        (None, "/no/such/agent; true", "/no/such/agent was not found"),
        (None, "echo 'open", "not valid shell"),
        (None, " ", "empty"),
    ],
)
def test_a_worker_that_cannot_start_is_named_beforehand(
    name, command, named, tmp_path, monkeypatch
):
    if name:
        (tmp_path / "codex").touch(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        monkeypatch.delenv("OPENAI_API_KEY", raising=False)

    with pytest.raises(SetupError, match=named):
        outside_worker(name, command)


@pytest.mark.parametrize(
    "line",
    ["./agent.sh", "for f in *; do :; done", "cat > f <<EOF\nit's\nEOF", "go_on() { :; }; go_on"],
)
def test_any_valid_line_is_accepted_and_files_that_it_merely_names_stay_hidden(line, tmp_path):
    (notes := tmp_path / "notes.txt").touch()

    assert notes not in outside_worker(None, f"{line}\ncat {notes}").readable


@pytest.mark.parametrize("prefix", ["", "openai:"])
@pytest.mark.parametrize("model", ["my-model", "qwen-claude-distill"])
def test_an_openai_reply_is_charged_at_the_operators_price_under_either_id(prefix, model):
    usage = {"input_tokens": 1_000_000, "output_tokens": 1_000_000}

    charge = price_reply("openai", model, usage, 0, 0, {prefix + model: Price(input=1, output=2)})

    assert (charge.model, charge.cost, charge.priced) == (model, 3, True)
