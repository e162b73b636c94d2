"""This module builds a run's JSON object, and the commands that a person can type next."""

import shlex
from pathlib import Path
from typing import Any

from agents.outcome import StopReason, Tally
from orchestrator.gate.findings import Judgement
from orchestrator.records.ruling import Ruling
from orchestrator.records.run import ACTIVE, Job, JobState, Run, Spend, State

_JUDGED = {"change", "coverage", "mutants", "differences", "inputs_compared", "findings", "proof"}
_RAISE = {
    StopReason.MONEY: "--max-cost USD",
    StopReason.TIME: "--deadline 1h",
    StopReason.STEPS: "--max-steps N",
}


def job_state(run: Run, job: Job) -> str:
    doing = run.progress.doing.get(job.contract.id)
    waiting = job.state == JobState.RUNNING and doing and doing.in_tool
    return "waiting_tool" if waiting else job.state.value


def is_orphaned(run: Run, live: bool) -> bool:
    return not live and run.state in ACTIVE and run.state != State.CREATED


def run_object(run: Run, *, live: bool = False) -> dict[str, Any]:
    issue, review = run.request.issue, run.candidate and run.candidate.review
    terms = {"id", "goal", "owner", "deadline", "max_hops", "scope", "depends_on"}
    return {
        "id": run.id,
        "kind": "fix",
        "issue": issue.text,
        "title": issue.title,
        "issue_url": issue.url,
        "repo": run.request.target.repo,
        "base": run.base,
        "state": run.state,
        "live": live,
        "orphaned": is_orphaned(run, live),
        "reason": run.reason,
        "stop_reason": run.stop and run.stop.reason,
        "result": run.result,
        "waiting_for": run.question and run.question.kind,
        "branch": run.branch,
        "commit": run.commit,
        "pull_request": run.pull_request,
        "contracts": [
            job.contract.model_dump(mode="json", include=terms)
            | {"hops": len(job.hops), "state": job_state(run, job)}
            for job in run.jobs
        ],
        "verdict": run.verdict,
        **run.judgement.model_dump(mode="json", include=_JUDGED),
        "review": review and review.model_dump(mode="json"),
        "amendments": [amendment.text for amendment in run.amendments],
        "warnings": run.warnings,
        "metrics": run.metrics,
    }


def ruling_object(ruling: Ruling, report: dict[str, Any]) -> dict[str, Any]:
    """With every field of a run that is done, so that a reader of runs takes it in its stride."""
    refused = [each for refusal in report.get("rejected", ()) for each in refusal["findings"]]
    judged = report.get("judgement") or {"findings": [*refused, *report.get("findings", ())]}
    unjudged = Judgement().model_dump(mode="json", include=_JUDGED)
    unused = ("issue_url", "reason", "stop_reason", "result", "waiting_for", "branch")
    return {
        "id": ruling.id,
        "kind": ruling.kind,
        "issue": ruling.title,
        "title": ruling.title,
        "repo": ruling.repo,
        "base": ruling.base,
        "commit": ruling.commit,
        "state": State.DONE,
        "verdict": ruling.verdict,
        "live": False,
        "orphaned": False,
        **dict.fromkeys((*unused, "pull_request")),
        "contracts": [],
        **{name: judged.get(name, default) for name, default in unjudged.items()},
        "review": report.get("review"),
        "amendments": [],
        "warnings": report.get("warnings", []),
        "metrics": {
            **Tally().model_dump(exclude={"seconds"}),
            **Spend(cost=round(ruling.cost, 6)).model_dump(),
            "hops": 0,
            "tests_run": ruling.tests_run,
            "time_to_done": round(ruling.ended - ruling.created, 3),
        },
    }


def next_steps(run: Run, *, live: bool = False) -> list[tuple[str, str]]:
    """Commands to type, each with what it does."""
    if run.state == State.DONE:
        return _after_success(run)
    if run.state in ACTIVE:
        if live:
            return [(f"mergewright show {run.id} --follow", "watch it")]
        return [(f"mergewright resume {run.id}", "carry it on here, or let a worker take it")]
    if run.question:
        steps = [
            (f"mergewright {verb} {run.id}{words}", what)
            for verb, words, what in _REPLIES[run.question.kind]
        ]
    else:
        flag = _RAISE.get(run.stop.reason, "") if run.stop else ""
        steps = [(f"mergewright resume {run.id} {flag}".strip(), "carry on from the kept work")]
    if run.commit and not run.branch:
        fetch = shlex.join(["git", "fetch", run.mirror, f"refs/mergewright/{run.id}/work"])
        steps.append((f"{fetch} && git show FETCH_HEAD", "read the kept work"))
    return steps


_REPLIES = {
    "plan": [("approve", "", "start the work"), ("reject", ' "why"', "have it planned again")],
    "change": [("approve", "", "accept the change"), ("reject", ' "why"', "send it back")],
    "call": [("approve", "", "allow the call"), ("reject", "", "refuse it")],
    "answer": [("say", ' "…"', "answer, and grant another hop"), ("reject", "", "end the run")],
}


def _after_success(run: Run) -> list[tuple[str, str]]:
    target = run.request.target
    if run.pull_request or not run.branch or run.request.into:
        return [(f"mergewright show {run.id}", "read the whole story")]
    here = Path.cwd().is_relative_to(target.repo)
    git = ["git"] if here else ["git", "-C", run.mirror]
    change = run.branch if here else (run.commit or "")[:10]
    steps = [(shlex.join([*git, "diff", run.base[:10], change]), "read the change")]
    if target.base_branch and target.project.check != ("none",):
        merge = ["mergewright", "merge", run.branch, "--into", target.base_branch]
        merge += [] if here else ["--repo", target.repo]
        merge += ["--check", target.check_flag] if target.check_flag else []
        merge += [] if target.sandbox else ["--no-sandbox"]
        steps.append((shlex.join(merge), "land it"))
    return steps
