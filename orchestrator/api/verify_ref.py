"""`verify` judges the working tree, or a branch that anyone wrote."""

from contextlib import nullcontext
from pathlib import Path
from typing import Unpack, overload

from orchestrator.api import reports
from orchestrator.api.history import replay_history
from orchestrator.api.issues import read_issue
from orchestrator.api.judging import VerifyOptions, expectation, refuse_with_last, result_of
from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, engine_turn, open_mirror, open_runtime
from orchestrator.api.results import VerifyResult
from orchestrator.changes.packages import require_setup
from orchestrator.changes.uncommitted import commit_working_tree
from orchestrator.changes.verify import default_base, gate_ref
from orchestrator.dispatch.review_ref import review_ref
from orchestrator.gate.change_kind import Expectation
from orchestrator.runtime.runtime import Runtime
from worktrees.errors import MachineError, SetupError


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
    turn = nullcontext() if no_review else engine_turn()
    async with turn, open_runtime(no_sandbox=no_sandbox) as (runtime, forges):
        mirror = await open_mirror(runtime, forges, repo)
        start: str | None
        if ref is None:
            start, judged = await commit_working_tree(mirror, base)
            name = f"the working tree against {start[:10]}"
            no_review = no_review or not _has_verifier(runtime, observer)
        else:
            await mirror.resolve(ref)
            start, judged, name = base or await default_base(mirror, ref), ref, ref
        file = None if config is None else Path(config).expanduser()
        target = await runtime.repositories.target(
            mirror, start, check=check, config=file, rules_at=start if ref is None else None
        )
        if install:
            require_setup(target.project)
        purpose = None if issue is None else await read_issue(issue, forges, mirror)
        if not no_review:
            await _prepare_verifier(runtime)
        losses = purpose.lost_pictures if purpose and not no_review else ()
        for warning in (*losses, *mirror.warnings):
            observer.warning(warning)
        runtime.repositories.progress = observer.progress
        async with runtime.repositories.open(mirror, target) as repository:
            for warning in repository.pool.warnings:
                observer.warning(warning)
            if ref is not None and await mirror.has_uncommitted():
                observer.warning("Only commits are judged, and not your uncommitted edits.")
            observer.progress(f"checking {name} with: {'; '.join(target.project.check)}")
            found = await gate_ref(
                repository, target.base, judged, expect=expected, install=install, quick=quick
            )
            if not no_review:
                found = await review_ref(runtime.services, repository, target, found, purpose)
    result = result_of(found)
    for path, render in files:
        path.write_text(render(result), "utf-8", "backslashreplace")
    return result


def _has_verifier(runtime: Runtime, observer: Observer) -> bool:
    try:
        runtime.check_model(("verifier",))
    except MachineError as error:
        observer.note(f"{error.cause} The gate runs alone, and no model reviews the change.")
        return False
    return True


async def _prepare_verifier(runtime: Runtime) -> None:
    try:
        await runtime.prepare_agents(("verifier",))
    except SetupError as error:
        remedy = f"{error.remedy} `--no-review` runs only the gate."
        raise type(error)(error.cause, remedy) from None
