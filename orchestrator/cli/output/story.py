"""This module prints the details of one run for `mergewright show`."""

from rich.text import Text

from orchestrator.cli.output.summary import describe_calls, measurements
from orchestrator.cli.output.terminal import coloured, field, one_line, out, plain
from orchestrator.gate.summary import describe_change, describe_counts, lacks_proof, without_proof
from orchestrator.insight.story import Story
from orchestrator.insight.transcript import Transcript
from orchestrator.insight.wording import clock, dollars, duration, spaced
from orchestrator.records.run import Job

_EVIDENCE_LINES = 8
_DIFF_STYLES = {"added": "green", "removed": "red", "context": "", "note": "dim"}


def tell(story: Story) -> None:
    for part in (_head, _issue, _plan, _hops, _findings, _proof, _review, _diff, _cost):
        part(story)
    for conversation in story.transcript:
        _steps(conversation)
    _next(story)


def _steps(conversation: Transcript) -> None:
    _heading(f"Steps: {conversation.title}")
    for step in conversation.steps:
        cost = dollars(step.charge.cost) if step.charge else ""
        facts = f"  {clock(step.started)} {duration(step.ended - step.started):>7} {cost:>8}  "
        problem = plain(f"({step.problem}) " if step.problem else "", "red")
        line = plain(facts, "dim") + plain(f"{step.label:<14} ", "bold") + problem
        out.print(line + one_line(step.summary, 100))


def _heading(title: str) -> None:
    out.print(plain(f"\n{title}", "bold"))


def _indented(text: Text | str, depth: int = 1) -> None:
    for line in (plain(text) if isinstance(text, str) else text).split("\n"):
        out.print(Text("  " * depth) + line if line else line)


def _evidence(text: str, depth: int) -> None:
    """Its end, where a failure says what failed."""
    if text:
        lines = [line for line in text.split("\n") if line.strip()]
        _indented(plain("\n".join(lines[-_EVIDENCE_LINES:]), "dim"), depth)


def _head(story: Story) -> None:
    run = story.run
    title = one_line(run.request.issue.title)
    out.print(coloured(story.state) + plain(f" {run.id}  ", "bold") + title)
    entries = {
        "Verdict": run.verdict,
        "Change": describe_change(run.judgement),
        **measurements(run.judgement),
        "Outcome": run.reason,
        "Repo": f"{run.request.target.repo} at {run.base[:10]}",
        "Started": clock(run.created, "%Y-%m-%d %H:%M:%S"),
        "Branch": run.branch,
        "Pull": run.pull_request,
        "Warning": "\n".join(run.warnings),
    }
    for label, value in entries.items():
        if value:
            field(label, value)


def _issue(story: Story) -> None:
    _heading("Issue")
    _indented(story.run.request.issue.text)
    for amendment in story.run.amendments:
        _indented(plain("Added later: ", "dim") + plain(amendment.text))


def _plan(story: Story) -> None:
    if not story.run.jobs:
        return
    _heading("Plan")
    for contract in (job.contract for job in story.run.jobs):
        after = f"; after {', '.join(contract.depends_on)}" if contract.depends_on else ""
        _indented(plain(f"{contract.id}: ", "bold") + plain(contract.goal))
        _indented(plain(f"scope {', '.join(contract.scope)}{after}", "dim"), 2)
    for item in story.run.acceptance:
        _indented(plain("Accept when: ", "dim") + plain(item))


def _hops(story: Story) -> None:
    for job in story.run.jobs:
        if job.hops:
            _heading(f"Contract {job.contract.id} ({spaced(story.standing(job))})")
            _contract(story, job)


def _contract(story: Story, job: Job) -> None:
    for number, hop in enumerate(job.hops, 1):
        took = f" in {duration(hop.ended - hop.started)}" if hop.ended else ""
        which = plain(f"hop {number} of {job.contract.max_hops}  ")
        _indented(which + coloured(story.outcome(job, hop)) + plain(took, "dim"))
        if hop.summary:
            _indented(hop.summary, 2)
        for objection in hop.objections:
            _indented(plain(f"{spaced(objection.kind)}: ", "red") + plain(objection.message), 2)
            _evidence(objection.evidence, 3)


def _findings(story: Story) -> None:
    if findings := story.run.judgement.findings:
        _heading("Findings")
    for finding in findings:
        where = plain("" if finding.place in finding.message else f" {finding.place}", "bold")
        kind = plain(f" [{finding.kind}]", "dim")
        _indented(coloured(finding.weight) + where + plain(f" {finding.message}") + kind)
        _evidence(finding.evidence, 2)
        if story.run.review and (answer := story.run.review.answer_to(finding)):
            _indented(plain("Answered: ", "green") + plain(answer), 2)


def _proof(story: Story) -> None:
    candidate = story.run.candidate
    if not (candidate and candidate.judgement):
        return
    _heading(f"Proof (tests: {describe_counts(candidate.judgement)})")
    if lacks_proof(candidate.judgement):
        _indented(f"None: {without_proof(candidate.judgement)}.")
    for shift in story.tests:
        move = f"{shift.before or 'absent'} -> {shift.after or 'gone'}"
        _indented(
            plain(f"{move:<18}", "green" if shift.after == "passed" else "red") + plain(shift.test)
        )


def _review(story: Story) -> None:
    if not (review := story.run.candidate and story.run.candidate.review):
        return
    _heading("Verifier")
    _indented(coloured(review.decision) + plain(f", confidence {review.confidence:.2f}"))
    for text in (review.evidence, *(each.summary for each in review.blockers), *review.doubts):
        if text:
            _indented(text)
    for remark in review.remarks:
        _indented(plain("Remark: ", "dim") + plain(remark))


def _diff(story: Story) -> None:
    if story.patch or story.patch_note:
        _heading("Diff")
    for file in story.files:
        counts = f"  +{file.count('added')} -{file.count('removed')}"
        _indented(plain(file.path, "bold") + plain(counts, "dim"))
        for line in file.lines:
            _indented(plain(line.text, _DIFF_STYLES[line.kind]), 2)
    if story.patch_note:
        _indented(f"{story.patch_note}\n{story.run.diffstat}")


def _cost(story: Story) -> None:
    metrics = story.run.metrics
    took = f", {duration(metrics['time_to_done'])}" if metrics["time_to_done"] else ""
    _heading("Cost")
    _indented(f"{dollars(metrics['cost'])} ({describe_calls(story.run)}{took})")
    for role, spend in story.spend.items():
        _indented(plain(f"{role:<11}{dollars(spend.cost):>8}  {spend.tokens:,} tokens", "dim"))


def _next(story: Story) -> None:
    if story.next_steps:
        _heading("Next")
    for command, does in story.next_steps:
        _indented(plain(command, "bold") + plain(f"  # {does}", "dim"))
