"""This module runs the project's formatter on a worker's files."""

from orchestrator.flow.context import Context
from orchestrator.records.run import Job


async def formatted(context: Context, job: Job, tree: str) -> str:
    """Run the project's formatter, and keep what it did to the files that the worker changed."""
    command = context.project.format
    if not command:
        return tree
    context.record.show("formatting", job.contract.id)
    async with context.pool.lease(job.start, tree) as worktree:
        done = await worktree.run(command, timeout=context.limits.check_timeout)
        result = await worktree.snapshot()
    if done.exit_code:
        await context.record.warn(f"`format` exited with status {done.exit_code}.")
    changed = [change.path for change in await context.mirror.changes(job.start, tree)]
    return await context.mirror.overlay(tree, result, changed)
