"""A sweep that nobody watches wastes no paid work, and says when it could not publish some."""

import pytest

from orchestrator.api.opening import open_runtime
from orchestrator.bot.forges import branches_of
from orchestrator.forge.errors import Refused
from tests.forge.hosted import LABEL
from tests.servers.github import ACTIONS, APP
from tests.servers.github_checks import add_job
from worktrees.errors import SetupError


async def branches_on(forge, hosted, ref="main"):
    async with open_runtime(no_sandbox=True) as (runtime, _):
        mirror = await runtime.repositories.mirror(str(hosted.clone.path))
        await mirror.resolve(ref)
        return await branches_of(forge, mirror)


def test_a_ban_on_pull_requests_is_found_before_any_spending(github, on, play):
    """GitHub's words: github.com/peter-evans/create-pull-request/issues/3979"""
    bot = on(github)
    bot.set(forge__token=github.server.tokens[ACTIONS])
    github.issue(labels=[LABEL])
    github.repository.actions_may_open_pulls = False
    said = " ".join(bot.sweep(status=2).err.split())
    assert "not permitted" in said and "Allow GitHub Actions to create" in said
    assert (play.calls(), github.pulls()) == ([], [])


def test_our_own_failed_sweep_is_no_red_branch(github, on, play):
    """A scheduled job runs on the default branch's last commit:
    docs.github.com/en/actions/using-workflows/events-that-trigger-workflows#schedule"""
    bot = on(github)
    bot.set(sweep__red_branch=True)
    github.define_label()
    add_job(github.repository, github.fetch()["main"], "sweep", workflow="Mergewright sweep")
    bot.sweep()
    assert (github.repository.issues, play.calls()) == ({}, [])


@pytest.mark.slow
@pytest.mark.parametrize("moved", [False, True])
def test_a_refused_pull_request_turns_the_sweep_red_and_its_branch_is_used_later(
    quick, on, play, monkeypatch, moved
):
    async def refuse(*_):
        raise Refused("POST /pulls", 403, {}, "No")

    bot = on(quick)
    first, _ = quick.issue(labels=[LABEL]), quick.issue(labels=[LABEL])
    with monkeypatch.context() as patch:
        patch.setattr(quick.memory, "open_pull", refuse)
        assert "not published" in bot.sweep(status=1).err
    [branch] = quick.fetch().keys() - {"main"}
    if moved:
        quick.add_commit(branch, {"NOTES": "Nobody has tested this."})

    bot.forget()
    bot.set(sweep__failure_weight=0, sweep__max_open_prs=1)
    bot.sweep()
    [pull] = quick.pulls()
    runs = len({call.run for call in play.calls()})
    assert (pull["head"]["ref"] == branch, runs) == ((False, 2) if moved else (True, 1))
    assert f"Fixes #{first}" in pull["body"] and "test_double_three" in pull["body"]
    assert quick.status(pull["head"]["sha"]) == "success"


async def test_an_apps_token_ends_after_its_hour_and_only_the_app_gets_another(github):
    """The hour: GitHub's OpenAPI description of POST /app/installations/{id}/access_tokens"""
    server = github.server
    server.app_token_seconds = 300
    app = await github.forge(token=None, app_id=1, app_key=server.new_app_key())
    handed_one = await github.forge(token=await app.token())
    branches = await branches_on(app, github)
    assert await branches.tip("main")
    server.expiries = dict.fromkeys(server.expiries, 0)

    assert await branches.create("later", github.clone.git("rev-parse", "main"))
    with pytest.raises(Refused, match="401"):
        await handed_one.open_pulls()


async def test_a_refusal_is_quoted_with_its_reasons(github):
    """A 422's `errors`: github.com/peter-evans/create-pull-request/issues/1174"""
    forge, _ = await github.forge(), github.clone
    for branch, reason in ("main", "No commits between"), ("gone", "PullRequest head invalid"):
        with pytest.raises(Refused, match=f"Validation Failed: {reason}"):
            await forge.open_pull(branch, "main", "Title", "Body", draft=False)


async def test_a_push_of_workflows_names_the_permission_that_it_lacks(github):
    """GitHub's words: github.com/peter-evans/create-pull-request/issues/1713"""
    github.clone.branch("ci", {".github/workflows/ci.yml": "on: push\n"})
    branches = await branches_on(await github.forge(APP), github, "ci")
    commit = github.clone.git("rev-parse", "ci")
    with pytest.raises(SetupError, match="needs an App with the `workflows` permission"):
        await branches.create("ci", commit)
    github.repository.app_permissions.add("workflows")
    assert await branches.create("ci", commit)
