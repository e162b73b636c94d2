"""`Trust` decides who may give commands, and what an issue said when a command was given."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from pydantic import BaseModel

from orchestrator.bot.thread.commands import Verb, parse_command
from orchestrator.bot.thread.discussion import Discussion
from orchestrator.bot.thread.state import MARK, ours
from orchestrator.bot.thread.text import visible
from orchestrator.config.bot import BotOptions
from orchestrator.forge.protocol import Forge
from orchestrator.forge.values import Comment, PullReview, Renamed, Thread, ThreadEvent, User
from orchestrator.records.pictures import IMAGE_SUFFIX
from orchestrator.records.request import MAX_ISSUE_CHARACTERS, Issue
from worktrees.errors import InputError


class SeenBody(BaseModel, frozen=True):
    """An issue's opening text as a webhook showed it, when someone commented or labelled."""

    by: str
    at: datetime
    body: str

    def shows(self, order: ThreadEvent) -> bool:
        return self.by == order.author.login and abs((self.at - order.at).total_seconds()) <= 1


class TamperedError(InputError):
    def __init__(self) -> None:
        super().__init__(
            "Someone without write permission edited the issue after the order was given.",
            "Read it again, then repeat the order.",
        )


@dataclass(frozen=True)
class TrustedIssue:
    issue: Issue
    version: str
    """Changes when a writer edits the issue, comments on it or repeats the order."""


class Trust:
    """Remembers permissions, so make a new one for each sweep or event."""

    def __init__(
        self, forge: Forge, options: BotOptions, sightings: Sequence[SeenBody] = ()
    ) -> None:
        self._forge = forge
        self._options = options
        self._sightings = sightings
        self._writers: dict[str, bool] = {}

    async def trusts(self, user: User) -> bool:
        if user.bot:
            return False
        if user.login not in self._writers:
            self._writers[user.login] = await self._forge.can_write(user.login)
        return self._writers[user.login]

    def is_own(self, said: Comment | PullReview) -> bool:
        """On an account that a person shares with us, only what bears our mark is ours."""
        marked = said.body.startswith(MARK) or not self._options.shared_account
        return marked and said.author.login == self._forge.me

    async def command(self, event: ThreadEvent) -> Verb | None:
        """What a comment or a review orders, if its author may give orders."""
        if not isinstance(event, Comment | PullReview) or self.is_own(event):
            return None
        notes = event.notes if isinstance(event, PullReview) else ()
        texts = [event.body, *(note.body for note in notes)]
        verb = next(filter(None, (parse_command(text, self._options.name) for text in texts)), None)
        return verb if verb and await self.trusts(event.author) else None

    async def last_stop(self, events: Sequence[ThreadEvent]) -> ThreadEvent | None:
        for event in reversed(events):
            if await self.command(event) == "stop":
                return event
        return None

    async def read(self, talk: Discussion, order: ThreadEvent | None = None) -> TrustedIssue:
        """The text as of `order`, and what writers have added since. No order means now."""
        thread, history = talk.thread, talk.history
        since = talk.since(order) if order else []
        cut = len(history) - len(since)
        title = await self._title(thread, since)
        opening = f"{visible(title)}\n\n{visible(await self._body(talk, order))}"
        opening += await self._uploaded(thread, order)
        own, comments, later = ours(history, self._forge.me), [], []
        for index, event in enumerate(history):
            if not isinstance(event, Comment) or event in own or event.author.bot:
                continue
            if parse_command(event.body, self._options.name) not in (None, "fix"):
                continue
            stood = not order or (index < cut and not _edited_since(event, order))
            if not (stood or await self.trusts(event.author)):
                continue
            if text := (visible(event.body) + await self._uploaded(event, order)).strip():
                comments.append(f"Comment by {event.author.login}:\n{text}")
                later += [] if stood else [text]
        text = _fitted(opening, comments) or "Untitled"
        digest = hashlib.sha256(repr((getattr(order, "id", 0), opening, later)).encode())
        issue = Issue.from_text(text, number=thread.number, url=thread.url)
        return TrustedIssue(issue, digest.hexdigest()[:12])

    async def _uploaded(self, post: Thread | Comment, order: ThreadEvent | None) -> str:
        """Links to the post's pictures that its text does not show, less a stranger's late ones."""
        shown = visible(post.body) if post.uploads else ""
        return "".join(
            [
                f"\n\n![image]({each.url})"
                for each in post.uploads
                if IMAGE_SUFFIX.search(each.name)
                and each.url.rpartition("/")[2] not in shown
                and (not order or each.at < order.at or await self.trusts(post.author))
            ]
        )

    async def _title(self, thread: Thread, later: Sequence[ThreadEvent]) -> str:
        title = thread.title
        for event in reversed(later):
            if isinstance(event, Renamed):
                if await self.trusts(event.author):
                    break
                title = event.old_title
        return title

    async def _body(self, talk: Discussion, order: ThreadEvent | None) -> str:
        thread = talk.thread
        if not order or thread.author.login == self._forge.me or await self.trusts(thread.author):
            return thread.body
        edit = await self._forge.last_edit(thread, talk.history)
        # Forges count in seconds, so an edit in the order's own second may have come after it.
        late = edit if edit and edit.at >= order.at else None
        if late and await self.trusts(late.author):
            return thread.body
        if seen := next((each for each in self._sightings if each.shows(order)), None):
            return seen.body
        if late:
            raise TamperedError
        return thread.body


def _edited_since(comment: Comment, order: ThreadEvent) -> bool:
    return comment.updated > comment.at and comment.updated >= order.at


def _fitted(opening: str, comments: list[str]) -> str:
    """The opening, and as many of the latest comments as an issue has room for."""
    room = MAX_ISSUE_CHARACTERS - len(opening)
    kept: list[str] = []
    for comment in reversed(comments):
        if len(comment) + 2 <= room:
            room -= len(comment) + 2
            kept.insert(0, comment)
    return "\n\n".join([opening, *kept]).strip()
