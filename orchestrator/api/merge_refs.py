"""`merge` tests branches together, and lands those that pass."""

from collections.abc import Sequence

from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, open_mirror, open_runtime
from orchestrator.api.results import MergeResult
from orchestrator.changes.merge_queue import MergeQueue, check_target
from orchestrator.changes.packages import require_setup
from orchestrator.changes.users_git import not_obeyed
from orchestrator.secrets.redaction import redact_value
from worktrees.errors import InputError
from worktrees.git.branches import Branches


async def merge(
    refs: str | Sequence[str],
    *,
    into: str | None = None,
    repo: TextOrPath = ".",
    check: str | None = None,
    install: bool = False,
    no_sandbox: bool = False,
    observer: Observer = SILENT,
) -> MergeResult:
    """Test the refs together, and move `into` to exactly the commit that passed."""
    names = [refs] if isinstance(refs, str) else list(refs)
    if not names:
        raise InputError("There is nothing to merge.", "Name at least one ref.")
    async with open_runtime(no_sandbox=no_sandbox) as (runtime, forges):
        mirror = await open_mirror(runtime, forges, repo)
        branch, branches = into or await mirror.default_branch(), Branches(mirror)
        if branch is None:
            raise InputError("No branch is checked out.", "Name the target with --into.")
        commits = {ref: await mirror.resolve(ref) for ref in names}
        target = await runtime.repositories.target(mirror, await branches.tip(branch), check=check)
        await check_target(branches, branch, target.project)
        if install:
            require_setup(target.project)
        options = runtime.settings.commit
        for warning in (*mirror.warnings, *await not_obeyed(mirror, target.base, options, branch)):
            observer.warning(warning)
        runtime.repositories.progress = observer.progress
        async with runtime.repositories.open(mirror, target) as repository:
            for warning in repository.pool.warnings:
                observer.warning(warning)
            observer.progress(f"checking with: {'; '.join(target.project.check)}")
            queue = MergeQueue(repository, branches, branch, options, install=install)
            landing = await queue.land(commits, since=target.base)
    return redact_value(MergeResult(**landing.model_dump(), into=branch, start=target.base))
