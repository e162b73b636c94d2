"""A forge lives in memory here, over a bare repository, so that the bot's rules need no server."""

import itertools
import subprocess
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import UTC, datetime

from orchestrator.bot.thread.discussion import closes
from orchestrator.forge.errors import Refused
from orchestrator.forge.values import (
    Comment,
    Failure,
    Linked,
    Pull,
    PullReview,
    Readiness,
    Repository,
    Thread,
    ThreadEvent,
    User,
)
from worktrees.errors import SetupError

IDS = itertools.count(1000)


def now():
    """Forges count in seconds."""
    return datetime.now(UTC).replace(microsecond=0)


def user(login):
    return User(login=login, bot=login.endswith("[bot]"))


@dataclass
class Record:
    """An issue, or a pull request if it has a `pull`."""

    thread: Thread
    history: list = field(default_factory=list)
    edit: ThreadEvent | None = None
    pull: Pull | None = None
    merged: str | None = None
    reviews: list = field(default_factory=list)
    notes: dict = field(default_factory=dict)

    def change(self, *events, **fields):
        self.history += events
        self.thread = self.thread.model_copy(update={"updated": now()} | fields)


class MemoryForge:
    """It makes merge commits, and notices a pull request whose head was pushed to its base."""

    def __init__(self, folder, name):
        self.folder = folder
        self.repository = Repository(name=name, clone_url=str(folder), default_branch="main")
        self.me, self.notices_merges, self.starts_workflows = "robot", True, True
        self.writers, self.labels = {"owner", "robot"}, set()
        self.records, self.statuses = {}, {}
        self.protected = set()
        self.waits = {}
        """By number, what a pull request waits for."""
        self.merge_refusal = None
        """The words with which it refuses every merge, as a protected branch would."""
        self.sent = []
        """Every text that it was ever given, also those that were edited away."""
        folder.mkdir(parents=True)
        self.git("init", "--bare", "--template=", "--initial-branch=main")

    def git(self, *args):
        """Git's output, or None where it fails."""
        done = subprocess.run(["git", *args], cwd=self.folder, capture_output=True, text=True)
        return None if done.returncode else done.stdout.strip()

    def add(self, title, body, by, **pull):
        number, text = len(self.records) + 1, {"title": title, "body": body}
        url = (
            f"https://forge.invalid/{self.repository.name}/{'pull' if pull else 'issues'}/{number}"
        )
        common = {"number": number, "url": url, "author": user(by), "open": True} | text
        times = {"created": now(), "updated": now()}
        thread = Thread(**common, **times, is_pull=bool(pull), labels=(), assignees=())
        record = self.records[number] = Record(thread)
        if pull:
            record.pull = Pull(**common, head="", **pull)
        return self.record(number)

    def record(self, number):
        """As it stands after whatever was pushed."""
        if number not in self.records:
            raise SetupError(f"{self.repository.name} has no issue {number}.", "Check the number.")
        record = self.records[number]
        if pull := record.pull:
            ref = f"refs/{'forks' if pull.fork else 'heads'}/{pull.branch}"
            head = (record.thread.open and self.git("rev-parse", ref)) or pull.head
            if head != pull.head:
                record.change()
            holds = ("merge-base", "--is-ancestor", head, f"refs/heads/{pull.base}")
            if record.thread.open and self.git(*holds) is not None:
                self._merged(record, self.git("rev-parse", pull.base))
            shared = {name: getattr(record.thread, name) for name in ("title", "body", "open")}
            record.pull = pull.model_copy(
                update=shared | {"head": head, "merged_as": record.merged}
            )
        return record

    def all(self):
        return [self.record(number) for number in list(self.records)]

    def say(self, number, body, by):
        comment = Comment(id=next(IDS), author=user(by), body=body, at=now(), updated=now())
        self.records[number].change(comment)
        return comment.id

    def add_review(self, number, body, notes, by, approves=False):
        review = PullReview(
            id=next(IDS), author=user(by), at=now(), body=body, approves=approves, notes=notes
        )
        record = self.records[number]
        record.reviews.append(review)
        record.notes[review.id] = list(notes)
        record.change()

    def _merged(self, record, commit):
        record.merged = commit
        for number in (record.thread.number, *closes(record.thread.body, self.repository.name)):
            self.records[number].change(open=False)

    def rationed(self, total):
        return nullcontext()

    async def git_header(self):
        return "Authorization: Basic bWVtb3J5"

    async def attachment(self, link, limit):
        raise SetupError("This forge has no attachments.")

    async def check_push(self):
        if self.me not in self.writers:
            raise SetupError(f"{self.me} may not push to {self.repository.name}.")

    async def check_open_pull(self):
        pass

    async def can_write(self, login):
        return login in self.writers

    async def has_label(self, label):
        return label.lower() in map(str.lower, self.labels)

    def _issues(self):
        return [each.thread for each in self.all() if not each.pull]

    async def labelled(self, label):
        return [t for t in self._issues() if t.open and label.lower() in map(str.lower, t.labels)]

    async def filed(self):
        return [thread for thread in self._issues() if thread.author.login == self.me]

    async def open_issue(self, title, body):
        self.sent += [title, body]
        return self.add(title, body, self.me).thread

    async def changed(self, since):
        return [each.thread for each in self.all() if each.thread.updated >= since]

    async def thread(self, number):
        return self.record(number).thread

    async def history(self, number):
        links = [
            Linked(
                author=each.thread.author,
                at=each.thread.created,
                number=each.thread.number,
                text=f"{each.thread.title}\n{each.thread.body}",
                closed=None if each.thread.open else each.thread.updated,
                merged=bool(each.merged),
            )
            for each in self.records.values()
            if each.pull and f"#{number}" in each.thread.body
        ]
        return sorted([*self.records[number].history, *links], key=lambda event: event.at)

    async def last_edit(self, thread, history):
        return self.records[thread.number].edit

    async def comments(self, since):
        return [
            each.model_copy(update={"thread": number})
            for number, record in self.records.items()
            for each in record.history
            if isinstance(each, Comment) and each.updated >= since
        ]

    async def comment(self, number, body):
        self.sent.append(body)
        self.say(number, body, self.me)

    async def edit_comment(self, comment, body):
        self.sent.append(body)
        for record in self.records.values():
            for index, event in enumerate(record.history):
                if isinstance(event, Comment) and event.id == comment:
                    edited = event.model_copy(update={"body": body, "updated": now()})
                    record.history[index] = edited
                    record.change()

    async def pull(self, number):
        return self.record(number).pull

    async def open_pulls(self):
        return [each.pull for each in self.all() if each.pull and each.pull.open]

    async def open_pull(self, branch, base, title, body, draft):
        self.sent += [branch, title, body]
        for pull in await self.open_pulls():
            if pull.branch == branch and not pull.fork:
                return pull
        await self.tip(branch)
        fields = {"branch": branch, "base": base, "draft": draft, "fork": False}
        return self.add(title, body, self.me, **fields).pull

    async def edit_pull(self, pull, body):
        self.sent.append(body)
        self.records[pull.number].change(body=body)

    async def mark_ready(self, pull):
        record = self.records[pull.number]
        record.pull = record.pull.model_copy(update={"draft": False})

    async def readiness(self, pull, login):
        return Readiness(waits=self.waits.get(pull.number, ()), styles=("merge",))

    async def merge(self, pull, style, onto):
        record = self.record(pull.number)
        tree = self.git("merge-tree", "--write-tree", pull.base, pull.head)
        if self.merge_refusal or not tree or not record.pull.open or record.pull.head != pull.head:
            raise Refused(f"a merge of #{pull.number}", 405, {}, self.merge_refusal or "No")
        who = ["-c", "user.name=Forge", "-c", "user.email=forge@example.invalid"]
        commit = self.git(
            *who, "commit-tree", tree, "-p", pull.base, "-p", pull.head, "-m", "Merge"
        )
        self.git("update-ref", f"refs/heads/{pull.base}", commit)
        self._merged(record, commit)
        return commit

    async def reviews(self, number):
        return list(self.records[number].reviews)

    async def notes(self, number, review):
        return self.records[number].notes[review]

    async def review(self, pull, body, notes):
        self.sent += [body, *(note.body for note in notes)]
        said = [(each.author.login, each.body) for each in self.records[pull.number].reviews]
        if (self.me, body) not in said:
            self.add_review(pull.number, body, notes, self.me)

    async def tip(self, branch):
        if commit := self.git("rev-parse", "--verify", f"refs/heads/{branch}"):
            return commit
        raise Refused(f"a request for {branch}", 404, {}, "Branch not found")

    async def is_protected(self, branch):
        return branch in self.protected

    async def set_status(self, commit, light, description):
        self.sent.append(description)
        self.statuses[commit, "mergewright"] = light, description

    async def report(self, commit, report):
        self.sent += [report.summary, *(each.message for each in report.annotations)]
        await self.set_status(commit, "success" if report.passes else report.state, report.title)

    async def reported(self, commit):
        return self.statuses.get((commit, "mergewright"), (None, None))[1]

    async def explain(self, failure):
        return failure.detail

    async def failures(self, commit):
        return [
            Failure(name=name, detail=detail)
            for (at, name), (light, detail) in self.statuses.items()
            if at == commit and name != "mergewright" and light in ("failure", "error")
        ]
