"""This module reads a repository's `mergewright.toml`, trusted less than operator settings."""

from contextlib import suppress
from pathlib import Path

from pydantic import ValidationError, field_validator

from orchestrator.config.limits import Limits
from orchestrator.config.policy import read_policy
from orchestrator.config.reading import explained, parse_toml
from orchestrator.config.settings import Settings
from orchestrator.gate.policy import SETTINGS_FILE
from worktrees.errors import InputError, ProjectError, SetupError
from worktrees.git.mirror import Mirror
from worktrees.project import PolicyRule, Project

FILE = SETTINGS_FILE


class RepositoryFile(Project, Limits, frozen=True):
    """All that the file may set."""

    @field_validator("policy", mode="before")
    @classmethod
    def _from_tables(cls, table: object) -> tuple[PolicyRule, ...]:
        return read_policy(table)


async def read_repository_file(
    mirror: Mirror, base: str, config: Path | None = None, rules_at: str | None = None
) -> tuple[Project, Limits]:
    """The project's commands, and the limits that it asks for. `config` replaces its own file.

    So does the file of the commit `rules_at`, if it has one. An uncommitted edit is then not read.
    """
    name = str(config or FILE)
    data = _given(config) if config else await mirror.read(rules_at, FILE) if rules_at else None
    if data is None:
        data = await _uncommitted(mirror) or await mirror.read(rules_at or base, FILE)
    values = parse_toml(data or b"", name)
    if reserved := sorted(values.keys() & (Settings.model_fields.keys() - Limits.model_fields)):
        raise ProjectError(
            f"{name}: a repository cannot set `{reserved[0]}`.",
            "Move it to the operator's config.toml.",
        )
    with explained(RepositoryFile, name):
        given = RepositoryFile.model_validate(values).model_dump(exclude_unset=True)
    limits = {key: given.pop(key) for key in Limits.model_fields if key in given}
    return Project(**given), Limits(**limits)


async def predates_file(mirror: Mirror, base: str) -> bool:
    """Whether the checked-out commit has the file, and the base is judged without it."""
    if await mirror.find(base, [FILE]) or await _uncommitted(mirror):
        return False
    with suppress(InputError):  # The checked-out branch may have no commits.
        return bool(await mirror.find(await mirror.resolve(None), [FILE]))
    return False


def _given(config: Path) -> bytes:
    try:
        return config.read_bytes()
    except OSError as error:
        raise InputError(
            f"Cannot read {config}: {error.strerror}.", f"Give --config a file like {FILE}."
        ) from None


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
