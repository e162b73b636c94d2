"""An evaluation runs tasks through `fix`, and grades the results."""

import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from agents.outcome import StopReason
from orchestrator.concurrency import together
from orchestrator.config.repository import read_repository_file
from orchestrator.evaluation.cost_cap import CostCap
from orchestrator.evaluation.hidden_tests import HiddenTests
from orchestrator.evaluation.results import ResultsFolder, TaskOutcome, TaskResult
from orchestrator.evaluation.tasks import Task
from orchestrator.records.request import Issue, Request, Target
from orchestrator.records.run import ACTIVE, Run, State
from orchestrator.runtime import control
from orchestrator.runtime.runtime import Runtime
from worktrees.checks.detect import detect, suggest_setup
from worktrees.errors import GitError, InputError, SetupError
from worktrees.git.mirror import Mirror

_NOT_ITS_FAULT = (StopReason.SETUP, StopReason.MODEL_ERROR, StopReason.BUG)


@dataclass
class Evaluation:
    runtime: Runtime
    folder: ResultsFolder
    model: str | None
    results: dict[str, TaskResult] = field(init=False)
    cost_cap: CostCap = field(init=False)

    @property
    def name(self) -> str:
        return f"mergewright-{self.model or self.runtime.settings.models.worker}"

    async def run(
        self, tasks: Sequence[Task], cap: float, tell: Callable[[TaskResult], None]
    ) -> None:
        """Carry on from whatever the folder holds."""
        self.results = self.folder.results()
        if other := next((r.model for r in self.results.values() if self._is_others(r)), None):
            raise InputError(f"{self.folder.path} holds results of {other}.", "Name another --out.")
        spent = {task: await self._cost(run) for task, run in self.folder.run_ids().items()}
        # `gc` may have removed a run since.
        spent |= {r.id: max(r.cost, spent.get(r.id, 0)) for r in self.results.values()}
        self.cost_cap = CostCap(cap, spent)
        waiting = iter(tasks)

        async def work() -> None:
            for task in waiting:
                result = self.results.get(task.id)
                if not (result and result.is_final) and (fresh := await self._attempt(task)):
                    result = self.results[task.id] = fresh
                    self.folder.keep(fresh)
                if result:
                    tell(result)

        try:
            await together(work() for _ in range(self.runtime.settings.jobs))
        finally:
            self.folder.publish()

    def _is_others(self, result: TaskResult) -> bool:
        return result.model != self.name and bool(result.cost)

    async def _cost(self, run_id: str) -> float:
        totals = await self.runtime.store.ledger.totals("run", run=run_id)
        return sum(spend.cost for spend in totals.values())

    async def _day_is_spent(self) -> bool:
        cap = self.runtime.settings.max_daily_cost
        return cap is not None and await self.runtime.store.ledger.today() >= cap

    async def _attempt(self, task: Task) -> TaskResult | None:
        """None if there is no money to start on it."""
        paid_for = self.cost_cap.spent.get(task.id)
        if not paid_for and (self.cost_cap.is_empty or await self._day_is_spent()):
            return None
        try:
            hidden = await HiddenTests.open(task, self.runtime.repositories)
            await hidden.export_base(self.folder.repository(task.id))
            solver = await self.runtime.repositories.mirror(str(self.folder.repository(task.id)))
            target = await self._target(task, solver)
            request = Request(issue=Issue.from_text(task.issue), target=target, model=self.model)
            run = await self._solve(task, request)
            return await self._judge(run, target, hidden, solver) if run else None
        except (SetupError, GitError) as error:
            cost = self.cost_cap.spent.get(task.id, 0)
            return TaskResult(
                id=task.id, outcome=TaskOutcome.ERROR, model=self.name, reason=str(error), cost=cost
            )

    async def _target(self, task: Task, solver: Mirror) -> Target:
        """A task that names no check is a bare clone, whose dependencies must be installed."""
        target = await self.runtime.repositories.target(solver, check="none")
        project, _ = await read_repository_file(solver, target.base)
        check = (task.check,) if task.check else project.check
        setup = task.setup or project.setup
        if not (check or setup):
            setup = await suggest_setup(solver, target.base)
        project = project.model_copy(update={"check": check, "setup": setup})
        return target.model_copy(update={"project": await detect(solver, target.base, project)})

    async def _solve(self, task: Task, request: Request) -> Run | None:
        runtime, target, run_id = self.runtime, request.target, self.folder.run_id(task.id)
        async with self.cost_cap.allowance(task.id, target.limits.max_cost) as allowed:
            stored = await runtime.store.runs.owners([run_id])
            run = await runtime.store.runs.get(run_id) if stored else None
            if run and run.state not in ACTIVE and task.id not in self.results:
                return run  # Only its grading was interrupted.
            if allowed <= self.cost_cap.spent.get(task.id, 0):
                return None
            if run:
                run = await control.resume(runtime, run_id, {"max_cost": allowed})
            else:
                limits = target.limits.model_copy(update={"max_cost": allowed})
                target = target.model_copy(update={"limits": limits})
                run = await runtime.submit(request.model_copy(update={"target": target}), run_id)
            self.folder.forget(task.id)
            try:
                run = await runtime.wait(run)
            finally:
                self.cost_cap.spent[task.id] = await self._cost(run_id)
            return run

    async def _judge(
        self, run: Run, target: Target, hidden: HiddenTests, solver: Mirror
    ) -> TaskResult:
        result = TaskResult(
            id=hidden.task.id,
            outcome=await self._outcome(run, target.limits.max_cost),
            model=self.name,
            reason=run.reason or "",
            run=run.id,
            cost=round(self.cost_cap.spent[hidden.task.id], 6),
        )
        accepted, work = run.state == State.DONE, run.commit or run.base
        if not (accepted or (run.commit and result.is_final)):
            return result
        found: dict[str, object] = {}
        if accepted:
            found["patch"] = await _patch(solver, run.base, work)
        try:
            failing = await hidden.failing(
                self.runtime.repositories, run.request.target, solver, work
            )
        except SetupError as error:
            found |= {"reason": str(error)} if accepted else {}
        else:
            found |= {"failing": tuple(failing), "hidden_tests_pass": not failing}
            if accepted:
                found["outcome"] = TaskOutcome.WRONGLY_ACCEPTED if failing else TaskOutcome.RESOLVED
        return result.model_copy(update=found)

    async def _outcome(self, run: Run, full_budget: float) -> TaskOutcome:
        """As far as it can be told without the hidden tests."""
        why, allowed = run.stop and run.stop.reason, run.request.target.limits.max_cost
        if run.state == State.DONE:
            return TaskOutcome.UNGRADED
        if why in _NOT_ITS_FAULT:
            return TaskOutcome.ERROR
        cut_short = allowed < full_budget and allowed <= run.progress.spend.cost
        if why == StopReason.MONEY and (cut_short or await self._day_is_spent()):
            return TaskOutcome.UNFINISHED
        return TaskOutcome.ESCALATED if run.state == State.ESCALATED else TaskOutcome.FAILED


async def _patch(mirror: Mirror, base: str, work: str) -> str:
    """JSON holds only text, so a change in another encoding is written as a binary patch."""
    command = ("diff-tree", "-r", "--binary", "--no-ext-diff", "--no-textconv", base, work)
    try:
        return (await mirror.git.raw(*command)).decode()
    except UnicodeDecodeError:
        with tempfile.NamedTemporaryFile(buffering=0) as attributes:
            attributes.write(b"* -diff\n")
            git = replace(mirror.git, settings={"core.attributesFile": attributes.name})
            return (await git.raw(*command)).decode(errors="replace")
