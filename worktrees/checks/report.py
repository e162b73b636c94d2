"""A report holds the test results of one run of the project's `check` commands."""

from enum import StrEnum

from pydantic import BaseModel


class Status(StrEnum):
    PASSED = "passed"
    FAILED = "failed"
    ERROR = "error"  # could not load, collect or set up
    SKIPPED = "skipped"  # also an expected failure


class Case(BaseModel, frozen=True):
    """One test. A file or package that cannot load is one case, with its path as the id."""

    id: str  # as the runner's users write it: tests/test_a.py::TestX::test_y[p]
    status: Status
    file: str | None = None  # from the repository root
    name: str = ""  # the bare function or title, without parameters; empty for a whole file
    message: str = ""


class Report(BaseModel, frozen=True):
    """The results of every `check` entry, together."""

    cases: dict[str, Case] = {}
    runner: str | None = None  # several are joined by "+"; None if no results were recognised
    complete: bool = False  # every runner reached its end and every report was whole
    exit_code: int = 0  # the first that was not zero
    timed_out: bool = False
    output: str = ""
    seconds: float = 0.0
    cpu_seconds: float = 0.0  # 0 if unknown; a daemon's work is not counted
    problem: str = ""  # why it is not complete
    selected: bool = False  # `only` left out some of what the command would have run
    foreign_imports: tuple[str, ...] = ()  # project code imported from outside the worktree
    rewritten: tuple[str, ...] = ()  # tests that failed, though a hook reported otherwise
    unnamed: tuple[tuple[str, int], ...] = ()  # entries that gave no results, with exit codes
    retried: tuple[str, ...] = ()  # tests that failed, and that the runner itself ran again
    # Entries that failed for more than the failures on record, such as a floor for coverage.
    failed_otherwise: tuple[str, ...] = ()
