"""`verify` judges a branch that anyone wrote."""

from contextlib import nullcontext
from pathlib import Path

from orchestrator.api.issues import read_issue
from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, engine_turn, open_mirror, open_runtime
from orchestrator.api.results import VerifyResult
from orchestrator.changes.packages import require_setup
from orchestrator.changes.verify import default_base, gate_ref
from orchestrator.dispatch.review_ref import review_ref
from orchestrator.gate.change_kind import Expectation
from orchestrator.runtime.runtime import Runtime
from orchestrator.secrets.redaction import redact_value
from worktrees.errors import InputError, SetupError


async def verify(
    ref: str,
    *,
    repo: TextOrPath = ".",
    base: str | None = None,
    issue: TextOrPath | None = None,
    expect: str | None = None,
    no_review: bool = False,
    check: str | None = None,
    install: bool = False,
    config: TextOrPath | None = None,
    no_sandbox: bool = False,
    observer: Observer = SILENT,
) -> VerifyResult:
    """Judge what merging `ref` into the base would give: the gate, then the verifier."""
    if expect not in (None, *Expectation):
        raise InputError(f"--expect takes only `fix`, and not `{expect}`.", "Or leave it out.")
    expected = Expectation.FIX if expect or issue is not None else None
    turn = nullcontext() if no_review else engine_turn()
    async with turn, open_runtime(no_sandbox=no_sandbox) as (runtime, forges):
        mirror = await open_mirror(runtime, forges, repo)
        await mirror.resolve(ref)
        start = base or await default_base(mirror, ref)
        file = None if config is None else Path(config).expanduser()
        target = await runtime.repositories.target(mirror, start, check=check, config=file)
        if install:
            require_setup(target.project)
        purpose = None if issue is None else await read_issue(issue, forges, mirror)
        if not no_review:
            await _prepare_verifier(runtime)
            for loss in purpose.lost_pictures if purpose else ():
                observer.warning(loss)
        for warning in mirror.warnings:
            observer.warning(warning)
        runtime.repositories.progress = observer.progress
        async with runtime.repositories.open(mirror, target) as repository:
            for warning in repository.pool.warnings:
                observer.warning(warning)
            if await mirror.has_uncommitted():
                observer.warning("Only commits are judged, and not your uncommitted edits.")
            observer.progress(f"checking {ref} with: {'; '.join(target.project.check)}")
            found = await gate_ref(repository, target.base, ref, expect=expected, install=install)
            if not no_review:
                found = await review_ref(runtime.services, repository, target, found, purpose)
    fields = found.judgement.model_dump() | found.model_dump(exclude={"judgement"})
    return redact_value(VerifyResult(verdict=found.verdict, **fields))


async def _prepare_verifier(runtime: Runtime) -> None:
    try:
        await runtime.prepare_agents(("verifier",))
    except SetupError as error:
        remedy = f"{error.remedy} `--no-review` runs only the gate."
        raise type(error)(error.cause, remedy) from None
