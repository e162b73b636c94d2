"""On a protected branch, the bot's `merge` does only what the person who orders it could."""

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


@pytest.mark.parametrize(("behind", "role"), [(False, "write"), (True, "admin")])
def test_giteas_refusal_is_final_and_quoted(gitea, protect, on, behind, role):
    bot, number = ready(on, gitea)
    gitea.call("PUT", "/collaborators/robot", {"permission": role})
    main = gitea.add_commit("main", {"NOTES": "More."}) if behind else gitea.fetch()["main"]
    head = gitea.fetch()["change"]
    protect(enable_status_check=True, status_check_contexts=["ci"], block_on_rejected_reviews=True)
    gitea.set_status(head, "failure")
    reviews = f"/pulls/{number}/reviews"
    gitea.call("POST", reviews, {"event": "REQUEST_CHANGES", "body": "No."}, by="robot")

    assert "required status checks" in bot.order(number, "merge")
    gitea.set_status(head, "success")
    assert "requested changes" in bot.order(number, "merge")
    assert gitea.fetch()["main"] == main

    gitea.call("POST", reviews, {"event": "APPROVED", "body": "Yes."}, by="robot")
    assert "**Merged**" in bot.order(number, "merge")
    assert head in gitea.clone.git("rev-list", gitea.fetch()["main"])


def test_gitea_merges_only_for_those_whom_the_rule_lists(gitea, protect, on):
    bot, number = ready(on, gitea)
    main = gitea.fetch()["main"]
    protect(enable_merge_whitelist=True, merge_whitelist_usernames=["robot"])

    assert "Make robot an administrator" in bot.order(number, "merge", by="stranger")
    gitea.call("PUT", "/collaborators/robot", {"permission": "admin"})
    assert "stranger may not merge" in bot.order(number, "merge", by="stranger")
    assert gitea.fetch()["main"] == main

    listed = {"enable_merge_whitelist": True, "merge_whitelist_usernames": ["robot", "stranger"]}
    gitea.call("PATCH", "/branch_protections/main", listed)
    assert "**Merged**" in bot.order(number, "merge", by="stranger")


async def test_gitea_merges_for_the_members_of_a_listed_team(gitea):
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
    token = server.token("robot", "write:repository", "read:user", "read:organization")
    forge = await connect(gitea.options(token=token), f"{server.url}/{org}/{gitea.name}.git")
    pull = await forge.pull(number)

    await forge.check_merge(pull, "stranger")
    with pytest.raises(SetupError, match="owner may not merge"):
        await forge.check_merge(pull, "owner")
    assert (await forge.pull(number)).open


def test_with_fast_forwards_off_gitea_gets_a_push_only_where_any_writer_may_push(
    gitea, protect, on
):
    bot, number = ready(on, gitea)
    gitea.call("PATCH", "", {"has_pull_requests": True, "allow_fast_forward_only_merge": False})
    before = gitea.fetch()
    protect()

    assert "merge style" in bot.order(number, "merge")
    assert gitea.fetch() == before

    gitea.call("DELETE", "/branch_protections/main")
    assert "**Merged**" in bot.order(number, "merge")
    assert gitea.fetch()["main"] == before["change"]


def test_github_gets_no_push_past_its_rules(github, on):
    bot, number = ready(on, github)
    before, repository = github.fetch(), github.repository
    repository.protected.add("main")
    repository.writers.add("stranger")

    for state in ("blocked", "behind", "a state of the future"):
        repository.issue(number).merge_state = state
        assert state in bot.order(number, "merge")
    repository.issue(number).merge_state = "clean"
    assert "whether stranger may" in bot.order(number, "merge", by="stranger")
    assert github.fetch() == before

    assert "**Merged**" in bot.order(number, "merge")
    assert github.fetch()["main"] == before["change"]


def test_a_refusal_that_comes_during_the_tests_stands(quick, on, tmp_path):
    bot, number = ready(on, quick)
    before, tested = quick.fetch(), tmp_path / "tested"
    bot.flags = ["--check", f"touch {tested}; {bot.cli.check}", "--no-sandbox"]
    ask = quick.memory.check_merge

    async def check_merge(pull, login):
        quick.memory.merge_refusal = tested.exists() and "Changes were requested"
        await ask(pull, login)

    quick.memory.check_merge = check_merge

    assert "Changes were requested" in bot.order(number, "merge")
    assert quick.fetch() == before
