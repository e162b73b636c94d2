"""Each side of a change is tested on its own packages, and only approved ones are installed."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from worktrees.confined import Confined
from worktrees.errors import InputError, ProjectError, SetupError
from worktrees.pool.pool import Pool
from worktrees.pool.setup_cache import fingerprint
from worktrees.project import Project

_NAME = re.compile(r"(?:@[\w.-]+/)?[A-Za-z][\w.-]*")
_VERSION = re.compile(r"[\w.+!-]{1,40}")
_LISTED = 10


class NewPackagesError(ProjectError):
    """`setup` fails on a change, which is the change's fault and not the machine's."""


def changes_dependencies(findings: Iterable[Finding]) -> bool:
    return any(each.kind is Kind.DEPENDENCIES_CHANGED for each in findings)


async def pool_of_base(pool: Pool, base: str) -> Pool:
    """The pool itself, unless `setup` would install something else for that commit."""
    return await pool.at(base) if await installs_differ(pool, pool.base, base) else pool


async def installs_differ(pool: Pool, old: str, new: str) -> bool:
    mirror, setup = pool.mirror, pool.project.setup
    if not setup or old == new:
        return False
    return await fingerprint(mirror, old, setup) != await fingerprint(mirror, new, setup)


def require_setup(project: Project, flag: str = "--install") -> None:
    if not project.setup:
        raise InputError(
            f"{flag} runs the `setup` command, and this project has none.",
            "Set `setup` in mergewright.toml to the command that installs its dependencies.",
        )


async def pool_of_approved(pool: Pool, commit: str) -> Pool:
    """This runs the commit's `setup` with the network, so a person must have approved it."""
    try:
        return await pool.at(commit, is_change=True)
    except SetupError as error:
        cause = f"The change's dependencies cannot be installed. {error.cause}"
        raise NewPackagesError(cause) from error


def say_which_packages(findings: Iterable[Finding], pool: Pool, *, own: bool) -> list[Finding]:
    """Add to each change of dependencies what the tests ran on: its `own` packages, or not."""
    if own:
        lead, advice = "The tests ran on the change's own packages", ""
    elif pool.project.setup:
        lead = "The tests ran on the base's packages"
        advice = " `--install` runs them on the new ones."
    else:
        lead = "The tests ran on the packages that were installed already"
        advice = " With a `setup` command, `--install` runs them on the new ones."
    told = []
    for finding in findings:
        if finding.kind is Kind.DEPENDENCIES_CHANGED:
            names = set(_NAME.findall(finding.evidence))
            found = ", ".join(sorted(set(_versions(pool, names)))[:_LISTED])
            said = f"{lead}{found and f', with {found}'}.{advice}"
            told.append(finding.model_copy(update={"message": f"{finding.message} {said}"}))
        else:
            told.append(finding)
    return told


def _versions(pool: Pool, names: set[str]) -> Iterator[str]:
    """Each of these Python or npm packages that is installed, with its version."""
    wanted = {re.sub(r"[-.]", "_", name).lower(): name for name in names}
    for folder in (pool.installed.folders | pool.installed.files).values():
        if folder.name == "node_modules":
            yield from filter(None, (_npm_version(folder, name) for name in names))
        for pattern in ("*.dist-info", "lib/*/site-packages/*.dist-info"):
            for path in folder.glob(pattern):
                name, _, version = path.stem.partition("-")
                if name.lower() in wanted and _VERSION.fullmatch(version):
                    yield f"{wanted[name.lower()]} {version}"


def _npm_version(folder: Path, name: str) -> str | None:
    with suppress(OSError, ValueError, LookupError, TypeError):
        version = json.loads(Confined(folder).read(f"{name}/package.json", 1 << 20))["version"]
        return f"{name} {version}" if _VERSION.fullmatch(version) else None
    return None
