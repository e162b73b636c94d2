"""The backlog yields issues best first, and reads an issue's history only when it is next."""

import heapq
import math
from collections.abc import AsyncIterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Self

from orchestrator.bot.sweep.eligibility import SkipError, assess, require_free
from orchestrator.bot.sweep.ranking import Score, score
from orchestrator.bot.sweep.sources import FiledTask, find_tasks
from orchestrator.bot.thread.discussion import Discussion, closes
from orchestrator.bot.thread.trust import Trust
from orchestrator.config.settings import Settings
from orchestrator.forge.errors import OutOfRequests
from orchestrator.forge.protocol import Forge
from orchestrator.forge.values import Pull, Thread
from worktrees.errors import MachineError


@dataclass(frozen=True)
class RankedIssue:
    title: str
    score: Score
    thread: Thread | None
    """None for a task that is not filed yet."""
    task: FiledTask | None = None
    skip: str | None = None
    read: bool = False
    """Whether its history has been read, so that its score is final."""

    def __lt__(self, other: "RankedIssue") -> bool:
        return self._order < other._order

    @property
    def _order(self) -> tuple[float, int]:
        return -self.score.total, self.thread.number if self.thread else 0


class Backlog:
    def __init__(self, forge: Forge, settings: Settings, pulls: list[Pull]) -> None:
        self._forge = forge
        self._options = settings.sweep
        self._trust = Trust(forge, settings.bot)
        self.pulls = pulls
        self.prospects: list[RankedIssue] = []

    @classmethod
    async def open(cls, forge: Forge, settings: Settings) -> Self:
        options, name = settings.sweep, forge.repository.name
        threads, tasks = await forge.labelled(options.label), await find_tasks(forge, options)
        other_sources = options.red_branch or options.tasks_command
        if not (threads or other_sources or await forge.has_label(options.label)):
            raise MachineError(
                f"{name} has no label {options.label!r}.",
                "Create it, or name another with --label.",
            )
        backlog = cls(forge, settings, await forge.open_pulls())
        filed = await forge.filed() if tasks else []
        sourced = [(task.issue_among(filed), task) for task in tasks]
        numbers = {thread.number for thread, _ in sourced if thread}
        offers = [*sourced, *((each, None) for each in threads if each.number not in numbers)]
        fixing = {number: pull for pull in backlog.pulls for number in closes(pull.body, name)}
        backlog.prospects = [backlog._rank(thread, task, fixing) for thread, task in offers]
        return backlog

    def _rank(
        self, thread: Thread | None, task: FiledTask | None, fixing: dict[int, Pull]
    ) -> RankedIssue:
        """What the forge's lists show, without reading any issue's history."""
        title = thread.title if thread else task.title if task else ""
        entry = RankedIssue(title, self._score(thread, task, 0), thread, task)
        if thread is None:
            return replace(entry, read=True)
        try:
            require_free(thread)
            if pull := fixing.get(thread.number):
                raise SkipError(f"has the open pull request #{pull.number}")
        except SkipError as skip:
            return replace(entry, skip=str(skip), read=True)
        return entry

    def _score(self, thread: Thread | None, task: FiledTask | None, failures: int) -> Score:
        labels = (*(thread.labels if thread else ()), *(task.labels if task else ()))
        days = (datetime.now(UTC) - thread.created).days if thread else 0
        return score(labels, days, failures, self._options)

    async def ranked(self, enough: float = math.inf) -> AsyncIterator[RankedIssue]:
        """Once `enough` are free, or a ration of requests is used up, the rest come unread."""
        heap = sorted(self.prospects)
        while heap:
            best = heapq.heappop(heap)
            if best.read or best.thread is None or enough <= 0:
                enough -= not best.skip
                yield best
                continue
            try:
                heapq.heappush(heap, await self._read(best, best.thread))
            except OutOfRequests:
                yield best

    async def _read(self, entry: RankedIssue, thread: Thread) -> RankedIssue:
        talk = Discussion(self._forge, thread, await self._forge.history(thread.number))
        try:
            eligible = await assess(talk, self._trust, self._options, task=bool(entry.task))
        except SkipError as skip:
            return replace(entry, skip=str(skip), read=True)
        lowered = self._score(thread, entry.task, eligible.failures)
        return replace(entry, score=lowered, read=True)
