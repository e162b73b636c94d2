"""A forge judges a merge by our account. These functions ask about the person who ordered it."""

from typing import Any

from orchestrator.forge.errors import Refused
from orchestrator.forge.graphql import graphql
from orchestrator.forge.rest.forge import RestForge
from orchestrator.forge.values import MergeRight, Pull
from worktrees.errors import InputError

PUSH_LIST = """query($owner: String!, $name: String!, $number: Int!, $login: String!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) {
      baseRef { branchProtectionRule {
        restrictsPushes
        pushAllowances(first: 100) { nodes { actor {
          ... on User { login }
          ... on Team { members(query: $login, first: 100) { nodes { login } } }
        } } }
      } }
    }
  }
}"""
_READ_ON_GITHUB = "let the bot read the repository's administration and the organisation's members"


async def teams(forge: RestForge) -> Any:
    try:
        return await forge.api.get(f"{forge.root}/teams")
    except Refused as refusal:
        if refusal.status == 405:  # The owner is a person.
            return []
        raise


async def on_github(
    forge: RestForge, pull: Pull, login: str, *, in_organisation: bool, restricts_updates: bool
) -> MergeRight:
    """Only an organisation's classic rule can have a list of who may push."""
    right = MergeRight()
    if in_organisation and await _has_classic_rule(forge, pull.base):
        right = await _by_push_list(forge, pull, login)
    if restricts_updates and not right.unproven:  # Only the ruleset's editors see who is exempt.
        return await _unseen(forge, login, "use a classic rule's list in place of the ruleset's")
    return right


async def on_gitea(forge: RestForge, pull: Pull, login: str, rule: Any) -> MergeRight:
    """For a protected branch. `rule` is None if we may not read it. Its push list does not
    apply to merges."""
    if not rule:
        return await _unseen(forge, login, f"make {forge.me} an administrator")
    if not rule["enable_merge_whitelist"]:
        return MergeRight()
    listed = list(rule["merge_whitelist_usernames"] or ())
    for team in await teams(forge) if login not in listed else ():
        if team["name"] in (rule["merge_whitelist_teams"] or ()):
            try:
                members = await forge.api.pages(f"/teams/{team['id']}/members", forge.PAGE)
            except Refused:
                return await _unseen(forge, login, f"let {forge.me} read the organisation's teams")
            listed += [each["login"] for each in members]
    return await _held_to(listed, forge, pull, login)


async def _has_classic_rule(forge: RestForge, name: str) -> bool:
    branch = await forge.branch(name)
    return bool((branch.get("protection") or {}).get("enabled", branch["protected"]))


async def _by_push_list(forge: RestForge, pull: Pull, login: str) -> MergeRight:
    owner, name = forge.repository.name.split("/")
    given = {"owner": owner, "name": name, "number": pull.number, "login": login}
    try:
        found = (await graphql(forge.api, PUSH_LIST, **given))["repository"]["pullRequest"]
    except Refused:
        return await _unseen(forge, login, _READ_ON_GITHUB)
    if not (rule := (found["baseRef"] or {}).get("branchProtectionRule")):
        return await _unseen(forge, login, _READ_ON_GITHUB)
    if not rule["restrictsPushes"]:
        return MergeRight()
    actors = [each["actor"] for each in rule["pushAllowances"]["nodes"]]
    members = [each for a in actors if a and "members" in a for each in a["members"]["nodes"]]
    listed = [each["login"] for each in (*actors, *members) if each and "login" in each]
    if None in actors and login not in listed:  # A team that we may not see.
        return await _unseen(forge, login, _READ_ON_GITHUB)
    return await _held_to(listed, forge, pull, login)


async def _held_to(listed: list[str], forge: RestForge, pull: Pull, login: str) -> MergeRight:
    if login in listed or await _needs_no_list(forge, login):
        return MergeRight(restricted=True)
    raise InputError(
        f"{login} may not merge into {pull.base}.",
        "Ask someone whom its rule lists, or an administrator, to give the order.",
    )


async def _unseen(forge: RestForge, login: str, how_to_see: str) -> MergeRight:
    proven = await _needs_no_list(forge, login)
    return MergeRight(restricted=True, unproven="" if proven else how_to_see)


async def _needs_no_list(forge: RestForge, login: str) -> bool:
    """An administrator could change the list, and our own account borrows nothing."""
    if login in (forge.me, forge.repository.name.partition("/")[0]):
        return True
    try:
        return await forge.permission(login) in ("admin", "owner")
    except Refused as refusal:
        if refusal.status != 403:  # Gitea tells only an administrator.
            raise
        return False
