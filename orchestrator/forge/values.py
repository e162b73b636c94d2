"""These types hold what a forge returns, in the same shape for GitHub and Gitea."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

StatusState = Literal["pending", "success", "failure", "error"]
MergeStyle = Literal["merge", "squash", "rebase", "rebase-merge", "fast-forward-only"]
"""How a forge merges. Only Gitea has the last two."""


class User(BaseModel, frozen=True):
    login: str
    bot: bool = False


class Repository(BaseModel, frozen=True):
    name: str
    """`owner/name`."""
    clone_url: str
    default_branch: str


class Upload(BaseModel, frozen=True):
    """A file that Gitea shows below a text, whether or not the text links to it."""

    name: str
    url: str
    at: datetime


class Thread(BaseModel, frozen=True):
    """An issue, or the conversation of a pull request. The two share their numbers."""

    number: int
    url: str
    title: str
    body: str
    author: User
    open: bool
    is_pull: bool
    labels: tuple[str, ...]
    assignees: tuple[str, ...]
    created: datetime
    updated: datetime
    uploads: tuple[Upload, ...] = ()


class Pull(BaseModel, frozen=True):
    number: int
    url: str
    title: str
    body: str
    author: User
    open: bool
    draft: bool
    head: str
    """A commit id."""
    branch: str
    base: str
    """The branch that it would be merged into."""
    fork: bool
    merged_as: str | None = None
    """The commit at which its merge left the base."""


class MergeRight(BaseModel, frozen=True):
    """Whether the writer who orders a merge could make it without us."""

    restricted: bool = False
    """A rule lists who may merge, or may do so unseen."""
    unproven: str = ""
    """If the forge does not show that they could, how to make it show, worded to follow "or"."""


class Readiness(BaseModel, frozen=True):
    """How a pull request stands with the rules of its base branch."""

    waits: tuple[str, ...] = ()
    """What the rules still ask for, each worded to follow "It waits for"."""
    doubt: str = ""
    """Why the forge cannot tell yet whether it would merge."""
    styles: tuple[MergeStyle, ...] = ()
    """Those that the repository and the rules allow."""
    alone: bool = False
    """The rules want a branch to be up to date, so one merge puts all others behind."""
    has_queue: bool = False
    """The forge merges into this branch only through a queue of its own."""
    in_queue: bool = False
    right: MergeRight = MergeRight()


class ThreadEvent(BaseModel, frozen=True):
    """Something that happened in a thread."""

    author: User
    at: datetime


class Comment(ThreadEvent, frozen=True):
    id: int
    body: str
    updated: datetime
    uploads: tuple[Upload, ...] = ()
    thread: int | None = None
    """Its thread's number, where it comes from a list of all threads' comments."""


class Labelled(ThreadEvent, frozen=True):
    id: int
    label: str


class Renamed(ThreadEvent, frozen=True):
    old_title: str


class Linked(ThreadEvent, frozen=True):
    """A pull request of the same repository mentioned the thread."""

    number: int
    text: str
    closed: datetime | None
    merged: bool


class Note(BaseModel, frozen=True):
    """A comment on one line of a pull request's new files."""

    path: str
    line: int | None
    body: str
    hunk: str = ""
    """The diff down to that line, as the reviewer saw it."""


class PullReview(ThreadEvent, frozen=True):
    id: int
    body: str
    approves: bool
    notes: tuple[Note, ...] = ()


class Failure(BaseModel, frozen=True):
    """A red commit status or check run."""

    name: str
    detail: str
    check_run: int | None = None
    is_job: bool = False
    """Whether GitHub Actions ran it, and so keeps its log."""


class Annotation(BaseModel, frozen=True):
    path: str
    line: int
    level: Literal["notice", "warning", "failure"]
    title: str
    message: str


class CheckReport(BaseModel, frozen=True):
    """What our check says of a commit. A commit status has room only for the state and title."""

    state: StatusState
    """`pending` waits for a person, unless it is `running`."""
    title: str
    summary: str = ""
    annotations: tuple[Annotation, ...] = ()
    running: bool = False
    advisory: bool = False
    """It tells the verdict, but passes."""

    @property
    def passes(self) -> bool:
        return self.state == "success" or (self.advisory and not self.running)
