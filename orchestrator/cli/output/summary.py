"""This module prints the summary of a run that has stopped, and the gate's judgement."""

from rich.text import Text

from agents.outcome import StopReason
from orchestrator.cli.exit_status import Exit
from orchestrator.cli.output.terminal import coloured, emit, field, one_line, out, plain
from orchestrator.gate.findings import Finding, Judgement, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.summary import (
    describe_change,
    describe_counts,
    describe_difference,
    describe_exercise,
    lacks_proof,
    list_differences,
    without_proof,
)
from orchestrator.insight.reports import is_orphaned, next_steps, run_object
from orchestrator.insight.wording import counted
from orchestrator.records.run import Review, Run, State

_LISTED = 8
_WITH_EVIDENCE = 5
_EVIDENCE_LINES = 12


def exit_status(runs: list[Run]) -> Exit:
    states = {run.state for run in runs}
    if any(run.stop and run.stop.reason == StopReason.BUG for run in runs):
        return Exit.BUG
    if any(run.stop and run.stop.reason == StopReason.SETUP for run in runs):
        return Exit.SETUP
    if states & {State.FAILED, State.CANCELLED}:
        return Exit.FAILED
    return Exit.NEEDS_PERSON if State.ESCALATED in states else Exit.OK


def state_word(run: Run, live: bool) -> str:
    return "orphaned" if is_orphaned(run, live) else run.state.value


def report(run: Run, *, as_json: bool, live: bool = False, advise: bool = True) -> None:
    if as_json:
        emit(run_object(run, live=live))
        return
    title = one_line(run.request.issue.title)
    out.print(Text("\n") + coloured(state_word(run, live)) + plain(f" {run.id}  ", "bold") + title)
    entries = {
        "Outcome": run.reason,
        "Plan": run.question.text if run.question and run.question.kind == "plan" else None,
        "Branch": run.branch,
        "Pull": run.pull_request,
        "Changes": shortened(run.diffstat.splitlines()),
    }
    for label, value in entries.items():
        if value:
            field(label, value)
    if run.candidate and run.candidate.judgement:
        print_judgement(run.judgement, run.review)
    print_remarks(run.review)
    for warning in run.warnings:
        field("Warning", warning)
    metrics = run.metrics
    took = f", {metrics['time_to_done']:.0f}s" if metrics["time_to_done"] else ""
    field("Cost", f"${metrics['cost']:.2f} ({describe_calls(run)}{took})")
    print_next(next_steps(run, live=live) if advise else [])


def describe_calls(run: Run) -> str:
    model, tool = run.metrics["llm_calls"], run.metrics["tool_calls"]
    return f"{counted(model, 'model call')}, {counted(tool, 'tool call')}"


def print_next(steps: list[tuple[str, str]]) -> None:
    for number, (command, what) in enumerate(steps):
        field("" if number else "Next", plain(command, "bold") + plain(f"  # {what}", "dim"))


def print_judgement(judgement: Judgement, review: Review | None = None) -> None:
    if judgement.change:
        field("Change", describe_change(judgement))
    if proof := list(judgement.proof.fail_to_pass):
        field("Proof", shortened(proof))
    elif lacks_proof(judgement):
        field("Proof", f"none: {without_proof(judgement)}")
    field("Tests", describe_counts(judgement))
    for label, said in measurements(judgement).items():
        field(label, said)
    shown = [each for each in judgement.findings if each.evidence and each.weight != Weight.NOTE]
    for finding in judgement.findings:
        kind = plain(f" [{finding.kind}]", "dim")
        if review and (answer := review.answer_to(finding)):
            fact = _placed(finding.model_copy(update={"message": finding.fact}))
            field("Finding", plain("answered ", "green") + fact + kind)
            field("Answer", answer)
            continue
        field("Finding", coloured(finding.weight) + plain(" ") + _placed(finding) + kind)
        if finding in shown[:_WITH_EVIDENCE]:
            lines = finding.evidence.splitlines()
            # Any further differences in it have their place under `Behaviour`.
            lines = lines[:1] if finding.kind is Kind.BEHAVIOUR_CHANGED else lines
            field("Evidence", "\n".join(lines[-_EVIDENCE_LINES:]))
    kinds = (each.kind for each in judgement.findings if each.weight != Weight.NOTE)
    if anchors := [kind.anchor for kind in dict.fromkeys(kinds) if isinstance(kind, Kind)]:
        field("Manual", f"In Mergewright's source: {shortened(anchors)}")


def measurements(judgement: Judgement) -> dict[str, str]:
    """Lines by their label, less the differences that are printed as findings."""
    said = describe_exercise(judgement, examples=False)
    asked = [each.message for each in judgement.findings if each.kind is Kind.BEHAVIOUR_CHANGED]
    for difference, shown in list_differences(judgement) if "Behaviour" in said else ():
        example = describe_difference(difference)
        if not any(f": {example.rstrip('.')}." in message for message in asked):
            said["Behaviour"] += f"\n{example}   {shown}"
    return said


def print_remarks(review: Review | None) -> None:
    for remark in review.remarks if review else ():
        field("Remark", remark)


def _placed(finding: Finding) -> Text:
    """The message after its file and line. A test's id is place enough."""
    file, message = finding.file, finding.message
    if not file or message.startswith(f"{file}::"):
        return plain(message)
    return plain(finding.place, "bold") + plain(f" {message.removeprefix(f'{file} ')}")


def shortened(lines: list[str]) -> str:
    more = [f"and {len(lines) - _LISTED} more"] if len(lines) > _LISTED else []
    return "\n".join(lines[:_LISTED] + more)
