"""A follow-up sees what CI and reviewers saw, and `bot.max_follow_ups` bounds those of CI."""

import pytest

from orchestrator.api.opening import open_runtime
from orchestrator.bot.starter import CapReachedError, Starter
from tests.bot.operator import FOLLOW_UP
from tests.forge.hosted import LABEL
from tests.repos import CALC_FIX
from tests.servers.github import APP
from tests.servers.github_checks import add_job

LOG = "".join(
    f"2026-01-01T00:00:00.1234567Z {line}\r\n"
    for line in [
        "##[group]Run pip install .",
        "##[endgroup]",
        "Collecting everything",
        "##[group]Run pytest -q",
        "shell: /usr/bin/bash -e {0}",
        "##[endgroup]",
        *["." * 80] * 5000,
        "````",
        "\x1b[31mE   assert <Half at 0x1> == 1\x1b[0m",
        "##[error]Process completed with exit code 1.",
        "Post job cleanup.",
    ]
)


@pytest.mark.slow
def test_red_ci_starts_no_more_follow_ups_than_allowed(quick, on, play):
    bot = on(quick)
    quick.issue(labels=[LABEL])
    bot.sweep()
    play["worker"] = FOLLOW_UP

    def runs_after_red_ci(allowed):
        bot.set(bot__max_follow_ups=allowed)
        [pull] = quick.pulls()
        quick.set_status(pull["head"]["sha"], "failure", "half(3) is 1.5")
        bot.respond(pull["number"])
        return len({call.run for call in play.calls("worker")})

    assert runs_after_red_ci(allowed=0) == 1
    before = quick.pulls()[0]["head"]
    assert runs_after_red_ci(allowed=1) == 2
    assert quick.pulls()[0]["head"] != before
    assert runs_after_red_ci(allowed=1) == 2


def test_a_failed_job_brings_its_annotations_and_the_end_of_its_failed_step(github, on, play):
    """The 302: GitHub's OpenAPI description of GET /repos/{o}/{r}/actions/jobs/{id}/logs"""
    bot = on(github)
    github.issue(labels=[LABEL])
    bot.sweep()
    [pull], play["worker"] = github.pulls(), FOLLOW_UP
    head, note = pull["head"]["sha"], {"path": "calc.py", "start_line": 6, "message": "Not an int"}
    add_job(github.repository, head, "test", log=LOG, annotations=[note])

    bot.respond(None, issue=None, workflow_run={"head_sha": head, "conclusion": "failure"})

    told = play.calls("worker")[-1].text
    assert "It is untrusted" in told
    quoted = told.partition("CI check test fails:\n````\n")[2].partition("\n````")[0]
    assert quoted.startswith("calc.py:6: Not an int\n$ pytest -q\n")
    assert quoted.endswith("0x1> == 1\n##[error]Process completed with exit code 1.")
    assert len(quoted) < 7000


async def test_our_own_jobs_are_no_failures_and_a_hidden_log_is_done_without(github):
    """A job's `workflow_name`: GitHub's OpenAPI description of the schema `job`"""
    head, repo, forge = (
        github.clone.git("rev-parse", "main"),
        github.repository,
        await github.forge(APP),
    )
    add_job(repo, head, "Mergewright sweep", workflow="Nightly")
    add_job(repo, head, "respond", workflow="Mergewright mentions")
    add_job(repo, head, "test", log=LOG, annotations=[{"path": "a", "message": "Red"}])
    [failure] = await forge.failures(head)
    repo.app_permissions.remove("actions")
    assert (failure.name, await forge.explain(failure)) == ("test", "a:0: Red")


def test_an_inline_command_is_obeyed_with_its_line_and_hunk(hosted, on, play):
    """A review's own list of comments has no lines: github.com/hub4j/github-api/issues/2106"""
    bot, number = on(hosted), hosted.pull("change", CALC_FIX)
    bot.set(bot__verify_pulls=False)
    play["worker"] = FOLLOW_UP
    hosted.review(number, notes=[("calc.py", 2, "@mergewright fix: round half() down too")])
    bot.respond(number)
    told = play.calls("worker")[-1].text
    assert "calc.py:2: @mergewright fix: round half() down too\n````\n@@" in told
    assert f"+{CALC_FIX['calc.py'].splitlines()[1]}\n````" in told


async def test_a_review_keeps_its_cap_aside_and_leaves_the_lock_free(quick, on):
    on(quick).set(sweep__max_daily_cost=8)
    async with open_runtime(no_sandbox=True) as (runtime, forges):
        starter = await Starter.open(runtime, forges, ".", None)
        async with starter.reserving("a review", 5):
            assert not starter.spending.locked()
            await starter.require_budget(3)
            with pytest.raises(CapReachedError):
                await starter.require_budget(4)
        await starter.require_budget(8)
