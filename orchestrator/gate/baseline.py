"""What the suite says on the base, kept on disk so that it is asked once."""

import asyncio
import hashlib
import os
import re
import shutil
import tempfile
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

from pydantic import BaseModel, ValidationError

from orchestrator.gate.reading.edits import outline
from orchestrator.gate.reading.patch import as_text
from orchestrator.gate.runs import BUILD_FAILED, Runs, Version, named
from worktrees import checks
from worktrees.checks.layout import is_test_file
from worktrees.checks.report import Report, Status
from worktrees.errors import SetupError
from worktrees.pool import Pool

BROKEN_SHARE = 1 / 5
KEPT = 200
_CANNOT_RUN = re.compile(
    r"^\S*python[\d.]*: No module named|^make.* Error 12[67]$|^\S*sh: .*not found$", re.MULTILINE
)
# The project's own code is at fault here, and that may be the very bug to fix.
_OWN_FAULT = re.compile(
    r"cannot import name .* \((?![^)]*(-packages|/lib/python))|NameError|: undefined: "
)
_INSTALL = (
    "Install the project's dependencies where the check command finds them, or set `setup`, "
    "`build` and `services` in mergewright.toml, or name the right command with --check."
)


class Baseline(BaseModel, frozen=True):
    tests_run: int
    failing: tuple[str, ...]
    seconds: float


class Baselines:
    def __init__(self, runs: Runs, folder: Path) -> None:
        self._runs = runs
        self._folder = folder
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    async def report(self, base: Version, runs: Runs) -> Report:
        async with self._locks[base.tree]:
            if stored := await asyncio.to_thread(self._read, base.tree):
                return stored
            report = await self._vetted(base, await runs.check(base, keep_caches=True))
            await self.keep(base.tree, report)
            return report

    async def keep(self, tree: str, report: Report) -> None:
        await asyncio.to_thread(self._write, tree, report)

    async def _vetted(self, base: Version, report: Report) -> Report:
        """The report, unless it shows that nothing can be learnt in this environment."""
        pool = self._runs.pool
        if report.timed_out:
            cause = f"The check did not finish on the base in {self._runs.timeout:g} seconds."
            raise _broken(cause, report, "Allow it more time, or name a quicker one with --check.")
        if report.problem == BUILD_FAILED:
            raise _broken("`build` fails on the base.", report, _INSTALL)
        codes = {code for _, code in report.unnamed}
        if codes & {126, 127} or (any(codes) and _CANNOT_RUN.search(report.output)):
            raise _broken("The check command cannot be run.", report, _INSTALL)
        if not named(report) and (report.exit_code or not report.complete):
            files = await pool.mirror.files(base.tree)
            if not any(is_test_file(path, pool.project) for path in files):
                return Report(complete=True, exit_code=report.exit_code, seconds=report.seconds)
        if not report.complete:
            raise _broken(f"The check fails on the base. {report.problem}", report, _INSTALL)
        stuck, total = await self._cannot_start(base, report)
        if stuck and stuck >= total * BROKEN_SHARE:
            raise _broken(f"{stuck} of {total} tests cannot start on the base.", report, _INSTALL)
        return report

    async def _cannot_start(self, base: Version, report: Report) -> tuple[int, int]:
        """A file that does not load counts for every test in it."""
        cases = named(report)
        errors = [c for c in cases if c.status is Status.ERROR and not _OWN_FAULT.search(c.message)]
        files = [case.file for case in errors if case.file and not case.name]
        texts = await self._runs.pool.mirror.read_many(base.tree, files)
        unseen = sum(
            max(len(outline(path, as_text(data)).tests) - 1, 0) for path, data in texts.items()
        )
        return len(errors) + unseen, len(cases) + unseen

    def _path(self, tree: str) -> Path:
        pool = self._runs.pool
        project = pool.project.model_dump_json(include={"setup", "build", "check", "services"})
        key = repr((tree, project, _environment(pool)))
        return self._folder / f"baseline-{hashlib.sha256(key.encode()).hexdigest()}.json"

    def _read(self, tree: str) -> Report | None:
        try:
            return Report.model_validate_json(self._path(tree).read_bytes())
        except (FileNotFoundError, ValidationError):
            return None

    def _write(self, tree: str, report: Report) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile("wb", dir=self._folder, delete=False) as partial:
            partial.write(report.model_dump_json().encode())
        Path(partial.name).replace(self._path(tree))
        with suppress(FileNotFoundError):  # another process is pruning too
            for old in sorted(self._folder.glob("baseline-*"), key=os.path.getmtime)[:-KEPT]:
                old.unlink()


def _environment(pool: Pool) -> list[object]:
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
    return [pool.mounted, *((path, path.stat().st_mtime_ns) for path in places if path.exists())]


def _broken(cause: str, report: Report, remedy: str) -> SetupError:
    errors = [case.message for case in named(report) if case.status is Status.ERROR]
    tail = "\n".join((errors[0] if errors else report.output).strip().splitlines()[-15:])[-1500:]
    return SetupError(f"{cause}\n{tail}\n" if tail else cause, remedy)
