"""These types define what the adapter for a test runner is given, and what it returns."""

import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from os.path import commonpath
from pathlib import Path, PurePosixPath

from worktrees.checks.report import Case, Status
from worktrees.confined import Confined, NotPlainError, TooLargeError

MAX_REPORT_BYTES = 64_000_000
MAX_REPORTS = 20_000
MAX_MESSAGE = 4000
NOT_OURS = {".git", "node_modules", ".venv", "venv", ".tox", "site-packages"}
_SEVERITY = (Status.SKIPPED, Status.PASSED, Status.ERROR, Status.FAILED)
_COLOUR = re.compile(r"\x1b\[[0-9;]*m")


class BadReportError(Exception):
    """A report is too large, is not a plain file, or does not parse."""


@dataclass
class Results:
    """What the runners of one command reported."""

    cases: dict[str, Case] = field(default_factory=dict)
    runners: set[str] = field(default_factory=set)
    problems: list[str] = field(default_factory=list)
    foreign_imports: set[str] = field(default_factory=set)
    rewritten: set[str] = field(default_factory=set)
    retried: set[str] = field(default_factory=set)
    failed_otherwise: bool = False
    selected: bool = False
    cpu_seconds: float = 0.0
    # A runner that reported its failures exits 0, so that `a && b` and make go on to the next
    # runner. The status that it would have given is kept here.
    exit_code: int = 0
    output: str = ""  # the log of a runner whose own output was taken as its report

    def add(self, case: Case) -> None:
        """Keep the worst result of a test that is reported twice."""
        known = self.cases.get(case.id)
        if known is None or _SEVERITY.index(case.status) > _SEVERITY.index(known.status):
            message = clip(_COLOUR.sub("", case.message), MAX_MESSAGE)
            self.cases[case.id] = case.model_copy(update={"message": message})


@dataclass
class CommandContext:
    """Where one command ran. Everything here was in reach of untrusted code."""

    tree: Path  # the worktree, on the host
    tree_inside: Path
    reports: Path  # on the host; commands know it as $MERGEWRIGHT_REPORTS
    label: str  # tells this entry from the other workspaces, if there are any
    old_reports: Mapping[Path, bytes]  # JUnit files that were in the tree before the command
    bytes_left: int = MAX_REPORT_BYTES
    output: str = ""  # what the command printed

    @cached_property
    def printed(self) -> str:
        """The output without colours or carriage returns."""
        return _COLOUR.sub("", self.output).replace("\r\n", "\n")

    def locate(self, ending: str, near: str = "") -> str | None:
        """The file whose path ends like this. Of several, the one closest to the path `near`."""
        named = self._files.get(ending.rpartition("/")[2], ())
        found = [path for path in named if f"/{path}".endswith(f"/{ending}")]
        return max(found, key=lambda path: len(commonpath([path, near.lstrip("/")])), default=None)

    @cached_property
    def _files(self) -> dict[str, list[str]]:
        by_name = defaultdict(list)
        for path in sorted((name for name, _ in Confined(self.tree).walk(NOT_OURS)), key=len):
            by_name[path.rpartition("/")[2]].append(path)
        return by_name

    def holder(self, path: Path) -> Confined:
        """What every access to `path` goes through. It refuses a path that lies elsewhere."""
        return Confined(self.reports.parent if path.is_relative_to(self.reports) else self.tree)

    def is_file(self, path: Path) -> bool:
        return self.holder(path).kind(path) == stat.S_IFREG

    def matching(self, folder: Path, pattern: str) -> list[Path]:
        if self.holder(folder).kind(folder) != stat.S_IFDIR:
            return []
        names = self.holder(folder).entries(folder)
        return [folder / name for name in names if fnmatchcase(name, pattern)]

    def read(self, path: Path) -> bytes:
        try:
            content = self.holder(path).read(path, self.bytes_left)
        except NotPlainError:
            raise BadReportError(f"The report {path.name} is not a plain file.") from None
        except TooLargeError:
            limit = MAX_REPORT_BYTES // 10**6
            raise BadReportError(f"The reports are larger than {limit} MB.") from None
        self.bytes_left -= len(content)
        return content

    def texts(self, pattern: str) -> Iterator[str]:
        if self.holder(self.reports).kind(self.reports) != stat.S_IFDIR:
            raise BadReportError("The check removed or replaced the folder for its reports.")
        for count, path in enumerate(self.matching(self.reports, pattern)):
            if count == MAX_REPORTS:
                raise BadReportError(f"There are more than {MAX_REPORTS} reports.")
            yield self.read(path).decode(errors="replace")

    def relative(self, inside: str) -> PurePosixPath:
        """A path that a command printed, from the repository root."""
        path = PurePosixPath(inside)
        if not path.is_relative_to(self.tree_inside):
            return path
        return path.relative_to(self.tree_inside)


@dataclass(frozen=True)
class Runner:
    """Makes a test runner leave a report, however deep in scripts it starts, and reads it."""

    read: Callable[[CommandContext, Results], None]
    prelude: str = ""  # bash that runs before the command
    # Program name to the bash that runs in its place, with the real program in $real.
    shims: Mapping[str, str] = field(default_factory=dict)
    rewrite: Callable[[str], str] = str


def cut_short(runner: str, running: Sequence[str]) -> str:
    """The problem of a run that hung or exited, with the tests that it was in."""
    where = f", in {', '.join(test[:200] for test in running[:3])}" if running else ""
    return f"{runner} stopped before the end of its run{where}."


def clip(text: str, limit: int) -> str:
    if len(text) <= limit:
        return text
    return f"{text[: limit // 4]}\n[...]\n{text[-(limit * 3 // 4 - 7) :]}"
