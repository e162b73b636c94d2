"""`GiteaMerging` has Gitea apply its rules to a pull request, and merges it."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from orchestrator.forge.errors import Refused
from orchestrator.forge.merging.common import (
    MERGE_TRIES,
    PAUSE_SECONDS,
    behind,
    send_merge,
    unmet_checks,
)
from orchestrator.forge.merging.rights import on_gitea
from orchestrator.forge.rest.forge import RestForge
from orchestrator.forge.values import MergeRight, MergeStyle, Pull, Readiness

NO_COMMIT = "0" * 40
# Gitea refuses with one status for every reason, so only its words tell them apart.
BUSY = "try again later"
STYLE_IS_OFF = "not allowed an allowed merge style"
_RULES_MET = re.compile(f"{STYLE_IS_OFF}|head out of date")
_BEHIND = "behind the base branch"
_CHECKS = "required status checks"
_REVIEWS = {
    "enough approvals": "an approving review",
    "requested changes": "the approval of a reviewer who has requested changes",
    "official review requests": "the reviews that were requested",
}
_SWITCHES: dict[MergeStyle, str] = {
    "merge": "allow_merge_commits",
    "squash": "allow_squash_merge",
    "rebase": "allow_rebase",
    "rebase-merge": "allow_rebase_explicit",
    "fast-forward-only": "allow_fast_forward_only_merge",
}


class GiteaMerging:
    def __init__(self, forge: RestForge) -> None:
        self._forge = forge

    async def readiness(self, pull: Pull, login: str) -> Readiness:
        forge = self._forge
        repository, branch = await forge.api.get(forge.root), await forge.branch(pull.base)
        styles = tuple(style for style, switch in _SWITCHES.items() if repository.get(switch))
        rule = await self._rule(branch)
        right = await on_gitea(forge, pull, login, rule) if branch["protected"] else MergeRight()
        only_forward = styles == ("fast-forward-only",)
        if only_forward and not await self._is_up_to_date(pull):
            raise behind(pull)
        # Asked to merge one with an open dependency, Gitea answers as in an outage.
        needed = await forge.optional(f"/issues/{pull.number}/dependencies")
        waits = [f"its dependency {each['html_url']}" for each in needed if each["state"] == "open"]
        doubt = ""
        if styles and not waits and (refusal := await self._try(pull, styles)):
            if BUSY in refusal.text:
                doubt = f"{refusal.cause} It says so of a conflict too."
            else:
                waits = await self._unmet(pull, branch, refusal)
        alone = only_forward or bool(rule and rule["block_on_outdated_branch"])
        return Readiness(waits=tuple(waits), doubt=doubt, styles=styles, alone=alone, right=right)

    async def merge(self, pull: Pull, style: MergeStyle, onto: str) -> str:
        await send_merge(self._forge, "POST", pull, _fields(style, pull.head), onto, BUSY)
        return (await self._forge.pull(pull.number)).merged_as or await self._forge.tip(pull.base)

    async def _try(self, pull: Pull, allowed: Sequence[MergeStyle]) -> Refused | None:
        """Gitea has no dry run, but it applies its rules before it looks at the style and the
        head. A style that is off spares it the clone in which it would compare the head."""
        style = next((each for each in _SWITCHES if each not in allowed), allowed[0])
        path, answer = f"{self._forge.root}/pulls/{pull.number}/merge", None
        for _ in range(MERGE_TRIES):
            try:
                await self._forge.api.send("POST", path, _fields(style, NO_COMMIT))
            except Refused as refusal:
                answer = None if _RULES_MET.search(refusal.text) else refusal
            if not (answer and BUSY in answer.text):
                break
            await asyncio.sleep(PAUSE_SECONDS)
        return answer

    async def _unmet(self, pull: Pull, branch: Any, refusal: Refused) -> list[str]:
        """Gitea names only the first rule that is not met. Raises if waiting cannot meet it."""
        if _BEHIND in refusal.text:
            raise behind(pull)
        if reviews := [wait for words, wait in _REVIEWS.items() if words in refusal.text]:
            return reviews
        if _CHECKS not in refusal.text:
            raise refusal
        results, required = await self._forge.results(pull.head), list[str]()
        for pattern in branch["status_check_contexts"] or ["*"]:
            glob = re.escape(pattern).replace(r"\*", ".*")
            required += [name for name, _ in results if re.fullmatch(glob, name)] or [pattern]
        return unmet_checks(required, results) or ["the required checks"]

    async def _is_up_to_date(self, pull: Pull) -> bool:
        found = await self._forge.api.get(f"{self._forge.root}/pulls/{pull.number}")
        return bool(found["merge_base"] == await self._forge.tip(pull.base))

    async def _rule(self, branch: Any) -> Any:
        """Only an administrator may read it."""
        if not (branch["protected"] and self._forge.permissions.get("admin")):
            return None
        rules = await self._forge.api.get(f"{self._forge.root}/branch_protections")
        name = branch["effective_branch_protection_name"]
        return next((each for each in rules if each["rule_name"] == name), None)


def _fields(style: MergeStyle, head: str) -> dict[str, str]:
    return {"Do": style, "head_commit_id": head}
