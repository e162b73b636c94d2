"""This adapter parses what CTest prints, since `make test` starts it by its path."""

import re

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import CommandContext, Results, Runner

_RESULT = re.compile(
    r"^ *\d*/?\d* Test +#\d+: (.{1,500}?) \.* *(?:\*\*\*| )(Passed|Failed|Not Run|Skipped|Timeout"
    r"|Exception)((?s:.{0,2000}?)) sec$",  # A quoted pattern takes more than one line.
    re.MULTILINE,
)
_START = re.compile(r"^Test project /", re.MULTILINE)
_END = re.compile(r"^\d+% tests passed(?:, \d+ tests? failed)? out of \d+$", re.MULTILINE)
_PLANNED = re.compile(r"^ *\d+/(\d+) Test +#", re.MULTILINE)
_NEXT = re.compile(r"^ +Start +\d+: |^\d+% tests passed", re.MULTILINE)
_STATUSES = {"Passed": Status.PASSED, "Skipped": Status.SKIPPED, "Not Run": Status.ERROR}


def read(context: CommandContext, results: Results) -> None:
    for run in _START.split(context.printed)[1:]:
        _, *parts = _RESULT.split(run)
        if not parts:
            continue
        results.runners.add("ctest")
        for at in range(0, len(parts), 4):
            name, verdict, detail, printed = parts[at : at + 4]
            status = _STATUSES.get(verdict, Status.FAILED)
            if "(Disabled)" in detail:
                status = Status.SKIPPED
            red = status in (Status.FAILED, Status.ERROR)
            message = (_NEXT.split(printed)[0].strip() or verdict) if red else ""
            file = _source_of(name, context)
            results.add(
                Case(id=context.label + name, status=status, file=file, name=name, message=message)
            )
        planned = _PLANNED.search(run)
        if not _END.search(run) or (planned and len(parts) // 4 < int(planned[1][:9])):
            results.problems.append("CTest stopped before the end of its run.")


def _source_of(name: str, context: CommandContext) -> str | None:
    """A test program is usually named after its source, but may also be named after its subject."""
    found = filter(None, (context.locate(f"{name}.{end}", "test") for end in ("c", "cc", "cpp")))
    return next((path for path in found if "test" in path.lower()), None)


RUNNER = Runner(read, "export CTEST_OUTPUT_ON_FAILURE=1")
