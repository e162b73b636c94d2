import asyncio
import random
from dataclasses import replace

import pytest
from pydantic import TypeAdapter

from agents.contract import Budget
from agents.loop.events import LoopEvent
from agents.outcome import StopReason
from tests.agents.rig import ASSIGNMENT, CONTRACT, ECHO, FINISH, Crash, Notebook, script
from tests.servers.messages import cut, error, say, together, too_long, use, with_usage


def varied(call):
    return use("echo", text=f"step {call.step}")


async def test_a_resumed_conversation_sends_the_same_bytes_and_repeats_no_step(rig):
    turns = [
        together(
            say("Two at once."),
            use("bash", command="echo first >> log"),
            use("bash", command="echo second >> log; cat log"),
        ),
        FINISH,
    ]
    before = Notebook(crash_at=3)
    with pytest.raises(Crash):
        await rig.work(lambda call: turns[call.step], journal=before)

    # What the opening was rendered from may have changed by the time of a resume.
    reworded = ASSIGNMENT.model_copy(update={"issue": "Another wording."})
    after = Notebook(before.records)
    outcome = await rig.work(lambda call: turns[call.step], assignment=reworded, journal=after)

    assert outcome.stop.reason is StopReason.SUCCESS
    assert [call.step for call in rig.calls] == [0, 1]
    assert "first\nsecond" in rig.calls[1].last and "first\nfirst" not in rig.calls[1].last
    assert "Another wording" not in rig.calls[1].text
    assert rig.calls[1].headers["x-mergewright-agent"] == "r1/fix/worker/1"
    kinds = [TypeAdapter(LoopEvent).validate_json(record).kind for _, record in after.records]
    assert kinds == ["opened", "asked", "called", "called", "asked", "called"]

    assert await rig.work(None, journal=Notebook(after.records)) == outcome
    assert rig.last.workspace.worktree is None and len(rig.supervisor.charges) == 2


@pytest.mark.parametrize(
    ("respond", "most"),
    [
        (lambda call: use("echo", text="same"), 6),
        (lambda call: use(f"missing_{call.step}", n=call.step), 6),
        (lambda call: use("bash", script=f"ls {call.step}"), 6),
        (lambda call: use("echo", text="AB"[call.step % 2]), 10),
        (lambda call: use("echo", text="ABC"[call.step % 3]), 12),
        (lambda call: say(f"Thought {call.step}."), 5),
        (lambda call: say(""), 5),
    ],
    ids=["repeat", "unknown tool", "same error", "A-B-A-B", "no progress", "talk", "silence"],
)
async def test_an_agent_going_in_circles_is_nudged_once_and_then_stopped(rig, respond, most):
    outcome = await rig.work(respond)
    assert outcome.stop.reason is StopReason.NO_PROGRESS
    assert len(rig.calls) <= most
    assert rig.calls[-1].text.count("Warning:") == 1


async def test_a_repeated_command_is_seen_through_its_timings(rig):
    outcome = await rig.work(lambda call: use("bash", command='echo "1 failed in 0.${RANDOM}s"'))
    assert outcome.stop.reason is StopReason.NO_PROGRESS
    assert outcome.tally.repeated_actions == 4


async def test_a_hundred_varied_steps_with_equal_output_run_on_a_warm_cache(rig):
    outcome = await rig.work(lambda call: use("echo", n=call.step) if call.step < 99 else FINISH)

    assert outcome.stop.reason is StopReason.SUCCESS
    assert outcome.tally.steps == 100
    assert "Warning:" not in rig.calls[-1].text
    assert "Wrap up" not in rig.calls[96].text and "Wrap up" in rig.calls[97].last
    assert "last step" in rig.calls[99].last and "double(3) is 6" in rig.calls[99].last
    assert [call.step for call in rig.calls if call.notices] == [0, 97, 98, 99]
    charges = rig.supervisor.charges[:50]
    prompts = sum(charge.tokens - charge.output_tokens for charge in charges)
    assert sum(charge.cache_read_tokens for charge in charges) > 0.9 * prompts
    assert rig.last.workspace.worktree is None


async def test_an_edit_and_retest_cycle_is_never_stopped(rig):
    def respond(call):
        if call.step % 2:
            return use("bash", command="echo '1 failed'; false")
        return use("edit", path=f"try{call.step}.py", new_text="1") if call.step < 12 else FINISH

    assert (await rig.work(respond)).stop.reason is StopReason.SUCCESS
    assert "Warning:" not in rig.calls[-1].text


@pytest.mark.parametrize(
    ("budget", "reason", "calls"),
    [
        (Budget(steps=3), StopReason.STEPS, 3),
        (Budget(tool_calls=2), StopReason.TOOL_CALLS, 3),
        (Budget(tokens=2500), StopReason.TOKENS, 3),
        (Budget(cost=0.005), StopReason.MONEY, 2),
        (Budget(cost=0), StopReason.MONEY, 0),
    ],
)
async def test_each_budget_is_checked_before_spending(rig, budget, reason, calls):
    outcome = await rig.work(
        lambda call: with_usage(varied(call), input_tokens=900, output_tokens=100), budget=budget
    )
    assert (outcome.stop.reason, outcome.result, len(rig.calls)) == (reason, None, calls)


