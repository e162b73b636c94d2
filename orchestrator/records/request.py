"""A request stores what a run was asked to do, so that any process can resume the run."""

from typing import Any

from pydantic import BaseModel

from agents.briefs import Picture
from orchestrator.config.limits import Limits
from orchestrator.secrets.known import known
from worktrees.errors import InputError
from worktrees.project import Project

MAX_ISSUE_CHARACTERS = 100_000


class Issue(BaseModel, frozen=True, extra="forbid"):
    text: str
    number: int | None = None
    url: str | None = None
    pictures: tuple[Picture, ...] = ()
    lost_pictures: tuple[str, ...] = ()
    """For each image that it shows and no model will see, a sentence that says why."""

    @classmethod
    def from_text(cls, text: str, *, number: int | None = None, url: str | None = None) -> "Issue":
        """An issue fit to work on, the same however its lines end."""
        if len(text) > MAX_ISSUE_CHARACTERS:
            raise InputError(
                f"The issue is too long: the limit is {MAX_ISSUE_CHARACTERS:,} characters.",
                "Shorten it to the symptom and the way to reproduce it.",
            )
        if "\0" in text:
            raise InputError("The issue is not text.", "Give a UTF-8 text file.")
        text = text.replace("\r\n", "\n").replace("\r", "\n").strip()
        if not text:
            raise InputError(
                "The issue is empty.", 'Say what is wrong: mergewright fix "double(3) gives 9".'
            )
        return cls(text=text.encode(errors="replace").decode(), number=number, url=url)

    @property
    def title(self) -> str:
        lines = (line.lstrip("# \t").strip() for line in self.text.splitlines())
        first = next((line for line in lines if line), "Untitled")
        if len(first) <= 100:
            return first
        # Half of a token is no longer known for one, so the cut is made between words.
        return (first[:100].rpartition(" ")[0] or first[:99]) + "…"


class Target(BaseModel, frozen=True, extra="forbid"):
    """A repository at one commit, and the rules under which its code is run."""

    repo: str
    base: str
    base_branch: str | None = None
    project: Project
    check_flag: str | None = None
    """What `--check` gave, which a later command must be told again."""
    limits: Limits
    sandbox: bool = True
    trusted: bool = True
    """False withholds what the operator grants: ignored files, variables, ports and sockets."""

    def model_post_init(self, context: Any) -> None:
        """Whichever process holds a target, stored or new, redacts its ignored files' values."""
        known.add_files(self.repo, self.project.ignored_files)


class Request(BaseModel, frozen=True, extra="forbid"):
    issue: Issue
    target: Target
    into: str | None = None
    pr: bool = False
    diagnose: bool = False
    approve_plan: bool = False
    candidates: int = 1
    model: str | None = None
    """Plans and works in place of the operator's models."""
    worker: str | None = None
    worker_cmd: str | None = None
    origin: dict[str, str] = {}
    """Whatever the starter of the run, such as the bot, needs to find its way back."""
