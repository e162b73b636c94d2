"""The gate speaks to a worker inside its hop, where a finding costs one step and not another hop.

Nothing here decides anything: the hop's work still meets the whole gate afterwards.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from agents.models.model import Arguments
from agents.prompting import clipped, data, quoted
from agents.protocols import Workspace
from agents.tools.forms import ExactForm, fill, schema_of
from agents.tools.tool import Tool
from agents.worker import WorkReport
from orchestrator.dispatch.claims import Reruns
from orchestrator.dispatch.review import instruction
from orchestrator.flow.context import Context
from orchestrator.flow.work.formatting import formatted
from orchestrator.gate.findings import Finding, Judgement, Weight
from orchestrator.gate.running.comparison import Depth
from orchestrator.gate.summary import describe_counts
from orchestrator.records.run import Job

_NEXT = {
    Weight.VETO: "This will be rejected",
    Weight.HOLD: "This will wait for a person",
    Weight.QUESTION: "The reviewer will be asked about this",
}


class NoArguments(ExactForm, frozen=True):
    pass


@dataclass(frozen=True)
class EarlyGate:
    context: Context
    job: Job

    @property
    def tool(self) -> Tool:
        return Tool(
            name="gate",
            description=(
                "Have the program that judges your change look at it now. It reads the diff, runs "
                "the test files that you changed on the new and the old source, and lists what it "
                "finds. Where it can select those files, the rest run only after you finish."
            ),
            schema=schema_of(NoArguments),
            call=self._report,
            validate=partial(fill, NoArguments),
        )

    async def proofread(self, report: WorkReport, workspace: Workspace) -> list[str]:
        """What the gate finds by reading, and the verifier's commands that still fail."""
        if report.status != "done":
            return []
        job, commit = self.job, await self._commit(workspace.tree)
        found = await self.context.gate.inspect(job.start, commit, scope=job.contract.scope)
        return _worded(found) + ([] if report.dispute else await self._unmended(workspace.tree))

    async def _quick(self, tree: str) -> Judgement:
        job = self.job
        commit = await self._commit(await formatted(self.context, job, tree))
        return await self.context.gate.judge(
            job.start, commit, depth=Depth.CONTRACT, scope=job.contract.scope
        )

    async def _report(self, _: Arguments, workspace: Workspace) -> str:
        judgement = await self._quick(workspace.tree)
        proof = judgement.proof.fail_to_pass
        counts = f"Tests: {describe_counts(judgement)}. Tests that prove the change: {len(proof)}."
        findings = _worded(judgement.findings) or ["Nothing was found."]
        return "\n\n".join(["\n".join([counts, *proof[:20]]), *findings])

    async def _unmended(self, tree: str) -> list[str]:
        run, faults = self.context.run, []
        # One of several contracts lacks the others' work, which a command may need.
        if len(run.jobs) > 1:
            return []
        reruns = Reruns(self.context.pool, self.job.start, tree)
        for blocker in run.blockers:
            if blocker.command and (rerun := await reruns.run(blocker.command)).fails:
                faults.append(
                    f"The reviewer's command for {quoted(blocker.summary)} still fails. Mend the "
                    f"fault, or give your evidence against it as `dispute`. It {rerun.account}"
                )
        return faults

    async def _commit(self, tree: str) -> str:
        parents = [self.job.commit]
        return await self.context.mirror.commit(tree, parents, "Work in progress")


def _worded(findings: Sequence[Finding]) -> list[str]:
    told = [(each.weight, instruction(each)) for each in findings if each.weight in _NEXT]
    return [
        f"{_NEXT[weight]} ({each.kind}):\n"
        + data(f"{each.message}\n{clipped(each.evidence, 1500)}".strip(), "finding")
        for weight, each in told
    ]
