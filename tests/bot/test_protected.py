"""On Gitea, the bot's `merge` obeys each kind of rule, and goes round none."""

import pytest

from orchestrator.forge.connect import connect
from tests.repos import CALC_FIX
from worktrees.errors import SetupError

RULES = {"rule_name": "main", "enable_push": True, "enable_push_whitelist": True}


@pytest.fixture
def protect(gitea):
    """The stranger becomes a writer. Only the robot may push to main, once this is called."""
    gitea.call("PUT", "/collaborators/stranger", {"permission": "write"})

    def add_rule(**rules):
        fields = RULES | {"push_whitelist_usernames": ["robot"]} | rules
        gitea.call("POST", "/branch_protections", fields)

    return add_rule


def ready(on, hosted):
    bot = on(hosted)
    bot.set(bot__verify_pulls=False)
    return bot, hosted.pull("change", CALC_FIX)


def test_an_administrator_that_may_push_waits_like_anyone_and_a_refusal_is_quoted(
    gitea, protect, on
):
    bot, number = ready(on, gitea)
    gitea.call("PUT", "/collaborators/robot", {"permission": "admin"})
    main, head = gitea.fetch()["main"], gitea.head(number)
    protect(enable_status_check=True, status_check_contexts=["c*"], block_on_rejected_reviews=True)
    gitea.set_status(head, "failure")
    gitea.judge(number, approves=False)

    def answer():
        bot.respond(number)
        return gitea.said(number)[-1]

    assert '"ci" (failure)' in bot.order(number, "merge")
    gitea.set_status(head, "success")
    assert "requested changes" in answer()
    gitea.judge(number)
    listed = {"enable_merge_whitelist": True, "merge_whitelist_usernames": ["owner"]}
    gitea.call("PATCH", "/branch_protections/main", listed)
    assert "HTTP 405: User not allowed to merge PR. Put that right" in answer()
    assert (gitea.fetch()["main"], len(gitea.said(number))) == (main, 1)


async def test_where_the_bot_can_read_who_may_merge_only_they_give_the_order(gitea):
    number, server, org = gitea.pull("change", CALC_FIX), gitea.server, f"org-{gitea.name}"

    def call(verb, path, fields=None):
        return server.call("admin", verb, path, fields)

    call("POST", "/orgs", {"username": org})
    call("POST", f"/repos/owner/{gitea.name}/transfer", {"new_owner": org})
    team = {"name": "mergers", "units_map": {"repo.code": "write", "repo.pulls": "write"}}
    team = call("POST", f"/orgs/{org}/teams", team | {"includes_all_repositories": True}).json()
    for login in ("robot", "stranger"):
        call("PUT", f"/teams/{team['id']}/members/{login}")
    root = f"/repos/{org}/{gitea.name}"
    call("PUT", f"{root}/collaborators/robot", {"permission": "admin"})
    listed = {"enable_merge_whitelist": True, "merge_whitelist_teams": ["mergers"]}
    call("POST", f"{root}/branch_protections", {"rule_name": "ma*"} | listed)
    token = server.token(
        "robot", "write:repository", "read:issue", "read:user", "read:organization"
    )
    forge = await connect(gitea.options(token=token), f"{server.url}/{org}/{gitea.name}.git")
    pull = await forge.pull(number)

    assert not (await forge.readiness(pull, "stranger")).waits
    with pytest.raises(SetupError, match="owner may not merge"):
        await forge.readiness(pull, "owner")
    assert (await forge.pull(number)).open


async def test_gitea_merges_only_the_head_that_it_is_given_and_only_up_to_date(gitea, protect):
    number, other = gitea.pull("change", CALC_FIX), gitea.pull("other", {"NOTES": "More."})
    protect(block_on_outdated_branch=True)
    forge = await gitea.forge()
    pull, main = await forge.pull(number), await forge.tip("main")

    with pytest.raises(SetupError, match="head out of date"):
        await forge.merge(pull.model_copy(update={"head": main}), "squash", main)
    assert await forge.merge(pull, "rebase", main) == gitea.fetch()["main"] != main
    with pytest.raises(SetupError, match="up to date"):
        await forge.readiness(await forge.pull(other), "owner")


async def test_a_dependency_a_conflict_and_fast_forwards_only(gitea, monkeypatch):
    number, rival = gitea.pull("change", CALC_FIX), gitea.pull("rival", {"calc.py": "x = 1\n"})
    forge, needed = await gitea.forge(), gitea.issue()
    pull, link = await forge.pull(number), {"owner": "owner", "repo": gitea.name, "index": needed}
    gitea.call("POST", f"/issues/{number}/dependencies", link)
    assert (await forge.readiness(pull, "owner")).waits[0].endswith(f"/issues/{needed}")
    gitea.edit(needed, state="closed")

    others = ("merge_commits", "rebase", "rebase_explicit", "squash_merge")
    styles = {f"allow_{name}": False for name in others} | {"allow_fast_forward_only_merge": True}
    gitea.call("PATCH", "", {"has_pull_requests": True} | styles)
    readiness = await forge.readiness(pull, "owner")
    assert (readiness.styles, readiness.alone) == (("fast-forward-only",), True)
    assert await forge.fast_forward(number, pull.head)
    with pytest.raises(SetupError, match="up to date"):
        await forge.readiness(await forge.pull(rival), "owner")

    gitea.call("PATCH", "", {"has_pull_requests": True, "allow_squash_merge": True})
    monkeypatch.setattr("orchestrator.forge.merging.gitea.MERGE_TRIES", 2)
    assert "conflict" in (await forge.readiness(await forge.pull(rival), "owner")).doubt
