"""This module writes the bot's reports, and escapes whatever a model, test or issue wrote."""

from collections.abc import Iterable, Sequence

from orchestrator.bot.pull_template import fill
from orchestrator.bot.thread.text import code, counted, inert, one_line, verbatim
from orchestrator.changes.verify import Verification
from orchestrator.gate.findings import Decision, Difference, Finding, Judgement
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
from orchestrator.records.run import ACTIVE, Review, Run, State

MAX_ITEMS = 10
VERDICTS = {
    Decision.ACCEPTED: "Accepted",
    Decision.REJECTED: "Rejected",
    Decision.NEEDS_HUMAN: "Needs a person",
}
_STOPS = {State.ESCALATED: "Needs a person", State.FAILED: "Failed", State.CANCELLED: "Stopped"}


def usage(name: str) -> str:
    return (
        f"People with write permission can start a line with `@{name}` and one of these:\n\n"
        "| Command | What it does |\n|---|---|\n"
        "| `fix` | Fixes this issue, or changes this pull request as the comment asks |\n"
        "| `verify` | Judges this pull request |\n"
        "| `merge` | Merges this pull request once its checks, its reviews and our tests pass |\n"
        "| `approve` | Accepts what was held for a person |\n"
        "| `stop` | Stops the work on this thread |\n"
        "| `help` | Shows this table |"
    )


def progress(run: Run, name: str, failures: int, parked: bool) -> str:
    spent = f"Run `{run.id}`, ${run.progress.spend.cost:.2f}."
    if run.state in ACTIVE:
        return f"**Working** ({run.state}). Say `@{name} stop` to end it.\n\n{spent}"
    if run.state == State.DONE and run.request.into:
        pushed = (
            f"Pushed {run.commit}.\n\n{_account(run)}" if run.branch else inert(run.reason or "")
        )
        return f"**Done.** {pushed}\n\n{spent}"
    if run.state == State.DONE:
        opened = f"Opened {run.pull_request}" if run.pull_request else inert(run.reason or "")
        return f"**Done.** {opened}\n\n{spent}"
    said = inert(_needs(run))
    if run.pull_request and run.state == State.ESCALATED and not run.request.into:
        said = f"The work so far, and what it needs, is in {run.pull_request}"
    parts = [f"**{_STOPS[run.state]}.**", said]
    if parked:
        parts.append(
            f"Parked after {failures} failed attempts. Edit the issue, comment on it or label it "
            "again to allow more."
        )
    elif run.question:
        parts.append(f"Say `@{name} approve` to go on, or `@{name} fix` with more guidance.")
    return "\n\n".join([*parts, spent])


def pull_title(run: Run) -> str:
    title = run.jobs[0].title if len(run.jobs) == 1 else ""
    return one_line(title or run.request.issue.title, 100)


def pull_body(run: Run, name: str, link: str | None, template: str, draft: bool) -> str:
    parts = [f"Fixes {link}"] if link else []
    needs = _needs(run) if draft else ""
    if draft:
        parts.append(f"**This draft needs a person.**\n\n{inert(needs)}")
        parts.append(f"Say `@{name} approve` to go on, or review it to ask for changes.")
    parts.append(fill(template, _account(run), _evidence(run.judgement, run.review, told=needs)))
    spend = run.progress.spend
    unpriced = " and calls of unknown price" if spend.unpriced_calls else ""
    parts.append(
        f"Written by a model in Mergewright run `{run.id}`, for ${spend.cost:.2f}{unpriced}."
    )
    return "\n\n".join(parts)


def verdict(head: str, verification: Verification) -> str:
    change = describe_change(verification.judgement)
    lead = f"**{VERDICTS[verification.verdict]}** at {head}."
    parts = [
        f"{lead} {change.capitalize()}." if change else lead,
        _evidence(verification.judgement, verification.review),
        *_remarks(verification.review),
    ]
    if review := verification.review:
        points = [f"{each.summary} {each.evidence}" for each in review.blockers] + [*review.doubts]
        said = _items([one_line(point, 600) for point in points]) or inert(review.evidence, 600)
        parts.append(f"The verifier, a model (${verification.cost:.2f}):\n\n{said}")
    return "\n\n".join(parts)


def note(finding: Finding) -> str:
    """The fact is cut short if it must be, so that the advice never is."""
    place = "" if finding.place in finding.message else f" {code(finding.place)}"
    said = _fact(finding) + finding.message.removeprefix(finding.fact)
    return f"**{finding.weight}**:{place} {said} ({code(finding.kind)})"


def _fact(finding: Finding) -> str:
    lead, _, difference = finding.fact.partition(": ")
    if finding.kind is Kind.BEHAVIOUR_CHANGED and difference:
        return f"{one_line(lead)}: {verbatim(difference.removesuffix('.'))}."
    return one_line(finding.fact)


def _needs(run: Run) -> str:
    return run.question.text if run.question else run.reason or ""


def _account(run: Run) -> str:
    summaries = [inert(job.summary) for job in run.jobs[:MAX_ITEMS] if job.summary]
    return "\n\n".join([*summaries, *_remarks(run.review)])


def _remarks(review: Review | None) -> list[str]:
    remarks = _items(one_line(remark, 600) for remark in review.remarks) if review else ""
    return [f"The verifier, a model, remarks:\n\n{remarks}"] if remarks else []


def _with_answer(finding: Finding, review: Review | None) -> str:
    if not (review and (answer := review.answer_to(finding))):
        return note(finding)
    asked = f"{_fact(finding)} ({code(finding.kind)})"
    return f"**answered**: {asked} The verifier: {one_line(answer, 600)}"


def _evidence(judgement: Judgement, review: Review | None, told: str = "") -> str:
    """Findings that `told` has given already are not repeated."""
    tests = _items(map(code, judgement.proof.fail_to_pass))
    proof = f"These tests fail without the change and pass with it:\n\n{tests}"
    findings = _items(
        _with_answer(each, review) for each in judgement.findings if each.message not in told
    )
    gate = f"The gate ran {counted(judgement.tests_run, 'test')}"
    if judgement.tests_skipped or judgement.tests_passed not in (None, judgement.tests_run):
        gate += f" ({describe_counts(judgement)})"
    if findings:
        gate += f" and found:\n\n{findings}"
    else:
        gate += "." if judgement.findings else ", with no findings."
    if measured := describe_exercise(judgement, examples=False):
        gate += "\n\n" + " ".join(f"{label}: {one_line(said)}." for label, said in measured.items())
    if differences := list_differences(judgement):
        gate += "\n\n" + _items(_difference(*each) for each in differences)
    if lacks_proof(judgement):
        return f"Unproven: {without_proof(judgement)}.\n\n{gate}"
    return f"{proof}\n\n{gate}" if tests else gate


def _difference(difference: Difference, shown: str) -> str:
    """A reader needs the test to know what the call's names stand for."""
    made = "" if difference.intended else f" (called as in {code(difference.test)})"
    return f"{verbatim(describe_difference(difference))}: {one_line(shown)}{made}"


def _items(items: Iterable[str]) -> str:
    lines: Sequence[str] = list(items)
    if len(lines) > MAX_ITEMS:
        lines = [*lines[:MAX_ITEMS], f"and {len(lines) - MAX_ITEMS} more"]
    return "\n".join(f"- {line}" for line in lines)
