"""The gate alone judges a pull request or a merge group here. That costs nothing."""

import logging
from collections.abc import Awaitable, Callable
from functools import partial

from orchestrator.bot.check import report
from orchestrator.bot.starter import Starter
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.changes.verify import Verification, gate_ref
from orchestrator.forge.errors import ForgeDown, Refused
from orchestrator.forge.values import CheckReport, Pull
from orchestrator.gate.kinds import Kind
from orchestrator.records.request import Target
from worktrees.errors import SetupError
from worktrees.git.mirror import Mirror

log = logging.getLogger(__name__)


async def check_pull(starter: Starter, pull: Pull, *, post: bool = True) -> CheckReport:
    ledger = (await Discussion.read(starter.forge, pull.number)).ledger
    prepare = partial(starter.target_of, pull)
    return await _check(starter, pull.head, prepare, lambda _: ledger.approved == pull.head, post)


async def check_group(starter: Starter, head: str, base: str, *, post: bool = True) -> CheckReport:
    """A pull request joins GitHub's queue only once its own check has passed, so its holds were
    accepted. A group may hold anybody's code, and so is never trusted."""
    prepare = partial(starter.target_at, base, head, trusted=False)
    return await _check(starter, head, prepare, _could_tell, post)


def _could_tell(verification: Verification) -> bool:
    """A check that is red on both sides says nothing of the group, and nobody has accepted that."""
    return all(each.kind is not Kind.CHECK_STILL_RED for each in verification.judgement.findings)


async def _check(
    starter: Starter,
    head: str,
    prepare: Callable[[], Awaitable[tuple[Mirror, Target]]],
    accepts_holds: Callable[[Verification], bool],
    post: bool,
) -> CheckReport:
    advisory = starter.runtime.settings.bot.advisory
    if post:
        await starter.forge.report(head, report.started(advisory=advisory))
    try:
        mirror, target = await prepare()
        async with starter.runtime.repositories.open(mirror, target) as repository:
            verification = await gate_ref(repository, target.base, head, expect=None)
    except (ForgeDown, Refused):
        raise
    except SetupError as error:
        result = report.unverified(head, error, advisory=advisory)
    else:
        approved = accepts_holds(verification)
        result = report.judged(head, verification, approved=approved, advisory=advisory)
    log.info("%s", result.summary)
    if post:
        await starter.forge.report(head, result)
    return result
