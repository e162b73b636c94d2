"""Made-up records, for what needs many runs or exact figures rather than a real run."""

import asyncio
import time

from agents.contract import Contract
from agents.outcome import Stop, StopReason, Tally
from orchestrator.config.limits import Limits
from orchestrator.config.settings import Settings
from orchestrator.records.request import Issue, Request, Target
from orchestrator.records.run import ACTIVE, Hop, Job, JobState, Progress, Question, Run, Spend
from orchestrator.store.store import Store
from worktrees.project import Project

CALLS = 4
"""A run's cost is charged in this many replies, of 100 fresh, 300 cached and 50 output tokens."""
_REASONS = {
    "done": StopReason.SUCCESS,
    "escalated": StopReason.BLOCKED,
    "failed": StopReason.MONEY,
    "cancelled": StopReason.USER,
}


def made_up(name, state="done", *, issue="It breaks", repo="/shop", created=None, cost=1, **more):
    created = created or time.time()
    target = Target(repo=repo, base="0" * 40, project=Project(), limits=Limits())
    contract = Contract(id="fix", goal="Mend it.", owner="worker-1", deadline=60, max_hops=3)
    hop = Hop(started=created, ended=created + 30, summary="Mended it.")
    fields = {
        "created": created,
        "jobs": [Job(contract=contract, state=JobState.DONE, hops=[hop])],
        "tally": Tally(steps=CALLS, tool_calls=10),
        "progress": Progress(spend=Spend(cost=cost, llm_calls=CALLS)),
    }
    if state not in ACTIVE:
        fields |= {"ended": created + 60, "stop": Stop(reason=_REASONS[state], detail="It ended.")}
    if state == "done":
        fields["result"] = "fixed"
    if state == "escalated":
        fields |= {"question": Question(kind="answer", text="Which way?"), "escalations": 1}
    request = Request(issue=Issue.from_text(issue), target=target)
    return Run(id=name, request=request, base=target.base, state=state, **fields | more)


def store_all(home, runs, model="claude-sonnet-5-6"):
    async def add(store):
        for run in runs:
            await store.runs.add(run, None)
            charge = (run.id, model, run.created, run.progress.spend.cost / CALLS)
            for _ in range(CALLS):
                store.database.execute(
                    "INSERT INTO charges VALUES (?, 'fix', 'worker', ?, ?, ?, 100, 50, 300, 0, 0)",
                    charge,
                )

    with Store(Settings(home=home)) as store:
        store.database.execute("BEGIN")
        asyncio.run(add(store))
        store.database.execute("COMMIT")
