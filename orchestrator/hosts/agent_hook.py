"""This module answers the hook events of Claude Code and Codex, which share one protocol.

Most events find nothing changed, so the gate is imported only when it is needed.
"""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

from orchestrator.hosts.session import HookSession
from worktrees.errors import InputError
from worktrees.git.working_tree import WorkingTree

if TYPE_CHECKING:
    from orchestrator.gate.findings import Finding

MAX_ROUNDS = 3
HookReply = dict[str, str]
"""`decision` and `reason` send the agent back. `systemMessage` is shown to the person."""


def read_event(data: bytes) -> dict[str, Any]:
    remedy = "`hook run` is for Claude Code and Codex to call. By hand, use `mergewright verify`."
    try:
        event = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise InputError(f"The hook event on stdin is not JSON: {error}.", remedy) from None
    if not (isinstance(event, dict) and isinstance(event.get("hook_event_name"), str)):
        raise InputError("The hook event on stdin has no `hook_event_name`.", remedy)
    if not isinstance(event.get("cwd", ""), str) or "\0" in event.get("cwd", ""):
        raise InputError("The hook event's `cwd` is not a path.", remedy)
    return event


async def answer(
    event: dict[str, Any], *, check: str | None, no_sandbox: bool, quick: bool = False
) -> HookReply:
    if event["hook_event_name"] not in ("SessionStart", "Stop"):
        return {}
    work = await WorkingTree.find(Path(event.get("cwd", "")).absolute())
    head, edits = await work.head(), await work.fingerprint()
    path, now = HookSession.path(work.git_folder, str(event.get("session_id"))), f"{head} {edits}"
    known = HookSession.load(path)
    if event["hook_event_name"] == "SessionStart":
        if not known:  # The event comes again after a compaction.
            HookSession(start=head, seen=now).save(path)
        return {}
    session = known or HookSession(start=head)
    if session.seen != now:
        session.seen, session.pending, session.order = now, [], ""
        session.save(path)  # If the gate fails on these files, it is not tried on them again.
        base = await work.fork_point(head)
        if base == head != session.start:  # The agent has committed on the trunk.
            base = await work.before_unpushed(head, session.start)
        is_changed = edits or base != head
        found = await _look(work, base, check, no_sandbox, quick) if is_changed else None
        reply = _after_look(session, found, quick)
    elif session.pending:
        reply = _send_back_or_give_up(session, session.order)
    else:
        return {}
    session.save(path)  # Before the reply: a round that cannot be counted must not begin.
    return reply


async def _look(
    work: WorkingTree, base: str, check: str | None, no_sandbox: bool, quick: bool
) -> "list[Finding] | None":
    from orchestrator import api
    from orchestrator.changes.adoption import stopping
    from orchestrator.changes.uncommitted import NothingToJudge

    try:
        result = await api.verify(
            repo=work.root,
            base=base,
            no_review=True,
            check=check,
            no_sandbox=no_sandbox,
            quick=quick,
        )
    except NothingToJudge:
        return None
    return stopping(result)


def _after_look(session: HookSession, found: "list[Finding] | None", quick: bool) -> HookReply:
    fresh = [finding for finding in found or () if finding.fact not in session.told]
    if not fresh:
        session.rounds = 0
        if found:
            return _tell("What it found earlier still stands.", [each.fact for each in found])
        said = f"Mergewright accepts this change{', on the tests that reach it' * quick}."
        return {} if found is None else {"systemMessage": said}
    from orchestrator.hosts.wording import order_for

    order, firm = order_for(fresh), any(each.weight in ("veto", "hold") for each in fresh)
    session.pending, session.order = [each.fact for each in fresh], order if firm else ""
    # A question may have a good answer that no edit shows, so it is worth only one round.
    return _send_back_or_give_up(session, order if firm or not session.rounds else "")


def _send_back_or_give_up(session: HookSession, order: str) -> HookReply:
    if order and session.rounds < MAX_ROUNDS:
        session.rounds += 1
        return {"decision": "block", "reason": order}
    facts, times = session.pending, "once" if session.rounds == 1 else f"{session.rounds} times"
    session.told += facts
    session.rounds, session.pending, session.order = 0, [], ""
    return _tell(f"It sent the agent back {times}, and leaves the rest to you.", facts)


def _tell(lead: str, facts: list[str]) -> HookReply:
    from orchestrator.insight.wording import visible

    lines = [f"Mergewright has not accepted this change. {lead}", *(f"- {f}" for f in facts[:10])]
    return {"systemMessage": visible("\n".join([*lines, "`mergewright verify` shows it all."]))}
