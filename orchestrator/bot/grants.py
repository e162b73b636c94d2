"""This module alone decides whose code gets what the operator grants to the sandbox."""

from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.state import ThreadState
from orchestrator.bot.thread.trust import Trust
from orchestrator.config.bot import BotOptions
from orchestrator.forge.protocol import Forge
from orchestrator.forge.values import Pull
from orchestrator.gate.reading.patch import load
from orchestrator.gate.rules.dependencies import check_dependencies
from orchestrator.records.request import Target
from worktrees.errors import InputError
from worktrees.git.mirror import Mirror


class UnapprovedError(InputError):
    """The work would install packages that no person has accepted."""


async def is_trusted(forge: Forge, options: BotOptions, pull: Pull) -> bool:
    """A branch of the repository is not enough: anyone may open a pull request from one, and
    other bots push new packages to theirs."""
    if pull.fork:
        return False
    if pull.author.login == forge.me or await Trust(forge, options).trusts(pull.author):
        return True
    return (await Discussion.read(forge, pull.number)).ledger.approved == pull.head


async def at_head(
    mirror: Mirror, target: Target, pull: Pull, ledger: ThreadState, name: str
) -> Target:
    """The target of a follow-up. Its `setup` runs on the pull request's code, with the network."""
    moved = target.model_copy(update={"base": pull.head})
    if not target.project.setup or ledger.approved == pull.head:
        return moved
    accepted = await mirror.merge_base(target.base, pull.head) or target.base
    if ledger.approved in (await mirror.git("rev-list", f"{accepted}..{pull.head}")).split():
        accepted = ledger.approved or accepted
    patch = await load(mirror, target.project, accepted, pull.head)
    if changes := [finding.message for finding in check_dependencies(patch)]:
        raise UnapprovedError(
            f"{changes[0]} `setup` would run on that with the network.",
            f"Say `@{name} approve` first.",
        )
    return moved.model_copy(update={"trusted": False})
