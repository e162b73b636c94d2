"""`Repositories` prepares a repository for work: its mirror, rules, worktrees and gate."""

import asyncio
import shlex
from collections import Counter
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from orchestrator.config.limits import Limits
from orchestrator.config.reading import explained
from orchestrator.config.repository import FILE, predates_file, read_repository_file
from orchestrator.config.settings import Settings
from orchestrator.gate.gate import Gate
from orchestrator.records.request import Target
from worktrees.checks.detect import detect
from worktrees.errors import InputError, SetupError
from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.progress import stage

_OLDER = f"The base is older than {FILE}, so that file's settings do not apply."
_CONFIG = f"To use them, give `verify` the flag `--config {FILE}`, or choose a later base."


@dataclass(frozen=True)
class OpenRepository:
    mirror: Mirror
    pool: Pool
    gate: Gate


class Repositories:
    """Runs on one target share an `OpenRepository`, so `setup` and the base's check run once."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._check_slots = asyncio.Semaphore(settings.check_jobs or settings.jobs)
        self._open: dict[Target, asyncio.Task[OpenRepository]] = {}
        self._users: Counter[Target] = Counter()
        self._typed: dict[str, str] = {}
        """A run stores its URL with no user or password. These are the URLs as they were given."""
        self.progress: Callable[[str], None] | None = None
        """Is told when `setup` begins, which may take minutes."""

    async def mirror(self, source: str, auth_header: str | None = None) -> Mirror:
        source = self._typed.get(source, source)
        mirror = await Mirror.open(source, self._settings.home, auth_header=auth_header)
        if not mirror.local:
            self._typed[mirror.source] = source
        (mirror.path / "HEAD").touch()  # So that `gc` sees it in use.
        return mirror

    async def target(
        self,
        mirror: Mirror,
        base: str | None = None,
        *,
        check: str | None = None,
        limits: Mapping[str, object] = {},
        trusted: bool = True,
        config: Path | None = None,
        rules_at: str | None = None,
    ) -> Target:
        """Settle the base commit and its rules. `check`, `limits` and `config` are flags."""
        commit = await mirror.resolve(base)
        project, wishes = await read_repository_file(mirror, commit, config, rules_at)
        older = not config and await predates_file(mirror, rules_at or commit)
        if check is not None:
            if not check.strip():
                raise InputError("--check is empty.", "Give the test command, or `none`.")
            project = project.model_copy(update={"check": (check.strip(),)})
        try:
            project = await detect(mirror, commit, project)
        except SetupError as error:
            if older:
                raise InputError(f"{error.cause} {_OLDER}", _CONFIG) from error
            raise
        told = [f"{_OLDER} {_CONFIG}" if older else "", where_it_runs(mirror, check)]
        mirror.warnings += [each for each in told if each and each not in mirror.warnings]
        flags = {name: value for name, value in limits.items() if value is not None}
        with explained(Limits, "A flag"):
            allowed = Limits(**self._settings.limits.lowered(wishes).model_dump() | flags)
        return Target(
            repo=mirror.source,
            base=commit,
            base_branch=base or await mirror.default_branch(),
            project=project,
            check_flag=check,
            limits=allowed,
            sandbox=self._settings.sandbox.enabled,
            trusted=trusted,
        )

    @asynccontextmanager
    async def open(self, mirror: Mirror, target: Target) -> AsyncIterator[OpenRepository]:
        if target not in self._open:
            self._open[target] = asyncio.create_task(self._prepare(mirror, target))
        opening = self._open[target]
        self._users[target] += 1
        try:
            yield await asyncio.shield(opening)
        finally:
            self._users[target] -= 1
            if not self._users[target]:
                del self._users[target], self._open[target]
                opening.cancel()
                await asyncio.gather(opening, return_exceptions=True)

    @stage("setting up")
    async def _prepare(self, mirror: Mirror, target: Target) -> OpenRepository:
        options = self._settings.sandbox
        if not target.sandbox:
            options = options.model_copy(update={"enabled": False})
        pool = await Pool.open(
            mirror,
            target.base,
            target.project,
            options,
            trusted=target.trusted,
            progress=self.progress,
        )
        gate = Gate(
            pool,
            self._settings.home / "baselines",
            timeout=target.limits.check_timeout,
            hunk_seconds=target.limits.hunk_budget,
            limiter=self._check_slots,
        )
        return OpenRepository(mirror, pool, gate)


def where_it_runs(mirror: Mirror, check: str | None) -> str:
    """A warning for someone who typed --check in a subfolder."""
    root, folder = mirror.checkout, mirror.named_by
    if not (check and root and folder and root in folder.parents):
        return ""
    if check.split()[0] in ("none", "cd"):
        return ""
    inside = str(folder.relative_to(root))
    there = shlex.quote(f"cd {shlex.quote(inside)} && {check}")
    return f"--check runs at the top of the repository, {root}. For {inside}/, use --check {there}."
