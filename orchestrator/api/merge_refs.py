"""`merge` tests branches together, and lands those that pass."""

from collections.abc import Sequence

from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, open_source
from orchestrator.api.results import MergeResult
from orchestrator.changes.acceptance import acceptable_kinds
from orchestrator.changes.landing import MergeMethod
from orchestrator.changes.merge_queue import MergeQueue, check_installing, check_target
from orchestrator.changes.recording import Recorder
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
    settings, _, repositories, mirror = await open_source(repo, no_sandbox=no_sandbox)
    recorder = Recorder(settings, mirror, observer.warning)
    branch, branches = into or await mirror.default_branch(), Branches(mirror)
    if branch is None:
        raise InputError("No branch is checked out.", "Name the target with --into.")
    commits = {ref: await mirror.resolve(ref) for ref in names}
    target = await repositories.target(mirror, await branches.tip(branch), check=check)
    await check_target(branches, branch, target.project)
    check_installing(target.project, install, kinds)
    options = settings.commit
    ignored = await not_obeyed(mirror, target.base, options, branch, how)
    for warning in (*mirror.warnings, *ignored):
        observer.warning(warning)
    repositories.progress = observer.progress
    async with repositories.open(mirror, target) as repository:
        for warning in repository.pool.warnings:
            observer.warning(warning)
        observer.progress(f"checking with: {'; '.join(target.project.check)}")
        queue = MergeQueue(
            repository, branches, branch, options, install=install, method=how, accept=kinds
        )
        landing = await queue.land(commits, since=target.base)
    ruling_id = await recorder.landing(names, branch, target.base, landing)
    result = MergeResult(**landing.model_dump(), id=ruling_id, into=branch, start=target.base)
    return redact_value(result)


def _listed(names: str | Sequence[str] | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())
