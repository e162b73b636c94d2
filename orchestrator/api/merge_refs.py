"""`merge` tests branches together, and lands those that pass."""

from collections.abc import Sequence

from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, open_mirror, open_runtime
from orchestrator.api.results import MergeResult
from orchestrator.changes.acceptance import acceptable_kinds
from orchestrator.changes.landing import MergeMethod
from orchestrator.changes.merge_queue import MergeQueue, check_installing, check_target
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
    method: str = "merge",
    accept: str | Sequence[str] | None = None,
    install: bool = False,
    no_sandbox: bool = False,
    observer: Observer = SILENT,
) -> MergeResult:
    """Test the refs together, and move `into` to exactly the commit that passed."""
    names = _listed(refs)
    if not names:
        raise InputError("There is nothing to merge.", "Name at least one ref.")
    if method not in set(MergeMethod):
        raise InputError(f"--method is `{method}`.", f"Use one of: {', '.join(MergeMethod)}.")
    how, kinds = MergeMethod(method), acceptable_kinds(_listed(accept))
    async with open_runtime(no_sandbox=no_sandbox) as (runtime, forges):
        mirror = await open_mirror(runtime, forges, repo)
        branch, branches = into or await mirror.default_branch(), Branches(mirror)
        if branch is None:
            raise InputError("No branch is checked out.", "Name the target with --into.")
        commits = {ref: await mirror.resolve(ref) for ref in names}
        target = await runtime.repositories.target(mirror, await branches.tip(branch), check=check)
        await check_target(branches, branch, target.project)
        check_installing(target.project, install, kinds)
        options = runtime.settings.commit
        ignored = await not_obeyed(mirror, target.base, options, branch, how)
        for warning in (*mirror.warnings, *ignored):
            observer.warning(warning)
        runtime.repositories.progress = observer.progress
        async with runtime.repositories.open(mirror, target) as repository:
            for warning in repository.pool.warnings:
                observer.warning(warning)
            observer.progress(f"checking with: {'; '.join(target.project.check)}")
            queue = MergeQueue(
                repository, branches, branch, options, install=install, method=how, accept=kinds
            )
            landing = await queue.land(commits, since=target.base)
    return redact_value(MergeResult(**landing.model_dump(), into=branch, start=target.base))


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
