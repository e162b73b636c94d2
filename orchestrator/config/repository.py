"""This module reads a repository's `mergewright.toml`, trusted less than operator settings."""

from contextlib import suppress

from pydantic import ValidationError, field_validator

from orchestrator.config.limits import Limits
from orchestrator.config.policy import read_policy
from orchestrator.config.reading import explained, parse_toml
from orchestrator.config.settings import Settings
from orchestrator.gate.policy import SETTINGS_FILE
from worktrees.errors import ProjectError, SetupError
from worktrees.git.mirror import Mirror
from worktrees.project import PolicyRule, Project

FILE = SETTINGS_FILE


class RepositoryFile(Project, Limits, frozen=True):
    """All that the file may set."""

    @field_validator("policy", mode="before")
    @classmethod
    def _from_tables(cls, table: object) -> tuple[PolicyRule, ...]:
        return read_policy(table)


async def read_repository_file(mirror: Mirror, base: str) -> tuple[Project, Limits]:
    """The project's commands, and the limits that it asks for."""
    values = parse_toml(await _uncommitted(mirror) or await mirror.read(base, FILE) or b"", FILE)
    if reserved := sorted(values.keys() & (Settings.model_fields.keys() - Limits.model_fields)):
        raise ProjectError(
            f"{FILE}: a repository cannot set `{reserved[0]}`.",
            "Move it to the operator's config.toml.",
        )
    with explained(RepositoryFile, FILE):
        given = RepositoryFile.model_validate(values).model_dump(exclude_unset=True)
    limits = {name: given.pop(name) for name in Limits.model_fields if name in given}
    return Project(**given), Limits(**limits)


def ignored_files_of(mirror: Mirror) -> tuple[str, ...]:
    """Those that the checkout's own file names. A fault in it is reported when it is next used."""
    with suppress(OSError, SetupError, ValidationError):
        if mirror.checkout and (path := mirror.checkout / FILE).is_file():
            values = parse_toml(path.read_bytes(), FILE)
            return Project(ignored_files=values.get("ignored_files", ())).ignored_files
    return ()


async def _uncommitted(mirror: Mirror) -> bytes | None:
    """The user's own edit. A file that merely came with the checked-out branch is not one: that
    branch may be the very change that is to be judged."""
    if mirror.checkout is None or not (path := mirror.checkout / FILE).is_file():
        return None
    if path.is_symlink():
        return None
    data = path.read_bytes()
    committed = await mirror.read(await mirror.resolve(None), FILE) or b""
    return None if data.splitlines() == committed.splitlines() else data
