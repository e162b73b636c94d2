"""This module prints the report of a `verify` or a `merge`, whether it is fresh or stored."""

from orchestrator.api.judging import result_of
from orchestrator.api.results import MergeResult, VerifyResult
from orchestrator.changes.verify import Verification
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.summary import print_judgement, print_remarks
from orchestrator.cli.output.terminal import coloured, emit, field, out, plain
from orchestrator.gate.findings import Decision
from orchestrator.gate.kinds import Kind
from orchestrator.insight.ruling_story import read_report
from orchestrator.records.ruling import Ruling
from orchestrator.store.store import Store


def verdict_status(verdict: Decision) -> Exit:
    if verdict is Decision.NEEDS_HUMAN:
        return Exit.NEEDS_PERSON
    return Exit.OK if verdict is Decision.ACCEPTED else Exit.FAILED


async def report_stored(store: Store, ruling: Ruling, *, as_json: bool) -> None:
    report = await read_report(store, ruling)
    if isinstance(report, Verification):
        report_verdict(ruling.subject, result_of(report, ruling.id), as_json=as_json)
    else:
        merge = MergeResult(**dict(report), id=ruling.id, into=ruling.into, start=ruling.base)
        report_landing(merge, as_json=as_json)


def report_verdict(subject: str, result: VerifyResult, *, as_json: bool) -> None:
    if as_json:
        emit({"verdict": result.verdict} | result.model_dump(mode="json"))
        return
    out.print(coloured(result.verdict) + plain(f" {subject}", "bold"))
    print_judgement(result, result.review)
    print_remarks(result.review)
    if review := result.review:
        for blocker in review.blockers:
            field("Blocking", f"{blocker.summary}\n{blocker.evidence}")
            if blocker.command:
                field("Command", blocker.command)
        for doubt in review.doubts:
            field("Doubt", doubt)
        field("Verifier", f"{review.evidence}\nconfidence {review.confidence:.2f}")
        field("Cost", f"${result.cost:.2f}")
    _print_id(result.id)


def report_landing(landing: MergeResult, *, as_json: bool) -> None:
    if as_json:
        emit(landing.model_dump(mode="json"))
        return
    for ref in landing.merged:
        out.print(coloured("merged") + plain(f" {ref}", "bold"))
    for refusal in landing.rejected:
        word = "needs_human" if refusal.needs_human else "rejected"
        out.print(coloured(word) + plain(f" {refusal.ref}", "bold") + plain(f": {refusal.reason}"))
    for each in landing.accepted:
        for finding in each.findings:
            field("Accepted", f"{finding.kind} in {each.ref}, by {each.by}: {finding.fact}")
    for finding in landing.findings:
        field("Finding", coloured(finding.weight) + plain(f" {finding.message}"))
    for warning in landing.warnings:
        field("Warning", warning)
    moved = "stays at" if landing.commit == landing.start else f"moved from {landing.start[:10]} to"
    field("Branch", f"{landing.into} {moved} {landing.commit[:10]}")
    if landing.tests_run:
        field("Tests", f"{landing.tests_run} ran on that commit")
    field("Checks", f"{landing.check_runs} run in all")
    _print_id(landing.id)
    held = {
        each.kind
        for refusal in landing.rejected
        if refusal.needs_human
        for each in refusal.findings
    }
    kinds = {Kind.DEPENDENCIES_CHANGED if kind == Kind.NOT_INSTALLED else kind for kind in held}
    if flags := " ".join(f"--accept {kind}" for kind in sorted(kinds)):
        field("Next", f"Read what is held. To land it, merge again with {flags}")


def _print_id(ruling_id: str | None) -> None:
    if ruling_id:
        field("Record", f"mergewright show {ruling_id}")
