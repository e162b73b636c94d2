"""A run whose record cannot be read is named and left as it is. It hides no other run."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from orchestrator.store.database import Row, StoreError

T = TypeVar("T")
log = logging.getLogger(__name__)


class CorruptRunError(StoreError):
    def __init__(self, run_id: str) -> None:
        super().__init__(
            f"The record of run {run_id} is corrupt, or was written by a newer Mergewright.",
            "Upgrade Mergewright, or restore a backup of the store.",
        )
        self.run_id = run_id


Skipped = Callable[[CorruptRunError], None]
"""A reader of many runs calls this for each one that it leaves out."""


def warn(error: CorruptRunError) -> None:
    log.warning("%s It is left out. %s", error.cause, error.remedy)


@contextmanager
def decoding(run_id: str) -> Iterator[None]:
    try:
        yield
    except (ValueError, TypeError) as error:  # JSON that is no object gives a TypeError.
        raise CorruptRunError(run_id) from error


def readable(decode: Callable[[Row], T], rows: Iterable[Row], skipped: Skipped) -> list[T]:
    """What can be decoded, in order."""
    records = []
    for row in rows:
        try:
            records.append(decode(row))
        except CorruptRunError as error:
            skipped(error)
    return records
