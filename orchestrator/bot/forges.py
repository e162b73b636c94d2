"""`Forges` gives commands an issue's text, credentials for git, and a run's publisher."""

from contextlib import suppress
from functools import cached_property
from typing import cast
from urllib.parse import urlsplit

from orchestrator.bot.notify import Notifier
from orchestrator.bot.origin import Origin
from orchestrator.bot.publisher import ForgePublisher
from orchestrator.bot.pull_template import read_template
from orchestrator.bot.redacting import RedactingForge
from orchestrator.bot.thread.discussion import Discussion, closes
from orchestrator.bot.thread.trust import TamperedError, Trust
from orchestrator.config.settings import Settings
from orchestrator.forge.connect import connect
from orchestrator.forge.locate import locate, on_forge, parse_issue, repository_of
from orchestrator.forge.protocol import Forge
from orchestrator.records.pictures import MAX_SOURCE_BYTES, with_pictures
from orchestrator.records.request import Issue, Request, Target
from worktrees.errors import InputError, SetupError
from worktrees.git.branches import Branches
from worktrees.git.mirror import Mirror


class Forges:
    """Connects on first use, once for each repository."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._connected: dict[tuple[str, str], Forge] = {}

    @cached_property
    def notifier(self) -> Notifier:
        return Notifier(self._settings.bot.notify)

    async def connect(self, remote: str | None, repository: str | None = None) -> Forge:
        options = self._settings.forge
        if repository:
            options = options.model_copy(update={"repository": repository})
        key = locate(options, remote)
        if key not in self._connected:
            self._connected[key] = cast(Forge, RedactingForge(await connect(options, remote)))
        return self._connected[key]

    async def auth_header(self, repo: str) -> str | None:
        """For a repository's URL on the forge. Anywhere else, git's own credentials apply."""
        if not on_forge(self._settings.forge, repo):
            return None
        with suppress(SetupError):
            return await (await self.connect(repo, repository_of(repo))).git_header()
        return None

    async def read_issue(self, reference: str, mirror: Mirror) -> Issue:
        """An issue with its comments, by its number or URL."""
        parsed = parse_issue(reference)
        if parsed is None:
            raise InputError(f"{reference!r} names no issue.", "Give its number or its URL.")
        remote, number = parsed
        if remote and not on_forge(self._settings.forge, remote):
            raise InputError(
                f"{urlsplit(remote).hostname} is not the forge that is set.",
                "Set MERGEWRIGHT_FORGE__KIND and MERGEWRIGHT_FORGE__API_URL, or give the text.",
            )
        forge = await self.connect(remote or await mirror.origin_url(), repository_of(remote))
        talk = await Discussion.read(forge, number)
        if talk.thread.is_pull:
            raise InputError(f"{talk.thread.url} is a pull request.", "Name an issue.")
        trusted = await Trust(forge, self._settings.bot).read(talk)
        return await with_attachments(forge, trusted.issue)

    async def link(self, request: Request, mirror: Mirror) -> Request:
        """Tie a request to the forge where it needs one, after the checks that cost nothing."""
        if not request.pr:
            if not await self.auth_header(mirror.source):
                return request
            return Origin(repository=repository_of(mirror.source) or "", remote=mirror.source).on(
                request
            )
        self.notifier  # noqa: B018 (a bad URL is named now, not when a run needs it)
        forge = await self.connect(await mirror.origin_url())
        await forge.check_push()
        if not request.into:
            await forge.check_open_pull()
        origin = await origin_for(forge, mirror, request.target)
        issue = request.issue
        if issue.number and f"/{origin.repository}/issues/" in (issue.url or ""):
            talk = await Discussion.read(forge, issue.number)
            await require_unfixed(talk)
            origin = origin.within(talk, await self.version(talk))
        return origin.on(request)

    async def version(self, talk: Discussion) -> str:
        """The issue's version as a sweep sees it, so that sweeps count other runs' attempts too."""
        if labelling := talk.labelling(self._settings.sweep.label):
            with suppress(TamperedError):
                trust = Trust(talk.forge, self._settings.bot)
                return (await trust.read(talk, labelling)).version
        return ""

    async def publisher(self, request: Request) -> ForgePublisher | None:
        if origin := Origin.of(request):
            forge = await self.connect(origin.remote, origin.repository)
            return ForgePublisher(forge, origin, self._settings, self.notifier)
        return None


async def with_attachments(forge: Forge, issue: Issue) -> Issue:
    return await with_pictures(issue, lambda link: forge.attachment(link, MAX_SOURCE_BYTES))


async def branches_of(forge: Forge, mirror: Mirror) -> Branches:
    return Branches(mirror, url=forge.repository.clone_url, renew=forge.git_header)


async def origin_for(forge: Forge, mirror: Mirror, target: Target) -> Origin:
    """The pull request goes to the base's own branch if the forge has that, or else the default."""
    base = (target.base_branch or "").removeprefix("origin/")
    repository, branch = forge.repository, forge.repository.default_branch
    with suppress(SetupError):  # Such as HEAD~1, which is no branch's name.
        if base != branch and await (await branches_of(forge, mirror)).tip(base):
            branch = base
    return Origin(
        repository=repository.name,
        remote=repository.clone_url,
        base=branch,
        template=await read_template(mirror, target.base),
    )


async def require_unfixed(talk: Discussion) -> None:
    number, name = talk.thread.number, talk.forge.repository.name
    if not talk.thread.open:
        raise InputError(f"Issue {number} is closed.", "Reopen it first.")
    for pull in await talk.forge.open_pulls():
        if number in closes(pull.body, name):
            raise InputError(f"{pull.url} already fixes issue {number}.", "Close it first.")
