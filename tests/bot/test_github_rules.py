"""The local GitHub enforces what GitHub does around a merge, and the queue obeys it."""

import pytest

from orchestrator.bot.queue.testing import BatchTest
from orchestrator.forge.merging import common
from tests.bot.test_orders import CHECK, RUNNER
from tests.bot.test_queue_stories import Team, feature
from tests.forge.hosted import Hosted
from tests.repos import CALC, CALC_FIX
from tests.servers.github import ACTIONS, APP
from tests.servers.github_checks import add_job
from tests.servers.github_rules import QUEUE, REVIEW, checks, work_queue
from worktrees.errors import SetupError

LINEAR, SIGNED = {"required_linear_history": None}, {"required_signatures": None}


@pytest.fixture
def team(github, on, tmp_path):
    return Team(github, on(github), tmp_path)


@pytest.mark.parametrize(
    ("rules", "classic", "allowed"),
    [
        (LINEAR, False, ("squash", "rebase")),
        (SIGNED, False, ("merge", "squash")),
        (LINEAR | SIGNED, True, ("squash",)),
        ({"pull_request": REVIEW | {"allowed_merge_methods": ["rebase"]}}, False, ("rebase",)),
    ],
)
async def test_rules_narrow_the_ways_to_merge(github, rules, classic, allowed):
    """The rules: GitHub's OpenAPI description of GET /repos/{o}/{r}/rules/branches/{branch}.
    GitHub signs no rebase: github.com/chdsbd/kodiak/pull/275
    A ruleset bars a push: github.com/satisfactory-factories/application/issues/67"""
    number, repo, forge = github.pull("change", CALC_FIX), github.repository, await github.forge()
    repo.rules, repo.classic = rules, classic
    github.judge(number, by="robot")
    pull, main = await forge.pull(number), await forge.tip("main")

    assert (await forge.readiness(pull, "owner")).styles == allowed
    for style in {"merge", "squash", "rebase"} - {*allowed}:
        with pytest.raises(SetupError, match="Repository rule violations found"):
            await forge.merge(pull, style, main)
    with pytest.raises(AssertionError, match="GH013"):
        github.push("change:main")
    assert await forge.merge(pull, allowed[0], main) == await forge.tip("main") != main


@pytest.mark.parametrize("classic", [False, True])
async def test_each_unmet_rule_is_named(github, classic):
    """A job and a status of one name must both pass:
    docs.github.com/en/github/administering-a-repository/troubleshooting-required-status-checks"""
    number, repo, forge = github.pull("change", CALC_FIX), github.repository, await github.forge()
    repo.rules = {"pull_request": REVIEW, "required_status_checks": checks("ci", "lint")}
    repo.classic, pull = classic, await forge.pull(number)
    github.set_status(pull.head, "success")
    add_job(repo, pull.head, "ci")
    add_job(repo, pull.head, "optional")

    assert (await forge.readiness(pull, "owner")).waits == (
        'the required check "ci" (failure)',
        'the required check "lint" (not reported)',
        "an approving review",
    )


async def test_a_merge_is_repeated_only_while_the_base_rests_and_not_for_ever(github, monkeypatch):
    """GitHub gives this answer just after another merge, also when the base has not moved again."""
    monkeypatch.setattr(common, "PAUSE_SECONDS", 0)
    monkeypatch.setattr(common, "MERGE_TRIES", 3)
    number, repo, forge = github.pull("change", CALC_FIX), github.repository, await github.forge()
    pull, main = await forge.pull(number), await forge.tip("main")

    for onto, tries in (main, 3), ("an older commit", 1):
        repo.busy_merges = 9
        with pytest.raises(SetupError, match="405: Base branch was modified"):
            await forge.merge(pull, "squash", onto)
        assert (repo.busy_merges, github.merged()) == (9 - tries, [])
    repo.busy_merges = 2
    assert await forge.merge(pull, "squash", main) == await forge.tip("main") != main


async def test_a_merge_is_bound_to_its_head_and_made_once(github):
    """`sha`: GitHub's OpenAPI description of PUT /repos/{o}/{r}/pulls/{number}/merge"""
    number, forge = github.pull("change", CALC_FIX), await github.forge()
    pull, main = await forge.pull(number), await forge.tip("main")
    github.add_commit("change", {"NOTES": "Untested."})
    with pytest.raises(SetupError, match="409: Head branch was modified"):
        await forge.merge(pull, "squash", main)

    github.server.fail("PUT", 502, after=True)
    assert await forge.merge(await forge.pull(number), "squash", main) == await forge.tip("main")


def test_a_right_to_bypass_the_rules_is_never_used(team):
    """Such an account sees `BLOCKED` too: github.com/ibis-coordination/Harmonic/pull/541"""
    repo, number = team.hosted.repository, team.order("change")
    repo.rules["update"] = {"update_allows_fetch_and_merge": False}
    repo.bypassers.add("robot")
    team.bot.respond(number)
    assert 'merge state "blocked"' in team.answer(number)
    assert (team.hosted.merged(), team.check_runs) == ([], [])


