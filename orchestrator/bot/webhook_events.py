"""This module reads from a webhook event only which thread or commit to look at."""

from datetime import datetime

from pydantic import AwareDatetime, BaseModel, Field

from orchestrator.bot.thread.state import MARK
from orchestrator.bot.thread.text import MAX_BODY
from orchestrator.bot.thread.trust import SeenBody
from orchestrator.forge.checks.statuses import PASSING

_FAILED = ("failure", "timed_out")


class Hint(BaseModel, frozen=True):
    """A thread, a commit whose CI has ended, or the head of a merge group."""

    thread: int | None = None
    commit: str | None = None
    sighting: SeenBody | None = None
    queued_for: str | None = None
    """The branch that the merge group at `commit` waits to land on."""
    passed: bool = False
    """The check of `commit` did not fail, which matters only to the merge queue."""


class _Thread(BaseModel):
    number: int = Field(gt=0, lt=2**31)
    body: str | None = None
    updated_at: AwareDatetime | None = None


class _Comment(BaseModel):
    body: str | None = None
    created_at: AwareDatetime | None = None


class _Check(BaseModel):
    head_sha: str | None = None
    conclusion: str | None = None


class _Group(BaseModel):
    head_sha: str = Field(pattern=r"^[0-9a-f]{40,64}$")
    base_ref: str


class _Named(BaseModel):
    full_name: str = ""
    login: str = ""


class Payload(BaseModel):
    action: str | None = None
    repository: _Named | None = None
    sender: _Named | None = None
    issue: _Thread | None = None
    pull_request: _Thread | None = None
    comment: _Comment | None = None
    check_run: _Check | None = None
    check_suite: _Check | None = None
    workflow_run: _Check | None = None
    merge_group: _Group | None = None
    sha: str | None = None
    state: str | None = None

    def hint(self, repository: str) -> Hint | None:
        if not self.repository or self.repository.full_name.lower() != repository.lower():
            return None
        if self.comment and (self.comment.body or "").startswith(MARK):
            return None
        if thread := self.issue or self.pull_request:
            return Hint(thread=thread.number, sighting=self._sighting())
        if (group := self.merge_group) and self.action == "checks_requested":
            return Hint(
                commit=group.head_sha, queued_for=group.base_ref.removeprefix("refs/heads/")
            )
        if self.sha and self.state in ("success", "failure", "error"):
            return Hint(commit=self.sha, passed=self.state == "success")
        check = self.check_run or self.check_suite or self.workflow_run
        if check and check.conclusion in (*_FAILED, *PASSING):
            return Hint(commit=check.head_sha, passed=check.conclusion in PASSING)
        return None

    def _sighting(self) -> SeenBody | None:
        at: datetime | None = None
        if self.issue and self.action in ("labeled", "label_updated"):
            at = self.issue.updated_at
        elif self.comment and self.action == "created":
            at = self.comment.created_at
        if not (at and self.issue and self.sender):
            return None
        return SeenBody(by=self.sender.login, at=at, body=(self.issue.body or "")[:MAX_BODY])
