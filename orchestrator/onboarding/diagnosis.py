"""A diagnosis holds the result of one check of `mergewright doctor`."""

from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Literal

from worktrees.errors import GitError, SetupError


@dataclass(frozen=True)
class Diagnosis:
    status: Literal["ok", "warning", "failed", "skipped"]
    detail: str
    remedy: str = ""


async def diagnosed(check: Awaitable[Diagnosis]) -> Diagnosis:
    """A failure is one more finding, and stops no other check."""
    try:
        return await check
    except SetupError as error:
        return Diagnosis("failed", error.cause.strip(), error.remedy)
    except (GitError, OSError) as error:
        return Diagnosis("failed", str(error), "Check the disk's free space and permissions.")
