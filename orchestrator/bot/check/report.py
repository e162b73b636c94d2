"""This module turns a verification into what the check shows."""

from typing import Literal

from orchestrator.bot import wording
from orchestrator.bot.thread.text import inert, printable
from orchestrator.changes.verify import Verification
from orchestrator.forge.values import Annotation, CheckReport, StatusState
from orchestrator.gate.findings import Decision, Finding, Weight
from orchestrator.secrets.redaction import redact
from worktrees.errors import SetupError

VERIFYING = "Verifying"
MAX_MESSAGE = 4000
_STATES: dict[Decision, StatusState] = {
    Decision.ACCEPTED: "success",
    Decision.REJECTED: "failure",
    Decision.NEEDS_HUMAN: "pending",
}
_LEVELS: dict[Weight, Literal["warning", "failure"]] = {
    Weight.VETO: "failure",
    Weight.HOLD: "warning",
    Weight.QUESTION: "warning",
}


def started(*, advisory: bool) -> CheckReport:
    return CheckReport(state="pending", title=VERIFYING, running=True, advisory=advisory)


def judged(head: str, verification: Verification, *, approved: bool, advisory: bool) -> CheckReport:
    """`approved` says that a person has accepted the holds of this head."""
    verdict, summary = verification.verdict, wording.verdict(head, verification)
    if verdict == Decision.NEEDS_HUMAN and approved:
        verdict, summary = Decision.ACCEPTED, f"{summary}\n\nA person has accepted this."
    findings = verification.judgement.findings
    return CheckReport(
        state=_STATES[verdict],
        title=wording.VERDICTS[verdict],
        summary=summary,
        annotations=tuple(_annotation(each, each.file) for each in findings if each.file),
        advisory=advisory,
    )


def unverified(head: str, error: SetupError, *, advisory: bool) -> CheckReport:
    summary = f"**Not verified** at {head}. {inert(str(error))}"
    return CheckReport(
        state="error", title="Could not be verified", summary=summary, advisory=advisory
    )


def _annotation(finding: Finding, path: str) -> Annotation:
    """Secrets go before the cut, since half of one would not be known."""
    message = redact(printable(f"{finding.message}\n\n{finding.evidence}")).strip()
    return Annotation(
        path=path,
        line=finding.line or 1,
        level=_LEVELS.get(finding.weight, "notice"),
        title=f"{finding.weight}: {finding.kind}",
        message=message[:MAX_MESSAGE],
    )
