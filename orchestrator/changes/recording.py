"""`Recorder` stores the outcome of a `verify` or a `merge`, and never stands in its way."""

import asyncio
import secrets
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from orchestrator.changes.adoption import stopping
from orchestrator.changes.landing import Landing
from orchestrator.changes.verify import Verification
from orchestrator.config.settings import Settings
from orchestrator.records.ruling import PINS, Ruling
from orchestrator.secrets.redaction import redact_value
from orchestrator.store.store import Store
from worktrees.errors import GitError, SetupError
from worktrees.git.mirror import Mirror


@dataclass(frozen=True)
class Recorder:
    """Made when the work begins. Each method gives the record's id, or None after a warning."""

    settings: Settings
    mirror: Mirror
    warn: Callable[[str], None]
    began: float = field(default_factory=time.time)

    async def verification(self, subject: str, found: Verification) -> str | None:
        review, quick = found.review, found.judgement.quick
        standing = [f for f in stopping(found.judgement) if not (review and review.answer_to(f))]
        return await self._store(
            found,
            kind="verify",
            subject=f"{subject} (quick)" if quick and not quick.fallback else subject,
            base=found.base,
            verdict=found.verdict,
            caught=sorted({str(each.kind) for each in standing}),
            tests_run=found.judgement.tests_run,
            cost=found.cost,
        )

    async def landing(
        self, refs: Sequence[str], into: str, start: str, landing: Landing
    ) -> str | None:
        return await self._store(
            landing,
            kind="merge",
            subject=f"{' '.join(refs)} into {into}",
            into=into,
            base=start,
            verdict=landing.verdict,
            caught=sorted({str(f.kind) for each in landing.rejected for f in each.findings}),
            tests_run=landing.tests_run,
        )

    async def _store(self, report: Verification | Landing, **fields: Any) -> str | None:
        ruling = Ruling(
            id=secrets.token_hex(4),
            repo=self.mirror.source,
            mirror=str(self.mirror.path),
            commit=report.commit,
            created=self.began,
            ended=time.time(),
            **redact_value(fields),
        )
        try:
            with await asyncio.to_thread(Store, self.settings) as store:
                await store.rulings.add(ruling, redact_value(report).model_dump(mode="json"))
        except (SetupError, OSError) as error:
            cause = error.cause if isinstance(error, SetupError) else f"{error}."
            self.warn(f"This {ruling.kind} stands, but no record of it was kept. {cause}")
            return None
        # After the row, since `gc` takes a pin that has none for a stray. Without the pin the
        # commit still stays for as long as the mirror does.
        with suppress(SetupError, GitError, OSError):
            await self.mirror.pin(f"{PINS}/{ruling.id}", ruling.commit)
        return ruling.id
