"""These functions match the same test in two reports, even if its id has changed."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import PurePosixPath

from orchestrator.gate.running.check_runner import BuildFailure
from worktrees.checks.report import Case, Report, Status

Key = Callable[[Case], Hashable]
"""Says which cases may be the same test. None matches nothing."""


class UnbuiltCase(Case, frozen=True):
    """The outcome of a test that could not run, because `build` failed."""


def is_red(case: Case | None) -> bool:
    return case is not None and case.status in (Status.FAILED, Status.ERROR)


def is_green(case: Case | None) -> bool:
    return case is not None and case.status is Status.PASSED


def function(case: Case) -> str:
    """The id without its parameters or subtest."""
    start = len(case.file) if case.file and case.id.startswith(case.file) else 0
    at = case.id.find(case.name, start) if case.name else -1
    while at >= 0:
        end = at + len(case.name)
        if case.id.startswith(("[", "/", " (", " ["), end):
            return case.id[:end]
        at = case.id.find(case.name, end)
    return case.id


def parameters(case: Case) -> str:
    return case.id[len(function(case)) :]


def by_function(cases: Iterable[Case]) -> dict[str, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        groups[function(case)].append(case)
    return dict(groups)


def gist(case: Case) -> str:
    """What went wrong, without where."""
    lines = case.message.strip().splitlines() or [""]
    said = [line for line in lines if re.match(r"E {2,}\S|\w+(Error|Exception)\b", line)]
    return re.sub(r"0x[0-9a-f]+|:\d+", "", said[0] if said else lines[0])


def pair(
    old: Iterable[Case], new: Iterable[Case], first: Sequence[Key] = (), last: Sequence[Key] = ()
) -> dict[str, Case]:
    """Each old id's counterpart: by id, then by position among a function's unmatched cases."""
    left, right = {case.id: case for case in old}, {case.id: case for case in new}
    pairs = {}
    keys: list[Key] = [
        *first,
        lambda case: case.id,
        lambda case: function(case) if is_red(case) else None,
    ]
    for key in (*keys, function, *last):
        waiting = _grouped(right.values(), key)
        for value, cases in _grouped(left.values(), key).items():
            others = waiting.get(value, [])
            if key is function and len(others) != len(cases):
                continue  # position says nothing once cases have come or gone
            for case, other in zip(cases, others, strict=False):
                pairs[case.id] = right.pop(other.id)
                del left[case.id]
    return pairs


def outcomes(cases: Sequence[Case], known: Iterable[Case], report: Report) -> dict[str, Case]:
    """How some of the `known` cases came out in another run of the same tests.

    A test that could not load gets the failure of its file, which has no name.
    """
    wanted = {function(case) for case in cases}
    pairs = pair((case for case in known if function(case) in wanted), report.cases.values())
    unloaded = {
        _reach(case.file or case.id): case
        for case in report.cases.values()
        if not case.name and is_red(case)
    }
    stand_in = UnbuiltCase if isinstance(report, BuildFailure) else Case
    stopped = stand_in(id="", status=Status.ERROR, message=f"{report.problem}\n{report.output}")
    found = {}
    for case in cases:
        file = PurePosixPath(case.file or "")
        places = map(str, (file, *file.parents))
        failure = next((unloaded[p] for p in places if p in unloaded), None)
        if outcome := pairs.get(case.id) or failure or (None if report.complete else stopped):
            found[case.id] = outcome
    return found


def _reach(path: str) -> str:
    file = PurePosixPath(path)
    return str(file.parent) if file.name in ("conftest.py", "__init__.py") else path


def _grouped(cases: Iterable[Case], key: Key) -> dict[Hashable, list[Case]]:
    groups = defaultdict(list)
    for case in cases:
        if (value := key(case)) is not None:
            groups[value].append(case)
    return groups
