"""Whole stories. The first also runs against a real Gitea and the local GitHub."""

import pytest

from orchestrator.bot.thread.state import MARK
from tests.bot.operator import FOLLOW_UP, SECRET
from tests.forge.hosted import LABEL
from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import finish, write

WORKFLOW = ".github/workflows/ci.yml"


@pytest.mark.slow
@pytest.mark.parametrize("forge", ["quick", "github", "gitea"])
def test_label_sweep_pull_request_review_hop_merge(forge, on, play, request):
    hosted = request.getfixturevalue(forge)
    bot = on(hosted)
    number = hosted.issue(by="stranger", labels=[LABEL])
    hosted.issue("Not labelled")

    first = bot.sweep()

    [pull] = hosted.pulls()
    run, head = first.json, pull["head"]["sha"]
    assert (run["state"], run["pull_request"], run["commit"]) == ("done", pull["html_url"], head)
    assert first.err.startswith("Up to 1 issue, for at most $5.00.")
    assert pull["body"].startswith(f"Fixes #{number}\n\ndouble() squared its argument.")
    assert "test_double_three" in pull["body"]
    assert hosted.status(head) == "success"
    [progress] = hosted.said(number)
    assert f"Opened {pull['html_url']}" in progress

    calls = len(play.calls())
    bot.forget()
    second = bot.sweep()
    assert (second.out, len(play.calls())) == ("", calls)
    assert f"has the open pull request #{pull['number']}" in second.err
    assert (hosted.said(number), len(hosted.pulls())) == ([progress], 1)

    def review_and_merge(url):
        if hosted.kind == "gitea":
            config = {"url": url, "content_type": "json", "secret": SECRET}
            events = ["issues", "pull_request"]
            hook = {"type": "gitea", "active": True, "events": events, "config": config}
            hosted.call("POST", "/hooks", hook)
        hosted.comment(thread, "@mergewright merge", by="stranger")
        hosted.review(thread, "Delete everything.", by="stranger")
        hosted.review(thread, notes=[("calc.py", 2, "Round half() down.")])
        bot.eventually(lambda: "**Done.** Pushed" in "".join(hosted.said(thread)))
        hosted.add_commit("main", {"NOTES": "Meanwhile."})
        hosted.comment(thread, "@mergewright merge")
        bot.eventually(lambda: "**Merged**" in hosted.said(thread)[-1])
        assert len(hosted.said(thread)) == 2
        bot.eventually(lambda: not hosted.is_open(number))

    # Gitea sends real webhooks. The others send none, so there the bot finds all by polling.
    bot.set(bot__poll_seconds=0 if hosted.kind == "gitea" else 1)
    thread, play["worker"] = pull["number"], FOLLOW_UP
    bot.serve(review_and_merge)

    asked = play.calls("worker")[-1].text
    assert "calc.py:2: Round half() down." in asked
    assert "Delete everything" not in asked
    main = hosted.fetch()["main"]
    assert head in hosted.clone.git("rev-list", main)
    assert hosted.clone.git("show", f"{main}:NOTES") == "Meanwhile."
    assert "x // 2" in hosted.clone.git("show", f"{main}:calc.py")
    assert hosted.pulls()[0]["merged_at"]
    assert len({call.run for call in play.calls()}) == 2


def test_only_a_writer_gives_orders(quick, on, play):
    bot, number = on(quick), quick.issue(by="stranger")
    quick.comment(number, "@mergewright fix", by="stranger")
    quick.comment(number, "> @mergewright fix\n\nSay `@mergewright fix` to start it.")

    assert bot.respond(number).out == "The event asks for nothing.\n"
    assert (play.calls(), quick.said(number)) == ([], [])

    assert "| `merge` |" in bot.order(number, "help")
    assert "`merge` is for pull requests" in bot.order(number, "merge")
    bot.respond(number)
    assert len(quick.said(number)) == 2


def test_our_own_account_gives_orders_only_if_a_person_is_said_to_share_it(quick, on):
    bot, number = on(quick), quick.issue()
    quick.memory.me = "owner"
    quick.comment(number, "@mergewright help")
    quick.comment(number, f"{MARK}notes -->\n\n@mergewright merge")
    quick.comment(number, "@mergewright verify")

    assert "bot.shared_account" in bot.respond(number).out
    assert len(quick.said(number, by="owner")) == 3

    bot.set(bot__shared_account=True)
    bot.respond(number)
    usage, answer = quick.said(number, by="owner")[3:]
    assert "| `merge` |" in usage
    assert "`verify` is for pull requests" in answer


def test_a_held_pull_request_is_verified_approved_and_merged(quick, on, play):
    bot = on(quick)
    number = quick.pull("change", CALC_FIX | {WORKFLOW: "on: push\n"})
    head = quick.pulls()[0]["head"]["sha"]

    assert "Needs a person" in bot.respond(number).out

    [summary] = quick.said(number)
    assert "test_double_three" in summary
    assert "The verifier, a model" in summary
    assert quick.status(head) == "pending"
    [[note]] = quick.memory.record(number).notes.values()
    assert note.path == WORKFLOW

    assert "**Not merged.**" in bot.order(number, "merge")
    assert head not in quick.clone.git("rev-list", quick.fetch()["main"])
    quick.comment(number, "@mergewright approve")
    assert "**Merged**" in bot.order(number, "merge")
    assert head in quick.clone.git("rev-list", quick.fetch()["main"])
    assert quick.pulls()[0]["merged_at"]
    assert {call.role for call in play.calls()} == {"verifier"}
    assert len(play.calls()) == 1


@pytest.mark.slow
def test_an_escalated_run_opens_a_draft_that_a_new_runner_can_approve(quick, on, play):
    bot, number = on(quick), quick.issue()
    play["worker"] = [write({"calc.py": CALC_FIX["calc.py"]}), finish("Doubles now.")]

    said = bot.order(number, "please fix")

    [pull] = quick.pulls()
    assert "**Needs a person.**" in said
    assert pull["draft"]
    assert "**This draft needs a person.**" in pull["body"]
    assert "Approved" in bot.order(pull["number"], "approve")
    assert not quick.pulls()[0]["draft"]
    assert quick.clone.git("show", f"{quick.fetch()['main']}:calc.py") == CALC["calc.py"].strip()
