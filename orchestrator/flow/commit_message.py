"""This module writes a run's branch name and commit message, and redacts both."""

import re
import textwrap

from orchestrator.config.settings import CommitOptions
from orchestrator.gate.summary import without_proof
from orchestrator.records.run import Run
from orchestrator.secrets.redaction import redact

_LISTED_TESTS = 10
_LIST_ITEM = re.compile(r"\s*(?:[-*+•]|\d+[.)])\s+")


def branch_name(run: Run) -> str:
    words = re.findall(r"[a-z0-9]+", redact(run.request.issue.title).lower())
    number = run.request.issue.number
    phrase = " ".join([str(number), *words] if number else words)
    slug = textwrap.shorten(phrase, 40, placeholder="").replace(" ", "-") or "fix"
    mark = "unproven-" if run.request.target.project.check == ("none",) else ""
    return f"mergewright/{mark}{slug}-{run.id}"


def commit_message(run: Run, options: CommitOptions, *, draft: bool = False) -> str:
    title = (run.jobs[0].title.strip() if len(run.jobs) == 1 else "") or run.request.issue.title
    line = " ".join(redact(f"Draft: {title}" if draft else title).split())
    subject = line if len(line) <= 72 else f"{line[:71].rsplit(' ', 1)[0]}…"
    summaries = [_wrapped(redact(job.summary)[:2000]) for job in run.jobs if job.summary]
    proof = () if draft else run.judgement.proof.fail_to_pass
    tests = [f"  {redact(test)}" for test in proof[:_LISTED_TESTS]]
    if len(proof) > _LISTED_TESTS:
        tests.append(f"  and {len(proof) - _LISTED_TESTS} more")
    lack = "this is a draft" if draft else without_proof(run.judgement)
    heading = "Fails before and passes after:" if proof else _wrapped(f"Unproven: {lack}.")
    trailers = [f"Mergewright-Run: {run.id}"]
    if options.sign_off:
        trailers.append(f"Signed-off-by: {options.name} <{options.email}>")
    body = _inert("\n\n".join([subject, *summaries, "\n".join([heading, *tests])]))
    return "\n".join([body, "", *trailers, ""])


def _wrapped(text: str) -> str:
    """Long lines are broken between words. Paragraphs, lists and code keep their shape."""
    lines, fenced = [], False
    for line in map(str.rstrip, text.strip().expandtabs(4).splitlines()):
        item, margin = _LIST_ITEM.match(line), len(line) - len(line.lstrip())
        fenced ^= line.lstrip().startswith("```")
        if fenced or (margin >= 4 and not item):
            lines.append(line)
            continue
        hang = " " * (item.end() if item else margin)
        lines.append(
            textwrap.fill(
                line, 72, subsequent_indent=hang, break_on_hyphens=False, break_long_words=False
            )
        )
    return "\n".join(lines)


def _inert(text: str) -> str:
    """Forges act on commit messages, and terminals on what `git log` prints."""
    text = re.sub(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]", " ", text)
    text = re.sub(r"(?i)\[(skip[ -]\w+|\w+[ -]skip|no ci)\]", r"(\1)", text)
    text = re.sub(r"(?<!\w)@(?=\w)", "@ ", text)
    closing = r"(?i)\b(close[sd]?|fix(?:e[sd])?|resolve[sd]?|reopen(?:s|ed)?):?(\s+)"
    return re.sub(closing + r"(?=\S*(?:[#!]|GH-|/issues/|/pulls?/)\d)", r"\1\2issue ", text)
