"""`LessonStore` keeps facts about a repository, learnt from verified fixes, for later runs."""

import hashlib
from collections.abc import Iterable

from orchestrator.store.memos import Memos

MAX_LESSONS = 20


class LessonStore:
    def __init__(self, memos: Memos, repo: str) -> None:
        self._memos = memos
        self._topic = f"lessons {repo}"

    async def all(self) -> dict[str, str]:
        """By id, oldest first."""
        return await self._memos.all(self._topic)

    async def add(self, lessons: Iterable[str]) -> None:
        for lesson in lessons:
            text = "".join(filter(str.isprintable, " ".join(lesson.split())))
            await self._memos.put(self._topic, hashlib.sha256(text.encode()).hexdigest()[:6], text)
        for oldest in list(await self.all())[:-MAX_LESSONS]:
            await self.forget(oldest)

    async def forget(self, lesson_id: str) -> None:
        await self._memos.delete(self._topic, lesson_id)
