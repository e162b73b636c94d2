"""Each side of a change is tested on its own packages, and only approved ones are installed."""

from collections.abc import Iterable

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from worktrees.errors import ProjectError, SetupError
from worktrees.pool.pool import Pool
from worktrees.pool.setup_cache import fingerprint


class InstallError(ProjectError):
    """`setup` fails on a change, which is the change's fault and not the machine's."""


def changes_dependencies(findings: Iterable[Finding]) -> bool:
    return any(each.kind is Kind.DEPENDENCIES_CHANGED for each in findings)


async def pool_of_base(pool: Pool, base: str) -> Pool:
    """The pool itself, unless `setup` would install something else for that commit."""
    mirror, setup = pool.mirror, pool.project.setup
    if not setup or base == pool.base:
        return pool
    same = await fingerprint(mirror, base, setup) == await fingerprint(mirror, pool.base, setup)
    return pool if same else await pool.at(base)


async def pool_of_approved(pool: Pool, commit: str) -> Pool:
    """This runs the commit's `setup` with the network, so a person must have approved it."""
    try:
        return await pool.at(commit)
    except SetupError as error:
        cause = f"The change's dependencies cannot be installed. {error.cause}"
        raise InstallError(cause) from error
