"""`replay_history` judges commits that are merged already, as the gate would judge them today."""

from collections.abc import AsyncIterator
from dataclasses import dataclass
from pathlib import Path

from orchestrator.api.judging import expectation, result_of
from orchestrator.api.observer import SILENT, Observer
from orchestrator.api.opening import TextOrPath, open_source
from orchestrator.api.results import VerifyResult
from orchestrator.changes.packages import require_setup
from orchestrator.changes.recording import Recorder
from orchestrator.changes.uncommitted import NothingToJudge
from orchestrator.changes.verify import gate_ref
from orchestrator.config.repository import FILE, read_repository_file
from orchestrator.secrets.redaction import redact
from worktrees.errors import InputError, MachineError, SetupError
from worktrees.project import PolicyRule


@dataclass(frozen=True)
class Replayed:
    commit: str
    subject: str
    policy: tuple[PolicyRule, ...]
    result: VerifyResult | None = None
    error: str | None = None
    """Why there is no result."""


async def replay_history(
    ref: str | None,
    last: int,
    *,
    repo: TextOrPath = ".",
    expect: str | None = None,
    check: str | None = None,
    install: bool = False,
    config: TextOrPath | None = None,
    no_sandbox: bool = False,
    observer: Observer = SILENT,
) -> AsyncIterator[Replayed]:
    """Oldest first, each against its first parent, so that a merge stands for its whole branch."""
    expected = expectation(expect)
    if last < 1:
        raise InputError(f"--last is {last}.", "Give a number of commits, from 1 up.")
    settings, _, repositories, mirror = await open_source(repo, no_sandbox=no_sandbox)
    tip, today = await mirror.resolve(ref), await mirror.resolve(None)
    file = None if config is None else Path(config).expanduser()
    if not file and mirror.checkout and (own := mirror.checkout / FILE).is_file():
        file = None if own.is_symlink() else own
    project, _ = await read_repository_file(mirror, today, file)
    if install:
        require_setup(project)
    walk = ("--first-parent", "--min-parents=1", f"--max-count={min(last, 2**31 - 1)}")
    log = await mirror.git("log", *walk, "--reverse", "--format=%H %s", tip)
    if not log:
        raise InputError("No commit there has a parent.", "Deepen a shallow clone.")
    lines = log.split("\n")
    if len(lines) < last:
        observer.note(f"Only {len(lines)} of the commits there have a parent.")
    for number, line in enumerate(lines, 1):
        commit, _, subject = redact(line).partition(" ")
        observer.progress(f"{number} of {len(lines)}: {commit[:10]} {subject}")
        recorder = Recorder(settings, mirror, observer.warning)
        try:
            if not await mirror.git("diff-tree", "--name-only", f"{commit}^", commit):
                raise NothingToJudge("It changes no file.")
            target = await repositories.target(
                mirror, f"{commit}^", check=check, config=file, rules_at=today
            )
            async with repositories.open(mirror, target) as repository:
                found = await gate_ref(
                    repository, target.base, commit, expect=expected, install=install
                )
        except MachineError:
            raise
        except SetupError as error:
            observer.warning(f"{commit[:10]} is not judged. {error.cause}")
            yield Replayed(commit, subject, project.policy, error=redact(str(error)))
        else:
            ruling_id = await recorder.verification(f"{commit[:10]} {subject}", found)
            yield Replayed(commit, subject, project.policy, result_of(found, ruling_id))