async def test_the_deadline_ends_a_command_and_keeps_its_edits(rig):
    await rig.model.connect()
    turn = together(use("bash", command="touch partial; sleep 100"), FINISH)
    outcome = await rig.work(script(turn), seconds=1)
    assert outcome.stop.reason is StopReason.TIME
    assert "partial" in await (await rig.pool()).mirror.files(outcome.tree)


async def test_the_deadline_ends_a_model_call_whose_cost_so_far_is_charged(rig):
    await rig.model.connect()
    outcome = await rig.work(script(cut(FINISH, "stall")), seconds=1)
    assert outcome.stop.reason is StopReason.TIME
    assert [charge.tokens > 1000 for charge in rig.supervisor.charges] == [True]


async def test_each_of_the_four_checks_refuses_with_a_result(rig):
    risky = replace(ECHO, name="post", risky=True)

    def allow_and_post(call):
        rig.supervisor.allow = call.step > 3
        return [
            use("post", text="withheld"),
            use("bash"),
            use("edit", path="calc.py", new_text=""),
            use("nothing"),
            together(use("post", text="sent"), use("post", text="one too many")),
            FINISH,
        ][call.step]

    terms = CONTRACT.model_copy(update={"tools": ("bash", "post")})
    outcome = await rig.work(
        allow_and_post, terms, extra_tools=[risky], budget=Budget(tool_calls=1)
    )

    refusals = [result.refusal for result in rig.results]
    assert refusals == ["risk", "arguments", "contract", "unknown", None, "budget", None]
    assert rig.supervisor.requests == ['post {"text": "withheld"}', 'post {"text": "sent"}']
    assert "command: Field required" in rig.calls[2].last
    assert outcome.stop.reason is StopReason.SUCCESS


async def test_a_worker_cannot_finish_without_seeing_a_new_amendment(rig):
    def respond(call):
        rig.supervisor.amendments = ("Also handle negative numbers.",)
        return FINISH

    outcome = await rig.work(respond)
    assert outcome.stop.reason is StopReason.SUCCESS
    assert ["negative numbers" in call.last for call in rig.calls] == [False, True]


@pytest.mark.parametrize("summary", [say("half() must stay."), error(400), cut(say("half() m"))])
async def test_compaction_keeps_the_issue_and_every_result(rig, summary):
    rig.supervisor.amendments = ("Use no new imports.",)
    both = together(use("echo", text="first result"), use("echo", text="second result"))
    outcome = await rig.work(script(both, too_long(), summary))

    assert outcome.stop.reason is StopReason.SUCCESS
    assert [call.role for call in rig.calls] == ["worker", "worker", "summary", "worker"]
    restart = rig.calls[-1]
    assert restart.step == 0
    for kept in (ASSIGNMENT.issue, "\nfirst result", "\nsecond result", "Use no new imports."):
        assert kept in restart.last
    assert ("half() m" in restart.last) == (summary == say("half() must stay."))


async def test_a_growing_conversation_is_compacted_before_it_overflows(rig):
    def respond(call):
        if call.role == "summary":
            return say("Notes.")
        return FINISH if "# Ledger" in call.text else use("echo", text=f"{call.step} " * 2000)

    outcome = await rig.work(respond, context_tokens=12_000)
    assert outcome.stop.reason is StopReason.SUCCESS
    assert 4 <= outcome.tally.steps <= 8


@pytest.mark.parametrize("fits", [0, 1])
async def test_compaction_cannot_loop(rig, fits):
    outcome = await rig.work(lambda call: varied(call) if call.step < fits else too_long())
    assert outcome.stop.reason is StopReason.TOKENS
    assert sum(call.role == "summary" for call in rig.calls) <= 2


async def test_fifty_erratic_workers_all_stop_within_one_reply_of_the_cap(rig):
    def respond(call):
        dice = random.Random(f"{call.contract}{len(call.text)}{len(rig.calls)}")
        turn = with_usage(varied(call), input_tokens=4000, output_tokens=200)
        odd = [error(529), too_long(), cut(turn), replace(turn, stop_reason="max_tokens")]
        return dice.choice([turn] * 12 + odd)

    rig.supervisor.cap = 1.0
    terms = [CONTRACT.model_copy(update={"id": f"c{n}"}) for n in range(50)]
    outcomes = await asyncio.gather(*(rig.work(respond, each) for each in terms))

    assert StopReason.MONEY in {outcome.stop.reason for outcome in outcomes}
    assert 1.0 <= sum(charge.cost for charge in rig.supervisor.charges) <= 1.0 + 50 * 0.0101
    assert len(rig.supervisor.charges) == sum(call.usage is not None for call in rig.calls)
