"""This module holds what differs between languages: the files, the tests and the probe."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace

from orchestrator.gate.behaviour import planning
from orchestrator.gate.reading.patch import File, as_text
from orchestrator.gate.reading.threads import in_background
from worktrees.behaviour.probe import VariedRun
from worktrees.behaviour.scripts.probe import ScriptRun
from worktrees.checks.report import Case
from worktrees.coverage.points import ChangedFile
from worktrees.git.mirror import Mirror
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.parsing import MAX_PARSED, parse

NONE_KNOWN = "it is compared only for Python, JavaScript and TypeScript"
MAX_TEST_FILES = 8
_SCRIPTS = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")


def comparable(files: Sequence[File]) -> list[File]:
    """The files of the one language that is compared: Python's, if the change has any."""
    python = [file for file in files if file.path.endswith(".py")]
    return python or [file for file in files if file.path.endswith(_SCRIPTS)]


def choose_tests(
    files: Sequence[File],
    proving: Sequence[Case],
    reaching: Sequence[Case],
    runners: Sequence[Collection[str]],
) -> list[Case]:
    """JavaScript's coverage names at best a test's file, so the probe is left to pick among them.

    The files of the proving tests come first, and then those that are named after a changed file.
    """
    if not files[0].path.endswith(_SCRIPTS):
        return planning.choose_tests(proving, reaching, runners)
    cases = {c.id: c for c in (*proving, *reaching) if c.file and c.file.endswith(_SCRIPTS)}
    stems, own = {_stem(file.path) for file in files}, {case.file for case in proving}
    paths = dict.fromkeys(case.file or "" for case in cases.values())
    kept = sorted(paths, key=lambda p: (p not in own, _stem(p) not in stems))[:MAX_TEST_FILES]
    return [case for case in cases.values() if case.file in kept]


async def probe_for(
    mirror: Mirror, tree: str, files: Sequence[File], tests: Sequence[Case]
) -> VariedRun:
    """The probe that each run copies. `tree` holds the tests."""
    if not files[0].path.endswith(_SCRIPTS):
        return VariedRun(await in_background(planning.make_plan, files, tests))
    paths = {case.file for case in tests if case.file}
    texts = await mirror.read_many(tree, paths, limit=MAX_PARSED)
    return await in_background(_script_run, files, tests, texts)


def _script_run(
    files: Sequence[File], tests: Sequence[Case], texts: Mapping[str, bytes]
) -> ScriptRun:
    parsed = (parse(path, as_text(data)) for path, data in texts.items())
    sources = [(each, _changed(file)) for file in files for each in _to_watch(file)]
    codes = [code for code in parsed if code and _can_edit(code)]
    return ScriptRun(planning.make_plan(files, tests), codes, sources)


def _to_watch(file: File) -> Iterator[ChangedFile]:
    """The old version gets counters too, since they are what stops a loop."""
    undone = replace(
        file,
        path=file.old_path,
        old_path=file.path,
        old_bytes=file.new_bytes,
        new_bytes=file.old_bytes,
    )
    for side in (file, undone):
        if side.new_bytes and side.new_code and _can_edit(side.new_code):
            lines = {n for symbol in planning.edited_functions(side) for n in symbol.lines}
            yield ChangedFile(side.path, side.new_bytes, lines, side.new_code)


def _changed(file: File) -> list[int]:
    return [int(place.rpartition(":")[2]) for place in planning.changed_lines([file])]


def _can_edit(code: ParsedFile) -> bool:
    """Another encoding would not survive an edit."""
    return not code.problem and "\ufffd" not in code.data.decode(errors="replace")


def _stem(path: str) -> str:
    return path.rpartition("/")[2].partition(".")[0]
