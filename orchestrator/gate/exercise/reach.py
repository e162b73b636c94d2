"""`Reach` says which changed lines ran, and under which tests."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.trial import Trial
from worktrees.checks.report import Case
from worktrees.coverage.points import ANY_TEST, Point, Reached


@dataclass(frozen=True)
class Reach:
    trial: Trial
    files: Mapping[str, Reached]
    """Only those that were measured."""
    seconds: Mapping[str, float] = field(default_factory=dict)
    """What each test took, where that is known."""

    def tests(self, path: str | None = None, line: int | None = None) -> list[Case] | None:
        """The passing tests that run the changed lines: all, a file's, or a statement's.

        None if that was not measured, or if the runner does not say which tests they were.
        """
        paths = list(self.files) if path is None else [path]
        if not paths or paths[0] not in self.files:
            return None
        marks = {
            mark
            for each in paths
            for point, found in self.files[each].items()
            for mark in found
            if line in (None, point.line)
        }
        return None if marks == {ANY_TEST} else self.cases(marks)

    def cases(self, marks: Iterable[str]) -> list[Case]:
        wanted = set(marks)
        cases = self.trial.after.cases.values()
        return [c for c in cases if is_green(c) and (c.id in wanted or c.file in wanted)]

    def marks(self, path: str, *lines: int) -> set[str] | None:
        """Who ran the first of these lines that was watched. None if none was."""
        points = self.files.get(path, {})
        return next((points[Point(n)] for n in lines if Point(n) in points), None)

    def lines(self, path: str) -> dict[int, bool]:
        """Whether each changed statement ran."""
        points = self.files.get(path, {}).items()
        return {point.line: bool(marks) for point, marks in points if not point.branch}

    def half_taken(self, path: str) -> list[int]:
        """The lines that ran, and have a branch that no test takes."""
        lines, points = self.lines(path), self.files.get(path, {}).items()
        return sorted({p.line for p, marks in points if not marks and lines.get(p.line, True)})
