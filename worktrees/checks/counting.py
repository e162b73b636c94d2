"""This module counts tests while they run, from their growing reports. It is only for show."""

import asyncio
import json
import re
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from itertools import islice
from pathlib import Path

from worktrees import progress
from worktrees.checks.runner import MAX_REPORT_BYTES, MAX_REPORTS
from worktrees.confined import Confined

POLL_SECONDS = 0.25
_LONGEST_LINE = 16_000_000
_ENDED = {
    "go": re.compile(rb'"Action":"(?:pass|fail|skip)","Package":"[^"]*","Test":'),
    "cargo": re.compile(rb"^test .* \.\.\. (?:ok|FAILED|ignored)", re.MULTILINE),
}


@asynccontextmanager
async def counting(files: Confined, reports: Path) -> AsyncIterator[None]:
    """Keep the current stage told of the tests that end in this folder's reports."""
    if (stage := progress.current.get()) is None:
        yield
        return
    reader, count = _GrowingReports(files, reports), progress.CaseCount()

    async def poll() -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            count.done, count.planned = await asyncio.to_thread(reader.counts)

    stage.counts.append(count)
    task = asyncio.create_task(poll())
    try:
        yield
    finally:
        task.cancel()
        stage.counts.remove(count)


class _GrowingReports:
    """The tests can write anything there, so what cannot be read is passed over."""

    def __init__(self, files: Confined, folder: Path) -> None:
        self._files, self._folder = files, folder
        self._offsets: Counter[str] = Counter()
        self._bytes_left = MAX_REPORT_BYTES
        # Sets, since a test may be reported twice, and each parallel worker plans them all.
        self._ended: set[str] = set()
        self._planned: set[str] = set()
        self._unnamed = 0

    def counts(self) -> tuple[int, int]:
        with suppress(OSError):
            for name in islice(self._files.entries(self._folder), MAX_REPORTS):
                if name.endswith(".jsonl"):
                    for line in self._new_lines(name).splitlines():
                        self._take(line)
                elif pattern := _ENDED.get(name.partition(".")[0]):
                    self._unnamed += len(pattern.findall(self._new_lines(name)))
        return len(self._ended) + self._unnamed, len(self._planned)

    def _new_lines(self, name: str) -> bytes:
        with self._files.open(self._folder / name) as file:
            file.seek(self._offsets[name])
            data = file.read(min(_LONGEST_LINE, self._bytes_left))
        whole = data[: data.rfind(b"\n") + 1]
        self._offsets[name] += len(whole)
        self._bytes_left -= len(whole)
        return whole

    def _take(self, line: bytes) -> None:
        with suppress(ValueError, TypeError, KeyError, AttributeError, RecursionError):
            event = json.loads(line)
            self._planned.update(event.get("planned", ()))
            self._ended.add(event["case"]["id"])
