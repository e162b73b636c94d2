"""This rule finds new files that belong to the work on a change, and not to its result."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import PurePosixPath

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole

FLOOD = 200
"""New files in one change, of those that are neither code nor test data."""
MAX_EMPTY = 20

_SCRIPT = r"\.(py|[cm]?[jt]s|go|rs|rb|java|c|sh|ipynb)"
_ALWAYS = {
    "a by-product of a build or a test run": (
        r"(^|/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.tox|\.nox|\.?venv|htmlcov"
        r"|\.nyc_output|\.ipynb_checkpoints|[^/]+\.egg-info|\.gradle)/|^(node_modules"
        r"|target/(debug|release|classes)|coverage/(lcov-report|tmp)|test-results)/"
        r"|(^|/)(\.coverage(\.[^/]+)?|\.DS_Store|Thumbs\.db|nohup\.out|\.eslintcache)$"
        r"|\.(py[co]|tsbuildinfo|snap\.new|pending-snap)$"
    ),
    "a backup or a leftover of a merge": r"(\.(orig|rej|bak|backup|sw[op])|~)$",
}
_OUTSIDE_TEST_DATA = {
    "a by-product of a build or a test run": (
        r"(?i)\.(log|tmp|pid|prof|pprof|cpuprofile|gcda|gcno|profraw|o|class|out)$|^[\w-]+\.test$"
        r"|(^|/)(coverage(-final)?\.(xml|json|txt|html)|lcov\.info|junit[\w-]*\.xml|clover\.xml)$"
        r"|^((py)?test[_-]?)?(out(put)?|results?|report|logs?|errors?|stderr|stdout)\d*\.(txt|xml|json)$"
    ),
    "a backup or a leftover of a merge": (
        rf"(?i)\.(old|save)$|([._-](bak|backup|orig|original|old)| copy( \d)?| \(\d\)){_SCRIPT}$"
        r"|^[^/]+\.(patch|diff)$"
    ),
    "a scratch script": (
        rf"(?i)(^|/)_*(scratch\w*|repro(duce|duction)?([_-][\w-]+|\d*)|te?mp\d*|untitled\d*|asdf)"
        rf"{_SCRIPT}$|^_*((debug|dbg|te?mp|try|quick|manual|verify|check|poke|probe|investigate)"
        rf"[_-][\w-]+|debug\d*|try|foo|x|t|play(ground)?|(apply_)?(fix|patch)){_SCRIPT}$"
        r"|^\.?(scratch|te?mp)/"
    ),
    "a working note": (
        r"(?i)^(\.?(my|agent|dev|work(ing)?|debug(ging)?|fix|implementation)?[_-]?"
        r"(notes?|plan|todos?|scratch(pad)?|progress|analysis|investigation|findings|thoughts)"
        r"|([\w-]+[_-])?summary(_of_\w+)?|solution|(bug)?fix(es)?([_-]\w+)?|changes_made"
        r"|pr[_-](description|body)|commit[_-](msg|message)|implementation([_-]\w+)?)\.(md|txt)$"
    ),
}


def check_files(patch: Patch) -> Iterator[Finding]:
    """One finding for each sort of file, however many there are."""
    new = [file for file in patch.files if file.is_new and file.new_bytes is not None]
    sorts = defaultdict(list)
    for file in new:
        sorts[_sort(file)].append(file.path)
    rest = set(sorts.pop("", []))
    if patch.docs_only:  # Then the note is the change, and rides along with nothing.
        sorts.pop("a working note", None)
    for sort, paths in sorts.items():
        more = f", and so do {len(paths) - 1:,} more files" if paths[1:] else ""
        yield _found(f"{paths[0]} looks like {sort}{more}.", paths)
    data = [f for f in new if f.path in rest and not f.is_program and not f.on_test_side]
    empty = [f.path for f in data if not f.new_bytes and not f.path.endswith(("keep", ".typed"))]
    if len(data) > FLOOD:
        what = f"The change adds {len(data):,} files that are neither code nor test data."
        yield _found(what, [file.path for file in data])
    elif len(empty) > MAX_EMPTY:
        yield _found(f"The change adds {len(empty):,} empty files.", empty)


def _sort(file: File) -> str:
    is_data = file.role is FileRole.SUPPORT and len(PurePosixPath(file.path).parts) > 2
    patterns = [*_ALWAYS.items(), *(() if is_data else _OUTSIDE_TEST_DATA.items())]
    is_test = file.role is FileRole.TEST or "testdata/" in file.path
    sort = next((sort for sort, pattern in patterns if re.search(pattern, file.path)), "")
    is_library = file.path.endswith(".go") and "package main" not in file.new
    return (
        "" if (is_test or is_library) and sort in ("a scratch script", "a working note") else sort
    )


def _found(what: str, paths: list[str]) -> Finding:
    found = Kind.LITTER.found(what, paths[0], evidence="\n".join(paths[:10]) if paths[1:] else "")
    return found.model_copy(update={"files": tuple(paths)})
