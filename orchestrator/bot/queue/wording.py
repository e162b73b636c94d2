"""This module writes what a pull request's comment says while it is queued, and at the end."""

from collections.abc import Sequence

from orchestrator.bot.queue.entry import PassedBatch
from orchestrator.bot.thread.text import code, counted, inert, one_line
from orchestrator.changes.landing import Refusal
from orchestrator.forge.values import Pull
from worktrees.errors import SetupError

QUEUED = "**Queued.** It is ready, and waits for its turn to be tested."
MERGING = "**Merging.** It has passed the tests."
JOINED = "**Queued.** It has passed our tests, and is in GitHub's merge queue."
DROPPED = (
    "**Not merged.** It has left GitHub's merge queue, and the timeline says why. "
    "Put that right, and repeat the order."
)
REPEATED = "It is in the queue already, on an earlier order."
UNTESTED = "A merge ended on an untested tree"
_NO_WORKFLOWS = "was made with the workflow's own token, so it starts no workflow"
_USE_AN_APP = "Give the Action an App's id and key to change that."


def waiting(pull: Pull, waits: Sequence[str], name: str, *, starved: bool) -> str:
    """`starved` says that no CI starts by itself on this pull request."""
    items = "\n".join(f"- {one_line(each)}" for each in waits)
    parts = [
        f"**Waiting** to merge {pull.head} into {code(pull.base)}. It waits for:\n\n{items}",
        f"A push or `@{name} stop` withdraws the order, and it lapses after a week.",
    ]
    if starved:
        parts.append(f"This pull request {_NO_WORKFLOWS} until a person allows it. {_USE_AN_APP}")
    return "\n\n".join(parts)


def testing(batch: Sequence[Pull], pull: Pull) -> str:
    return f"**Testing** on {code(pull.base)}{_company([each.number for each in batch], pull)}."


def merged(pull: Pull, commit: str, batch: PassedBatch, alarm: str | None, *, silent: bool) -> str:
    company = _company([step.number for step in batch.steps], pull)
    lead = f"**Merged** into {code(pull.base)} as {commit} ({batch.style})."
    parts = [" ".join([lead, f"{counted(batch.tests_run, 'test')} ran{company}.", *batch.warnings])]
    if alarm:
        parts = [f"> [!CAUTION]\n> {alarm}", lead]
    if silent:
        parts.append(f"The merge {_NO_WORKFLOWS} on {code(pull.base)}: no CI, no deployment.")
        parts[-1] += f" {_USE_AN_APP}"
    return "\n\n".join(parts)


def untested(base: str, commit: str, hitch: str | None) -> str:
    why = (
        f"The batch was cut short. {one_line(hitch, 700)}"
        if hitch
        else "Someone pushed at the same moment, or the forge merges differently from git here."
    )
    return f"**{code(base)} was left at {commit}, whose tree was not tested.** {why} Test it now."


def merged_by_others(pull: Pull, joined: bool) -> str:
    how = "by GitHub's merge queue" if joined else "though not on this order"
    return f"**Merged** into {code(pull.base)} as {pull.merged_as}, {how}."


def needless(pull: Pull) -> str:
    return f"**Nothing to merge.** {code(pull.base)} holds this change already."


def refused(refusal: Refusal, name: str) -> str:
    hint = f" Say `@{name} approve` to accept that, and repeat the order." * refusal.needs_human
    return f"**Not merged.** {inert(refusal.reason)}{hint}"


def not_carried_out(error: SetupError) -> str:
    remedy = error.remedy or "Put that right, and repeat the order."
    return f"`merge` was not carried out. {inert(f'{error.cause} {remedy}')}"


def _company(numbers: Sequence[int], pull: Pull) -> str:
    others = ", ".join(f"#{number}" for number in numbers if number != pull.number)
    return others and f", in one batch with {others}"