def test_where_branches_must_be_up_to_date_there_is_no_batch(team):
    """`strict_required_status_checks_policy`: GitHub's OpenAPI description of that rule"""
    team.hosted.repository.rules["required_status_checks"] = checks("ci", strict=True)
    first, second = team.order("first"), team.order("second")
    team.bot.respond(first)
    team.assert_landed([first])
    assert "up to date with it. Update this one" in team.answer(second)


def test_squashes_that_share_commits_go_apart_and_a_copy_adds_nothing(team):
    github, lower = team.hosted, team.order("lower")
    github.clone.git("checkout", "-B", "main", "lower")
    upper = team.order("upper")
    github.clone.git("checkout", "-B", "main", team.start)
    copy = team.order("copy", files=feature("lower"))
    team.bot.respond(lower)
    team.assert_landed([lower, upper])
    assert "batch" not in team.answer(lower)
    assert "**Nothing to merge.**" in team.answer(copy)


@pytest.mark.parametrize("account", [APP, ACTIONS])
def test_a_merge_with_the_workflows_token_starts_no_workflow_and_says_so(team, account):
    """docs.github.com/en/actions/concepts/security/github_token"""
    github, number = team.hosted, team.order("change")
    team.bot.set(forge__token=github.server.tokens[account])
    github.repository.started.clear()
    team.bot.respond(number)

    [said] = github.said(number, by=account)
    assert github.merged() == [number]
    assert ("push" in github.repository.started) == (account == APP)
    assert ("starts no workflow on `main`" in said) == (account == ACTIONS)


def test_an_app_merges_though_its_token_ended_during_the_tests(team, monkeypatch):
    """The hour: GitHub's OpenAPI description of POST /app/installations/{id}/access_tokens"""
    server, number, judge = team.hosted.server, team.order("change"), BatchTest._judge
    server.app_token_seconds = 300
    team.bot.set(forge__app_id=1, forge__app_key=server.new_app_key())

    async def for_an_hour(self):
        result = await judge(self)
        server.expiries = dict.fromkeys(server.expiries, 0)
        return result

    monkeypatch.setattr(BatchTest, "_judge", for_an_hour)
    team.bot.respond(number)
    assert team.hosted.merged() == [number]


@pytest.mark.needs("bwrap")
def test_a_bots_pull_request_waits_for_our_required_check_and_gets_it(github_server, on, tmp_path):
    """A required check that never reports blocks for ever:
    docs.github.com/en/github/administering-a-repository/troubleshooting-required-status-checks"""
    github = Hosted(github_server, tmp_path / "clone", CALC | RUNNER)
    bot, number = on(github), github.pull("bump", CALC_FIX)
    bot.flags = ["--check", CHECK]
    github.repository.issue(number).author = "dependabot[bot]"
    github.repository.rules = {"required_status_checks": checks("mergewright")}
    github.comment(number, "@mergewright merge")
    assert '"mergewright" (not reported)' in bot.respond(number).out
    assert github.merged() == [number]


@pytest.mark.needs("bwrap")
def test_our_required_check_lets_a_fork_through_githubs_queue(github_server, on, tmp_path):
    """Only the queue merges: github.com/cncf/prow-github-actions/pull/166
    A required check must report on the group too: github.com/tamagui/tamagui/pull/4183"""
    github = Hosted(github_server, tmp_path / "clone", CALC | RUNNER)
    bot, repo, number = on(github), github.repository, github.pull("f", CALC_FIX, by="stranger")
    bot.flags = ["--check", CHECK]
    repo.rules = {"merge_queue": QUEUE, "required_status_checks": checks("mergewright")}
    bot.respond(number)

    assert "is in GitHub's merge queue" in bot.order(number, "merge")
    work_queue(repo)
    assert (github.merged(), "merge_group" in repo.started) == ([], True)

    group = {"head_sha": repo.merge_groups[number], "base_ref": "refs/heads/main"}
    bot.respond(None, issue=None, action="checks_requested", merge_group=group)
    work_queue(repo)
    bot.respond(number)
    assert f"as {group['head_sha']}, by GitHub's merge queue" in github.said(number)[-1]
    assert not any(each.startswith("PUT") for each in github.server.requests)


def test_githubs_queue_gets_only_what_passes_and_gives_back_what_is_stopped(team):
    """It hangs for the workflow's token: github.com/TYPO3-Documentation/render-guides/pull/1399"""
    github, bot, repo = team.hosted, team.bot, team.hosted.repository
    repo.rules["merge_queue"] = QUEUE
    held = team.order("held", files={".github/workflows/ci.yml": "on: push\n"})
    stopped, dropped = team.order("stopped"), team.order("dropped")
    bot.respond(held)
    assert ([*repo.merge_groups], "approve" in team.answer(held)) == ([stopped, dropped], True)

    del repo.merge_groups[dropped]
    bot.order(stopped, "stop")
    assert (repo.merge_groups, "has left GitHub's merge queue" in team.answer(dropped)) == (
        {},
        True,
    )

    bot.set(forge__token=github.server.tokens[ACTIONS])
    bot.order(late := team.order("late"), "help")
    assert "Give the Action an App's id and key" in github.said(late, by=ACTIONS)[0]
    assert repo.merge_groups == {}
