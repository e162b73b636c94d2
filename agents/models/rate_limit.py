"""The rate limit and circuit breakers, shared by a process's agents, delay model requests."""

import asyncio
import random
import time

_LONGEST_WAIT = 30.0
_GROWTH = 1.6
_FAILURES_TO_OPEN = 3
_POLL = 0.1


class RateLimit:
    def __init__(self, per_minute: int | None) -> None:
        self._gap = 60 / per_minute if per_minute else 0.0
        self._next = 0.0

    async def wait(self) -> None:
        now = time.monotonic()
        turn = max(now, self._next)
        self._next = turn + self._gap
        await asyncio.sleep(turn - now)


class Breaker:
    """Backs off from one model.

    A failure makes everyone wait. After three in a row the breaker is open, and lets through one
    request for each wait. Any whole reply closes it.
    """

    def __init__(self, first_wait: float) -> None:
        self._first_wait = first_wait
        self._failures = 0
        self._failed_at = 0.0
        self._backoff_until = 0.0
        self._told_until = 0.0

    @property
    def is_open(self) -> bool:
        return self._failures >= _FAILURES_TO_OPEN

    @property
    def delay(self) -> float:
        return max(self._backoff_until, self._told_until) - time.monotonic()

    def admit(self) -> bool:
        if self.delay > 0:
            return False
        if self.is_open:
            self._back_off()
        return True

    def failed_since(self, moment: float) -> bool:
        return self._failed_at > moment

    async def pause(self) -> None:
        """Sleep in short spells, since another agent's success can end the wait early."""
        await asyncio.sleep(min(self.delay, _POLL))

    def failed(self, started: float, retry_after: float = 0.0) -> None:
        now = time.monotonic()
        self._told_until = max(self._told_until, now + retry_after)
        # Requests that were in flight together met one outage, and count once.
        if started >= self._failed_at:
            self._failures += 1
            self._failed_at = now
            self._back_off()

    def succeeded(self) -> None:
        self._failures, self._backoff_until = 0, 0.0

    def _back_off(self) -> None:
        wait = min(self._first_wait * _GROWTH ** min(self._failures - 1, 50), _LONGEST_WAIT)
        self._backoff_until = time.monotonic() + wait * random.uniform(0.75, 1)
