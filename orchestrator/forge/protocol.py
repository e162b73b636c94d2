"""`Forge` declares all that the bot may do on a forge. It cannot label, assign or force-push."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from typing import Protocol

from orchestrator.forge.values import (
    CheckReport,
    Comment,
    Failure,
    MergeStyle,
    Note,
    Pull,
    PullReview,
    Readiness,
    Repository,
    StatusState,
    Thread,
    ThreadEvent,
)

__all__ = ["Forge", "StatusState"]


class Forge(Protocol):
    """One repository on one forge. Failures are `Refused` or `ForgeDown`."""

    repository: Repository
    me: str
    """The login that our comments appear under."""
    notices_merges: bool
    """Whether a pull request counts as merged once its head is pushed to its base."""
    starts_workflows: bool
    """Whether what we push, open or merge starts the repository's CI."""

    def rationed(self, total: int) -> AbstractContextManager[None]:
        """Raise `OutOfRequests` rather than pass `total` requests, counted from connecting or
        from the end of the last ration."""

    async def git_header(self) -> str:
        """The header that lets git in. Ask each time: an App's tokens expire."""

    async def check_push(self) -> None: ...

    async def check_open_pull(self) -> None:
        """Raise `SetupError` if the forge is known to refuse our pull requests."""

    async def can_write(self, login: str) -> bool: ...

    async def has_label(self, label: str) -> bool: ...

    async def labelled(self, label: str) -> list[Thread]:
        """The open issues that carry a label."""

    async def filed(self) -> list[Thread]:
        """The issues that we opened, closed ones too."""

    async def open_issue(self, title: str, body: str) -> Thread: ...

    async def changed(self, since: datetime) -> list[Thread]: ...

    async def thread(self, number: int) -> Thread: ...

    async def attachment(self, link: str, limit: int) -> bytes:
        """A file that was uploaded to the forge, cut a little past `limit` bytes. Any other link
        raises `InputError`, and is not followed."""

    async def history(self, number: int) -> list[ThreadEvent]:
        """Oldest first."""

    async def last_edit(self, thread: Thread, history: Sequence[ThreadEvent]) -> ThreadEvent | None:
        """The latest change to the thread's opening text."""

    async def comments(self, since: datetime) -> list[Comment]:
        """The comments of all threads that were written or edited since then."""

    async def comment(self, number: int, body: str) -> None: ...

    async def edit_comment(self, comment: int, body: str) -> None: ...

    async def pull(self, number: int) -> Pull: ...

    async def open_pulls(self) -> list[Pull]: ...

    async def open_pull(self, branch: str, base: str, title: str, body: str, draft: bool) -> Pull:
        """Open a pull request, or return the open one that the branch already has."""

    async def edit_pull(self, pull: Pull, body: str) -> None: ...

    async def mark_ready(self, pull: Pull) -> None: ...

    async def readiness(self, pull: Pull, login: str) -> Readiness:
        """Raise `SetupError` if no check or review could let that writer have it merged."""

    async def merge(self, pull: Pull, style: MergeStyle, onto: str) -> str:
        """Merge exactly that head, and give the commit at which this left the base.

        The caller has just seen the base at `onto`. No forge can bind a merge to that.
        """

    async def join_queue(self, pull: Pull) -> None:
        """Put exactly that head in the forge's own queue."""

    async def leave_queue(self, pull: Pull) -> None: ...

    async def fast_forward(self, number: int, head: str) -> bool:
        """Have the forge move a pull request's base to exactly its head.

        False means only that it has no such way to merge. A refusal is raised, and is final.
        This and `notes` are released names, which the bot itself does not call.
        """

    async def mark_merged(self, pull: Pull, commit: str) -> None:
        """Tell the forge that the base branch now holds the pull request."""

    async def reviews(self, number: int) -> list[PullReview]:
        """Those that were submitted and still stand."""

    async def notes(self, number: int, review: int) -> list[Note]: ...

    async def review(self, pull: Pull, body: str, notes: Sequence[Note]) -> None:
        """Each note must be on a line of the diff."""

    async def tip(self, branch: str) -> str: ...

    async def is_protected(self, branch: str) -> bool: ...

    async def set_status(self, commit: str, light: StatusState, description: str) -> None:
        """A `report` with nothing but a title."""

    async def report(self, commit: str, report: CheckReport) -> None:
        """Post our check: a check run where the token allows, or else a commit status."""

    async def reported(self, commit: str) -> str | None:
        """The title of our check on a commit, if it has one."""

    async def failures(self, commit: str) -> list[Failure]:
        """What CI found red, leaving out our own check and jobs."""

    async def explain(self, failure: Failure) -> str:
        """All that the forge shows of why it failed. Whoever wrote the code chose this text."""
