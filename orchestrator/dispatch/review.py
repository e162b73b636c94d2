"""This module asks the verifiers for their verdicts, and decides in code what they add up to."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from agents.briefs import Assignment, Objection
from agents.outcome import Outcome
from agents.prompting import quoted
from agents.protocols import Workspace
from agents.verifier import BlockingIssue, ReviewBrief, Verdict, review
from orchestrator.concurrency import together
from orchestrator.dispatch.claims import Reruns, compare_tool
from orchestrator.dispatch.launcher import AgentSpec, Launcher
from orchestrator.dispatch.verdicts import MIN_CONFIDENCE as MIN_CONFIDENCE
from orchestrator.dispatch.verdicts import gaps, weigh
from orchestrator.gate.findings import Decision, Finding, Judgement, Weight
from orchestrator.records.run import Blocker, Job, Review
from worktrees.git.mirror import Mirror


def objection(finding: Finding) -> Objection:
    place = ":".join(str(part) for part in (finding.file, finding.line) if part)
    message = f"{finding.message} ({place})" if place not in finding.message else finding.message
    return Objection(kind=finding.kind, message=message, evidence=finding.evidence)


def instruction(finding: Finding) -> Objection:
    """The finding, worded for the worker that must mend it."""
    return objection(finding.model_copy(update={"message": finding.for_worker}))


async def write_brief(
    mirror: Mirror,
    base: str,
    change: str,
    assignment: Assignment,
    judgement: Judgement,
    jobs: Sequence[Job] = (),
) -> ReviewBrief:
    """What the verifiers are shown of `change`, a tree or a commit. A lone ref has no jobs."""
    return ReviewBrief(
        assignment=assignment,
        diff=await mirror.diff(base, change),
        base=base,
        contracts={job.contract.id: job.contract.goal for job in jobs},
        questions=tuple(map(objection, judgement.weighing(Weight.QUESTION))),
        notes=tuple(map(objection, judgement.weighing(Weight.HOLD, Weight.NOTE))),
        proof=judgement.proof.fail_to_pass,
        disputes=tuple(f"{job.contract.id}: {job.dispute}" for job in jobs if job.dispute),
        claim="\n\n".join(
            f"{job.contract.id}: {job.claim.replace('_', ' ')}.\n{job.evidence}"
            for job in jobs
            if job.claim != "done"
        ),
    )


async def ask_verifiers(
    launcher: Launcher, spec: AgentSpec, brief: ReviewBrief
) -> list[Outcome[Verdict]]:
    """The voting verifiers' outcomes, then the security reviewer's if there is one."""
    options = launcher.settings.review
    briefs = {str(seat) if seat else "": brief for seat in range(options.verifiers)}
    if options.security:
        briefs["security"] = _security_brief(brief)
    pool = launcher.repository.pool
    reruns, tools = (
        Reruns(pool, spec.commit, spec.tree),
        [compare_tool(pool, spec.commit, spec.tree)],
    )

    async def ask(seat: str, brief: ReviewBrief) -> Outcome[Verdict]:
        agent = spec.agent.model_copy(update={"variant": seat})
        role = partial(review, brief=brief, tools=tools, proofread=partial(_faults, brief, reruns))
        outcome = await launcher.send(replace(spec, agent=agent), Outcome[Verdict], role)
        if outcome.result is None:
            return outcome
        issues = [
            await _rerun(reruns, each, outcome.tree) for each in outcome.result.blocking_issues
        ]
        verdict = outcome.result.model_copy(update={"blocking_issues": tuple(issues)})
        return outcome.model_copy(update={"result": verdict})

    return await together(ask(seat, seat_brief) for seat, seat_brief in briefs.items())


async def _faults(
    brief: ReviewBrief, reruns: Reruns, verdict: Verdict, workspace: Workspace
) -> list[str]:
    faults = gaps(verdict, brief)
    for issue in verdict.blocking_issues:
        if issue.command.strip():
            rerun = await reruns.run(issue.command, workspace.tree)
            if not rerun.fails:
                faults.append(
                    f"The `command` of {quoted(issue.summary)} does not show the fault. Mend it, "
                    f"or drop the issue if it is not real. In a clean copy it {rerun.account}"
                )
    return faults


async def _rerun(reruns: Reruns, issue: BlockingIssue, authors_tree: str) -> BlockingIssue:
    """The issue, with its command only if that was seen to fail."""
    if not issue.command.strip():
        return issue.model_copy(update={"command": ""})
    rerun = await reruns.run(issue.command, authors_tree)
    if rerun.fails:
        evidence = f"{issue.evidence}\nIts command was rerun, and {rerun.account}".strip()
        return issue.model_copy(update={"evidence": evidence})
    caveat = f"\nA rerun did not confirm this: {quoted(issue.command)} {rerun.account}"
    evidence = issue.evidence.strip() and issue.evidence + caveat
    return issue.model_copy(update={"evidence": evidence, "command": ""})


def _security_brief(brief: ReviewBrief) -> ReviewBrief:
    assignment = brief.assignment.model_copy(update={"acceptance": ()})
    return brief.model_copy(update={"focus": "security", "questions": (), "assignment": assignment})


def decide(outcomes: Sequence[Outcome[Verdict]], brief: ReviewBrief, voters: int) -> Review:
    """A majority of the voters decides. The security reviewer, listed last, can only object."""
    votes = [weigh(outcome, brief) for outcome in outcomes[:voters]]
    vetoes = [weigh(outcome, _security_brief(brief)) for outcome in outcomes[voters:]]
    passes = [vote for vote in votes if vote.decision == Decision.ACCEPTED]
    against = [veto for veto in vetoes if veto.decision != Decision.ACCEPTED]
    if len(passes) * 2 <= voters:
        against += [vote for vote in votes if vote.decision != Decision.ACCEPTED]
    remarks = tuple(dict.fromkeys(text for vote in (*votes, *vetoes) for text in vote.remarks))
    if not against:
        return passes[0].model_copy(update={"remarks": remarks})
    blockers = tuple(dict.fromkeys(blocker for vote in against for blocker in vote.blockers))
    return against[0].model_copy(
        update={
            "decision": Decision.REJECTED if blockers else Decision.NEEDS_HUMAN,
            "blockers": blockers,
            "remarks": remarks,
            "doubts": tuple(dict.fromkeys(doubt for vote in against for doubt in vote.doubts)),
        }
    )


def for_a_person(review: Review, judgement: Judgement, *, needs_install: bool) -> list[str]:
    """What only a person can settle about a change that no verifier blocks."""
    needs = [hold.message for hold in judgement.weighing(Weight.HOLD)] + list(review.doubts)
    if needs_install:
        needs.append("Approval runs `setup` on this change, with the network, and tests it again.")
    return needs


def owner_of(blocker: Blocker, contracts: Sequence[str]) -> str:
    """A blocker that names no known contract goes to the last."""
    return blocker.contract if blocker.contract in contracts else contracts[-1]


def raised(blocker: Blocker) -> Objection:
    command = f"\nThe reviewer's command, which must exit 0:\n{blocker.command}"
    evidence = blocker.evidence + command * bool(blocker.command)
    return Objection(kind="review", message=blocker.summary, evidence=evidence)


def objections_by_contract(review: Review, contracts: Sequence[str]) -> dict[str, list[Objection]]:
    """Who must answer each blocker."""
    owed: dict[str, list[Objection]] = {}
    for blocker in review.blockers:
        owed.setdefault(owner_of(blocker, contracts), []).append(raised(blocker))
    return owed
