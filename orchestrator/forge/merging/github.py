"""`GitHubMerging` reads a branch's protection and rulesets, and merges or joins GitHub's queue."""

import asyncio
from typing import Any
from urllib.parse import quote

from orchestrator.forge.checks.runs import GitHubChecks
from orchestrator.forge.errors import Refused
from orchestrator.forge.graphql import graphql
from orchestrator.forge.merging.common import behind, send_merge, unmet_checks
from orchestrator.forge.merging.rights import on_github
from orchestrator.forge.rest.forge import RestForge
from orchestrator.forge.values import MergeRight, MergeStyle, Pull, Readiness
from worktrees.errors import InputError, MachineError

WORKFLOW_ACCOUNT = "github-actions[bot]"
"""It is behind `GITHUB_TOKEN`, and what it does starts no workflow."""
STATE = """query($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    isInOrganization mergeCommitAllowed squashMergeAllowed rebaseMergeAllowed
    pullRequest(number: $number) {
      id mergeStateStatus reviewDecision isMergeQueueEnabled isInMergeQueue
      baseRef { refUpdateRule { requiresLinearHistory requiresSignatures } }
    }
  }
}"""
ENQUEUE = """mutation($id: ID!, $head: GitObjectID!) {
  enqueuePullRequest(input: {pullRequestId: $id, expectedHeadOid: $head}) { clientMutationId }
}"""
DEQUEUE = """mutation($id: ID!) { dequeuePullRequest(input: {id: $id}) { clientMutationId } }"""
MERGEABLE = ("CLEAN", "HAS_HOOKS", "UNSTABLE")
"""The states in which a branch's rules are met. `UNSTABLE` has a red check that is optional."""
STATE_TRIES = 20
_REVIEWS = {
    "REVIEW_REQUIRED": "an approving review",
    "CHANGES_REQUESTED": "the approval of a reviewer who has requested changes",
}
_SWITCHES: dict[MergeStyle, str] = {
    "merge": "mergeCommitAllowed",
    "squash": "squashMergeAllowed",
    "rebase": "rebaseMergeAllowed",
}
Rules = dict[str, list[Any]]
"""By a rule's type, its parameters in each ruleset that has it."""


class GitHubMerging:
    def __init__(self, forge: RestForge, checks: GitHubChecks) -> None:
        self._forge = forge
        self._checks = checks

    async def readiness(self, pull: Pull, login: str) -> Readiness:
        """GitHub lets an account that may bypass the rules merge without asking for that. So its
        merge state decides, and the rules are read only to explain it and to choose a method."""
        repository = await self._settled_state(pull)
        found, rules = repository["pullRequest"], await self._rules(pull.base)
        state, has_queue = found["mergeStateStatus"], found["isMergeQueueEnabled"]
        if found["isInMergeQueue"]:
            return Readiness(styles=_styles(repository, rules), has_queue=True, in_queue=True)
        if has_queue and self._forge.me == WORKFLOW_ACCOUNT:
            raise MachineError(
                "GitHub starts no workflow for a merge group that the workflow's own token makes.",
                "Give the Action an App's id and key, or add it to GitHub's queue yourself.",
            )
        right = MergeRight()
        if self._forge.me != WORKFLOW_ACCOUNT:  # Any writer's own workflow has that token.
            right = await on_github(
                self._forge,
                pull,
                login,
                in_organisation=repository["isInOrganization"],
                restricts_updates="update" in rules,
            )
        if state == "DIRTY":
            remedy = f"Merge {pull.base} into it, resolve that, and repeat the order."
            raise InputError(f"GitHub finds that it conflicts with {pull.base}.", remedy)
        if state == "BEHIND" and not has_queue:
            raise behind(pull)
        waits: list[str] = []
        if has_queue or state not in MERGEABLE:
            waits = await self._unmet(pull, rules, found["reviewDecision"])
            if not (waits or has_queue or state == "UNKNOWN"):  # Its queue judges for itself.
                waits = [f'a rule of {pull.base}: GitHub gives the merge state "{state.lower()}"']
        strict = "strict_required_status_checks_policy"
        return Readiness(
            waits=tuple(waits),
            doubt="GitHub has not worked out whether it can be merged." * (state == "UNKNOWN"),
            styles=_styles(repository, rules),
            alone=not has_queue and any(r[strict] for r in rules.get("required_status_checks", ())),
            has_queue=has_queue,
            right=right,
        )

    async def merge(self, pull: Pull, style: MergeStyle, onto: str) -> str:
        fields, busy = {"sha": pull.head, "merge_method": style}, "Base branch was modified"
        return str((await send_merge(self._forge, "PUT", pull, fields, onto, busy))["sha"])

    async def join_queue(self, pull: Pull) -> None:
        found = (await self._state(pull))["pullRequest"]
        if not found["isInMergeQueue"]:
            await graphql(self._forge.api, ENQUEUE, id=found["id"], head=pull.head)

    async def leave_queue(self, pull: Pull) -> None:
        found = (await self._state(pull))["pullRequest"]
        if found["isInMergeQueue"]:
            await graphql(self._forge.api, DEQUEUE, id=found["id"])

    async def _state(self, pull: Pull) -> Any:
        owner, name = self._forge.repository.name.split("/")
        data = await graphql(self._forge.api, STATE, owner=owner, name=name, number=pull.number)
        return data["repository"]

    async def _settled_state(self, pull: Pull) -> Any:
        """GitHub works it out in the background, once it is asked."""
        for _ in range(STATE_TRIES):
            repository = await self._state(pull)
            if repository["pullRequest"]["mergeStateStatus"] != "UNKNOWN":
                break
            await asyncio.sleep(1)
        return repository

    async def _rules(self, branch: str) -> Rules:
        rules: Rules = {}
        try:
            for rule in await self._forge.optional(f"/rules/branches/{quote(branch, safe='')}"):
                rules.setdefault(rule["type"], []).append(rule.get("parameters") or {})
        except Refused as refusal:
            if refusal.status != 403:  # A private repository on the free plan has no rulesets.
                raise
        return rules

    async def _unmet(self, pull: Pull, rules: Rules, decision: str | None) -> list[str]:
        protection = (await self._forge.branch(pull.base)).get("protection") or {}
        required = list((protection.get("required_status_checks") or {}).get("contexts", ()))
        for rule in rules.get("required_status_checks", ()):
            required += [each["context"] for each in rule["required_status_checks"]]
        results = await self._forge.results(pull.head) + await self._checks.results(pull.head)
        reviews = [_REVIEWS[decision]] if decision in _REVIEWS else []
        return unmet_checks(required, results) + reviews


def _styles(repository: Any, rules: Rules) -> tuple[MergeStyle, ...]:
    if queues := rules.get("merge_queue"):
        return (queues[0]["merge_method"].lower(),)
    classic = (repository["pullRequest"]["baseRef"] or {}).get("refUpdateRule") or {}
    allowed = {style for style, switch in _SWITCHES.items() if repository[switch]}
    for rule in rules.get("pull_request", ()):
        allowed &= set(rule.get("allowed_merge_methods") or allowed)
    if "required_linear_history" in rules or classic.get("requiresLinearHistory"):
        allowed.discard("merge")
    if "required_signatures" in rules or classic.get("requiresSignatures"):
        allowed.discard("rebase")  # GitHub signs a merge or a squash, but no rebased commit.
    return tuple(style for style in _SWITCHES if style in allowed)
