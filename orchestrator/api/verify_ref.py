"""`verify` judges the working tree, or a branch that anyone wrote."""

from contextlib import nullcontext
from pathlib import Path
from typing import Unpack, overload

from orchestrator.api import reports
from orchestrator.api.history import replay_history
from orchestrator.api.issues import read_issue
from orchestrator.api.judging import (
    WORKING_TREE,
    VerifyOptions,
    expectation,
    refuse_with_last,
    result_of,
)
from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, open_source
from orchestrator.api.results import VerifyResult
from orchestrator.api.reviewing import has_verifier, review, verifier_at_hand
from orchestrator.changes.packages import require_setup
from orchestrator.changes.recording import Recorder
from orchestrator.changes.uncommitted import read_working_tree
from orchestrator.changes.verify import default_base, gate_ref
from orchestrator.gate.change_kind import Expectation


@overload
async def verify(
    ref: str | None = None, *, last: None = None, **options: Unpack[VerifyOptions]
) -> VerifyResult: ...
@overload
async def verify(
    ref: str | None = None, *, last: int, **options: Unpack[VerifyOptions]
) -> list[VerifyResult]: ...
async def verify(
    ref: str | None = None,
    *,
    repo: TextOrPath = ".",
    base: str | None = None,
    issue: TextOrPath | None = None,
    expect: str | None = None,
    no_review: bool = False,
    check: str | None = None,
    quick: bool = False,
    install: bool = False,
    config: TextOrPath | None = None,
    last: int | None = None,
    markdown: TextOrPath | None = None,
    sarif: TextOrPath | None = None,
    no_sandbox: bool = False,
    observer: Observer = SILENT,
) -> VerifyResult | list[VerifyResult]:
    """Judge what merging `ref` into the base would give: the gate, then the verifier.

    With no `ref`, judge the working tree against where it branched off. That needs no key.
    With `quick`, run only the tests that reach the change.
    With `last`, the gate judges that many commits, and warns of those that it cannot.
    """
    if last is not None:
        refuse_with_last(
            base=base, issue=issue, markdown=markdown, sarif=sarif, quick=quick or None
        )
        commits = replay_history(
            ref,
            last,
            repo=repo,
            expect=expect,
            check=check,
            install=install,
            config=config,
            no_sandbox=no_sandbox,
            observer=observer,
        )
        return [each.result async for each in commits if each.result]
    wanted = ((markdown, reports.markdown), (sarif, reports.sarif))
    files = [(reports.writable(name), render) for name, render in wanted if name is not None]
    expected = expectation(expect) or (None if issue is None else Expectation.FIX)
    settings, forges, repositories, mirror = await open_source(repo, no_sandbox=no_sandbox)
    recorder = Recorder(settings, mirror, observer.warning)
    start: str | None
    if ref is None:
        work = await read_working_tree(mirror, base)
        start, name = work.fork, f"the working tree against {work.fork[:10]}"
        no_review = no_review or not has_verifier(settings, observer)
    else:
        await mirror.resolve(ref)
        start, name = base or await default_base(mirror, ref), ref
    file = None if config is None else Path(config).expanduser()
    target = await repositories.target(
        mirror, start, check=check, config=file, rules_at=start if ref is None else None
    )
    if install:
        require_setup(target.project)
    purpose = None if issue is None else await read_issue(issue, forges, mirror)
    async with nullcontext() if no_review else verifier_at_hand(settings) as services:
        losses = purpose.lost_pictures if purpose and services else ()
        for warning in (*losses, *mirror.warnings):
            observer.warning(warning)
        repositories.progress = observer.progress
        async with repositories.open(mirror, target) as repository:
            for warning in repository.pool.warnings:
                observer.warning(warning)
            if ref is not None and await mirror.has_uncommitted():
                observer.warning("Only commits are judged, and not your uncommitted edits.")
            judged = await work.commit(repository.pool, observer.warning) if ref is None else ref
            observer.progress(f"checking {name} with: {'; '.join(target.project.check)}")
            found = await gate_ref(
                repository, target.base, judged, expect=expected, install=install, quick=quick
            )
            if services:
                found = await review(services, repository, target, found, purpose)
    result = result_of(found, await recorder.verification(ref or WORKING_TREE, found))
    for path, render in files:
        path.write_text(render(result), "utf-8", "backslashreplace")
    return result
