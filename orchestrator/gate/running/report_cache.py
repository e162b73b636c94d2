"""This module keeps whole reports on disk, under a key of all that is known to decide them."""

import asyncio
import hashlib
import os
import re
import shutil
import tempfile
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError

from worktrees import checks
from worktrees.checks.report import Report
from worktrees.pool import setup_cache
from worktrees.pool.pool import Pool
from worktrees.sandbox import environment

KEPT = 200
_NO_BEARING = {"format", "lint", "protected", "max_diff_lines", "policy", "check_slack"}


class CachedReport(Report, frozen=True):
    """A report from an earlier run, which a temporary fault may have affected."""


@dataclass(frozen=True)
class CacheEntry:
    """One tree's report in one pool. An entry that cannot be read or written is a miss."""

    path: Path

    @classmethod
    async def of(cls, folder: Path, pool: Pool, tree: str, timeout: float) -> "CacheEntry":
        setup = pool.project.setup
        packages = await setup_cache.fingerprint(pool.mirror, pool.base, setup) if setup else ""
        key = repr((tree, packages, timeout, _rules(pool), await asyncio.to_thread(_tools, pool)))
        return cls(folder / f"baseline-{hashlib.sha256(key.encode()).hexdigest()}.json")

    def read(self) -> CachedReport | None:
        try:
            return CachedReport.model_validate_json(self.path.read_bytes())
        except (OSError, ValidationError):
            return None

    def write(self, report: Report) -> None:
        if not report.selected:  # A part of the suite never stands for the whole.
            store(self.path, report, KEPT)

    def drop(self) -> None:
        with suppress(OSError):
            self.path.unlink()


def store(path: Path, content: BaseModel, kept: int) -> None:
    """Of the files whose names begin like this one's, only the newest stay."""
    folder, prefix = path.parent, f"{path.name.partition('-')[0]}-"
    with suppress(OSError):
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder, prefix=prefix, delete=False) as draft:
            draft.write(content.model_dump_json().encode())
        Path(draft.name).replace(path)
        for old in sorted(folder.glob(f"{prefix}*"), key=os.path.getmtime)[:-kept]:
            old.unlink()


def _rules(pool: Pool) -> list[object]:
    """The commands, and what the sandbox grants them."""
    project = pool.project.model_dump_json(exclude=_NO_BEARING)
    # What an untrusted base installed is its own, and a command may ask which commit the base is.
    tied_to_base = not pool.trusted or "MERGEWRIGHT_BASE" in project
    return [
        (pool.mirror.name, project, pool.base if tied_to_base else None),
        (pool.trusted, pool.mounted, pool.options.model_dump_json()),
        environment.command_variables(pool.options),
    ]


def _tools(pool: Pool) -> list[object]:
    """Changes with the programs that the check names, the packages beside them, or our runners."""
    words = {word for command in pool.project.check for word in re.findall(r"[\w./+-]+", command)}
    checkout = pool.mirror.checkout
    if checkout:
        words = {str(checkout / word) if "/" in word else word for word in words}
    found = map(shutil.which, sorted({*words, "python3", "node"}))
    places = [Path(program) for program in found if program]
    prefixes = [program.parent.parent for program in places]
    if checkout:
        prefixes += (checkout / ".venv", checkout / "venv")
        places += (checkout / name for name in ("node_modules", *pool.project.ignored_files))
    places += (path for prefix in prefixes for path in prefix.glob("lib/python*/site-packages"))
    ours = Path(checks.__file__).parent
    places += sorted(path for part in ("hooks", "runners") for path in ours.glob(f"{part}/*.*"))
    return [(path, path.stat().st_mtime_ns) for path in places if path.exists()]
