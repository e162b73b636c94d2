"""The check reports on every commit that a branch's rules may ask about."""

import pytest

from orchestrator.forge.values import Annotation, CheckReport
from tests.bot.test_orders import CHECK, RUNNER
from tests.forge.hosted import LABEL, Hosted
from tests.repos import CALC, CALC_FIX
from tests.servers.github import ACTIONS, APP

BROKEN = {"calc.py": CALC["calc.py"].replace("x / 2", "x / 3")}
HELD = CALC_FIX | {".github/workflows/ci.yml": "on: push\n"}


@pytest.fixture
def boxed(github_server, tmp_path):
    """A repository that holds its own test runner, since the sandbox shows no other."""
    return Hosted(github_server, tmp_path / "clone", CALC | RUNNER)


def head_of(hosted, number):
    return next(each["head"]["sha"] for each in hosted.pulls() if each["number"] == number)


def test_an_apps_check_is_one_check_run_with_the_report_and_annotations(github, on):
    """Only an App writes check runs: docs.github.com/enterprise-server@3.16/rest/checks/runs"""
    bot, number = on(github), github.pull("change", HELD)
    bot.set(forge__token=github.server.tokens[APP])
    bot.respond(number)

    head = head_of(github, number)
    [run] = github.repository.check_runs[head]
    assert (run["name"], run["conclusion"]) == ("mergewright", "action_required")
    assert run["output"]["summary"].startswith(f"**Needs a person** at {head}")
    assert ".github/workflows/ci.yml" in [each["path"] for each in run["annotations"]]
    assert not github.status(head)

    bot.order(number, "approve")
    assert github.repository.check_runs[head][-1]["conclusion"] == "success"


async def test_a_status_stands_in_for_a_check_run_and_is_then_kept_in_step(github):
    """A check and a status of one name are both required:
    docs.github.com/en/github/administering-a-repository/troubleshooting-required-status-checks"""
    head, forge = github.clone.git("rev-parse", "main"), await github.forge(APP)
    github.repository.app_permissions.remove("checks")
    await forge.report(head, CheckReport(state="failure", title="Rejected"))
    assert (github.status(head), github.repository.check_runs) == ("failure", {})

    github.repository.app_permissions.add("checks")
    many = (Annotation(path="calc.py", line=1, level="notice", title="t", message="m"),) * 60
    report = CheckReport(state="success", title="Accepted", summary="é" * 40_000, annotations=many)
    await forge.report(head, report)
    [run] = github.repository.check_runs[head]
    assert (github.status(head), run["conclusion"]) == ("success", "success")


async def test_an_advisory_check_tells_the_verdict_and_passes(github):
    head, report = (
        github.clone.git("rev-parse", "main"),
        CheckReport(state="failure", title="No", advisory=True),
    )
    await (await github.forge(APP)).report(head, report)
    assert github.repository.check_runs[head][0]["conclusion"] == "neutral"
    await (forge := await github.forge()).report(head, report)
    assert (github.status(head), await forge.reported(head)) == ("success", "Advisory: No")


@pytest.mark.needs("bwrap")
def test_a_bots_pull_request_gets_the_gate_alone(quick_with, on, play):
    quick = quick_with(CALC | RUNNER)
    bot, number = on(quick), quick.pull("bump", CALC_FIX, by="dependabot[bot]")
    bot.flags = ["--check", CHECK]
    bot.respond(number)
    assert (quick.status(head_of(quick, number)), play.calls()) == ("success", [])


@pytest.mark.needs("bwrap")
@pytest.mark.parametrize(
    ("files", "check", "state"),
    [(HELD, CHECK, "success"), (BROKEN, CHECK, "failure"), (CALC_FIX, "false", "pending")],
)
def test_a_merge_group_passes_with_holds_if_its_tests_do(boxed, on, files, check, state):
    """The result is due on the event's `head_sha`:
    github.blog/changelog/2022-08-18-merge-group-webhook-event-and-github-actions-workflow-trigger
    """
    bot, branch = on(github := boxed), "gh-readonly-queue/main/pr-1"
    bot.flags = ["--check", check]
    github.clone.branch(branch, files)
    github.push(branch)
    group = {"head_sha": github.fetch()[branch], "base_ref": "refs/heads/main"}
    bot.respond(None, issue=None, action="checks_requested", merge_group=group)
    assert github.status(group["head_sha"]) == state


@pytest.mark.needs("bwrap")
def test_a_forks_job_posts_nothing_and_exits_with_the_result(boxed, on):
    """Its token only reads:
    docs.github.com/en/actions/reference/security/securely-using-pull_request_target"""
    bot, number = on(github := boxed), github.pull("change", BROKEN, by="stranger")
    bot.flags = ["--check", CHECK]
    bot.set(forge__token=github.server.tokens[ACTIONS])
    github.repository.actions_may_write = False
    assert "403" in bot.respond(number, status=2).err
    github.server.requests.clear()
    assert "**Rejected**" in bot.respond(number, "--read-only", status=1).out
    bot.set(bot__advisory=True)
    assert "**Rejected**" in bot.respond(number, "--read-only", status=0).out
    writes = [each for each in github.server.requests if not each.startswith("GET")]
    assert all(each.endswith(("git-upload-pack", "graphql")) for each in writes)


def test_read_only_refuses_an_event_that_is_about_an_issue(quick, on):
    assert "no pull request" in on(quick).respond(quick.issue(), "--read-only", status=2).err


@pytest.mark.slow
def test_a_push_to_our_own_pull_request_is_checked_and_approval_lifts_no_veto(quick, on):
    bot = on(quick)
    quick.issue(labels=[LABEL])
    bot.sweep()
    [pull] = quick.pulls()
    head = quick.add_commit(pull["head"]["ref"], BROKEN)
    bot.respond(pull["number"])
    assert quick.status(head) == "failure"
    bot.order(pull["number"], "approve")
    assert quick.status(head) == "failure"


def test_the_check_follows_the_policy_of_the_base(quick_with, on):
    quick = quick_with(CALC | {"mergewright.toml": '[policy]\nprotected_path = "veto"\n'})
    number = quick.pull("change", HELD)
    on(quick).respond(number)
    assert quick.status(head_of(quick, number)) == "failure"
