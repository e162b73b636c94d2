"""A ruling's story holds the stored report of one `verify` or `merge`, and its diff, for a page."""

import asyncio
from dataclasses import dataclass

from orchestrator.changes.landing import Landing
from orchestrator.changes.verify import Verification
from orchestrator.gate.findings import Finding, Judgement
from orchestrator.insight.diff import FileDiff, parse_diff
from orchestrator.insight.story import read_patch
from orchestrator.records.ruling import Ruling
from orchestrator.secrets.redaction import Redactor
from orchestrator.store.corruption import decoding
from orchestrator.store.store import Store


@dataclass(frozen=True)
class RulingStory:
    ruling: Ruling
    report: Verification | Landing
    patch: str
    patch_note: str

    @property
    def files(self) -> list[FileDiff]:
        return parse_diff(self.patch)

    @property
    def judgement(self) -> Judgement:
        """A merge has none of its own."""
        return self.report.judgement if isinstance(self.report, Verification) else Judgement()

    @property
    def landed_findings(self) -> list[Finding]:
        """Of a merge: those about what the diff shows, and not about a ref that was refused."""
        if isinstance(self.report, Verification):
            return []
        return [*self.report.findings, *(f for ref in self.report.accepted for f in ref.findings)]


async def read_report(store: Store, ruling: Ruling) -> Verification | Landing:
    fields = await store.rulings.report(ruling.id)
    with decoding(ruling.id):
        return (Verification if ruling.kind == "verify" else Landing).model_validate(fields)


async def read_ruling_story(store: Store, ruling: Ruling, redactor: Redactor) -> RulingStory:
    report = await read_report(store, ruling)
    patch, note = await read_patch(ruling.mirror, ruling.base, ruling.commit)
    ruling, report, patch = await asyncio.to_thread(redactor.value, (ruling, report, patch))
    return RulingStory(ruling, report, patch, note)
