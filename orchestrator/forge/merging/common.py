"""Both forges name unmet checks and send a merge in the same way."""

import asyncio
from collections.abc import Iterable, Mapping
from typing import Any

from orchestrator.forge.checks.statuses import PASSING
from orchestrator.forge.errors import Refused
from orchestrator.forge.rest.forge import RestForge
from orchestrator.forge.values import Pull
from worktrees.errors import InputError

MERGE_TRIES = 40
PAUSE_SECONDS = 0.5


def unmet_checks(required: Iterable[str], results: Iterable[tuple[str, str]]) -> list[str]:
    """`results` gives names with their states. Where two share a name, both must pass."""
    results, unmet = list(results), []
    for name in dict.fromkeys(required):
        states = [state for each, state in results if each == name] or ["not reported"]
        if state := next((each for each in states if each not in PASSING), None):
            unmet.append(f'the required check "{name}" ({state.replace("_", " ")})')
    return unmet


def behind(pull: Pull) -> InputError:
    return InputError(
        f"{pull.base} takes only a branch that is up to date with it.",
        "Update this one, and repeat the order.",
    )


async def send_merge(
    forge: RestForge, verb: str, pull: Pull, fields: Mapping[str, Any], onto: str, busy: str
) -> Any:
    """Just after a push, a forge is still checking the pull request, and says `busy`. The same
    request is then repeated, as long as the base stays at `onto`."""

    async def landed() -> Any:
        commit = (await forge.pull(pull.number)).merged_as
        return commit and {"sha": commit}

    path, tries_left = f"{forge.root}/pulls/{pull.number}/merge", MERGE_TRIES
    while True:
        try:
            return await forge.api.create(path, fields, landed, verb)
        except Refused as refusal:
            if not (tries_left := tries_left - 1) or busy not in refusal.text:
                raise
            await asyncio.sleep(PAUSE_SECONDS)
            if await forge.tip(pull.base) != onto:
                raise
