"""`verify` reads its flags and words its result in one way, for one change and for a history."""

from typing import TypedDict

from orchestrator.api.observer import Observer
from orchestrator.api.opening import TextOrPath
from orchestrator.api.results import VerifyResult
from orchestrator.changes.verify import Verification
from orchestrator.gate.change_kind import Expectation
from orchestrator.secrets.redaction import redact_value
from worktrees.errors import InputError

WORKING_TREE = "working tree"


class VerifyOptions(TypedDict, total=False):
    repo: TextOrPath
    base: str | None
    issue: TextOrPath | None
    expect: str | None
    no_review: bool
    check: str | None
    quick: bool
    install: bool
    config: TextOrPath | None
    markdown: TextOrPath | None
    sarif: TextOrPath | None
    no_sandbox: bool
    observer: Observer


def expectation(expect: str | None) -> Expectation | None:
    if expect not in (None, *Expectation):
        raise InputError(f"--expect takes only `fix`, and not `{expect}`.", "Or leave it out.")
    return Expectation.FIX if expect else None


def refuse_with_last(**flags: object) -> None:
    if given := [name for name, value in flags.items() if value is not None]:
        raise InputError(f"--{given[0]} is for one change, not for --last.", "Leave one out.")


def result_of(found: Verification, ruling_id: str | None) -> VerifyResult:
    fields = found.judgement.model_dump() | found.model_dump(exclude={"judgement"})
    return redact_value(VerifyResult(id=ruling_id, verdict=found.verdict, **fields))
