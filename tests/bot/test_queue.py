"""What the queue does when people, the forge or a crash come between its steps."""

import json

import pytest

from orchestrator.api.opening import open_runtime
from orchestrator.bot.queue.entry import QueueEntry, entries
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.orders import Order
from orchestrator.changes.merge_queue import MAX_ROUNDS
from orchestrator.forge.errors import ForgeDown
from tests.bot.test_queue_stories import feature


@pytest.fixture
def bot(quick, on):
    bot = on(quick)
    bot.set(bot__verify_pulls=False)
    return bot


def ordered(quick, *names):
    numbers = [quick.pull(name, feature(name)) for name in names]
    for number in numbers:
        quick.comment(number, "@mergewright merge")
    return numbers


def merged(quick):
    return [pull["number"] for pull in quick.pulls() if pull["merged_at"]]


def after(quick, call, action):
    """Act each time that the forge has served that call."""
    real = getattr(quick.memory, call)

    async def then_act(*arguments):
        result = await real(*arguments)
        action(*arguments)
        return result

    setattr(quick.memory, call, then_act)


def once_tested(quick, action):
    after(quick, "edit_comment", lambda _, body: "**Merging.**" in body and action())


@pytest.mark.slow
def test_an_outage_after_any_write_changes_nothing(quick, bot):
    numbers, seen = ordered(quick, "one", "two"), set()

    def fail_once(*arguments):
        if repr(arguments) not in seen:
            seen.add(repr(arguments))
            raise ForgeDown("here", "an outage")

    for call in "comment", "merge":
        after(quick, call, fail_once)
    after(quick, "edit_comment", lambda *given: "**Merg" in given[1] and fail_once(*given))

    for _ in range(7):  # Two answers, the batch, two merges and two last words.
        bot.respond(numbers[1], status=2)

    assert merged(quick) == numbers
    for number in numbers:
        [said] = quick.said(number)
        assert "**Merged**" in said and "in one batch" in said


@pytest.mark.slow
@pytest.mark.parametrize("change", ["check", "stop", "push", "close"])
def test_a_batch_does_not_begin_once_one_of_it_has_dropped_out(quick, bot, change):
    first, second = ordered(quick, "one", "two")
    changes = {
        "check": lambda: quick.memory.waits.update({second: ("a check",)}),
        "stop": lambda: quick.comment(second, "@mergewright stop"),
        "push": lambda: quick.add_commit("two", {"NOTES": str(len(quick.memory.sent))}),
        "close": lambda: quick.edit(second, state="closed"),
    }
    once_tested(quick, changes[change])

    bot.respond(first)

    assert merged(quick) == [first]
    assert quick.said(first)[0].endswith("3 tests ran.")
    assert ("**Waiting**" if change == "check" else "not carried out") in quick.said(second)[0]


@pytest.mark.slow
@pytest.mark.parametrize("cause", ["refusal", "push"])
def test_a_base_that_is_left_on_an_untested_tree_raises_an_alarm(quick, bot, listener, cause):
    first, second = ordered(quick, "one", "two")
    bot.set(bot__notify=json.dumps([listener.url]))
    merge = quick.memory.merge

    async def interfere(pull, style, onto):
        if pull.number == second and cause == "refusal":
            quick.memory.merge_refusal = "Changes were requested"
        elif pull.number == second:
            quick.add_commit("main", {"NOTES": "In the same instant."})
        return await merge(pull, style, onto)

    quick.memory.merge = interfere

    result = bot.respond(first, status=1)

    main = quick.fetch()["main"]
    alarm = f"was left at {main}, whose tree was not tested"
    assert all(alarm in text for text in (result.out, quick.said(first)[0], str(listener.heard)))
    assert quick.status(main) == "failure"
    assert ("Changes were requested" if cause == "refusal" else alarm) in quick.said(second)[0]


@pytest.mark.slow
def test_a_base_that_never_rests_ends_the_order(quick, bot):
    [number] = ordered(quick, "one")
    once_tested(quick, lambda: quick.add_commit("main", {"NOTES": str(len(quick.memory.sent))}))
    bot.respond(number)
    assert f"tested {MAX_ROUNDS} times" in quick.said(number)[0]
    assert merged(quick) == []


def test_an_untrusted_change_shares_no_batch_and_a_second_order_no_place(quick, bot):
    [own], theirs = ordered(quick, "one"), quick.pull("two", feature("two"), by="renovate[bot]")
    quick.comment(theirs, "@mergewright merge")
    quick.comment(own, "@mergewright merge")
    bot.respond(own)
    assert merged(quick) == [own]
    assert "only in the sandbox" in quick.said(theirs)[0]
    assert ["in the queue already" in each for each in quick.said(own)] == [False, True]


def test_a_method_that_the_repository_forbids_is_named(quick, bot):
    bot.set(bot__merge_method="rebase")
    bot.respond(*ordered(quick, "one"))
    assert "allow merge. Change `bot.merge_method`" in quick.said(1)[0]


def test_a_branchs_name_cannot_end_the_marker(quick):
    entry, number = QueueEntry(head="a", base='x"}-->', since="b"), quick.issue()
    quick.comment(number, body := entry.above("comment:1", "Text."), by="robot")
    quick.comment(number, body, by="stranger")
    [(_, key, read)] = entries(quick.memory.record(number).history, "robot")
    assert (key, read, body.count("-->")) == ("comment:1", entry, 1)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
async def test_the_released_merge_function_still_merges(quick, bot):
    from orchestrator.bot.landing import merge

    [number] = ordered(quick, "one")
    async with open_runtime(no_sandbox=True) as (runtime, forges):
        starter = await Starter.open(runtime, forges, ".", bot.cli.check)
        talk = await Discussion.read(starter.forge, number)
        order = Order(f"comment:{talk.history[0].id}", "merge", talk.history[0])
        said = await merge(starter, talk, await starter.forge.pull(number), order)
    assert (said.startswith("**Merged**"), merged(quick)) == (True, [number])
