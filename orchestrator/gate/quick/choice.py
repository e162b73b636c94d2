"""This module chooses the tests for a change. Only those that the map clears are left out."""

from collections.abc import Sequence
from pathlib import PurePosixPath

from orchestrator.gate.quick.changed_code import CannotKnow
from orchestrator.gate.quick.maps import MappedBase
from orchestrator.gate.reading.edited_tests import EditedTests
from orchestrator.gate.reading.mentions import Mentions
from orchestrator.gate.running.cases import is_red
from orchestrator.gate.running.check_runner import ChosenTests, named, runners_id
from worktrees.checks.report import Case
from worktrees.suite_map.probe import PROCESS, SuiteMap

_RUNNERS = {"pytest", "unittest"}
_CAUSES = {
    "import": "at import, or outside any test",
    "fixture": "by a fixture that test files share",
    "cache": "through a cache, or other state that outlives a test",
    "subprocess": "in a subprocess",
}


async def choose(
    base: MappedBase, places: Sequence[str], edits: Sequence[EditedTests], mentions: Mentions
) -> ChosenTests:
    runners = set((base.report.runner or "this check").split("+"))
    if others := runners - _RUNNERS:
        raise CannotKnow(f"there is no map for {min(others)}")
    cases, mapped = named(base.report), base.map.owners
    owners = _reaching(base.map, places)
    # A changed file may hold doctests, and an edited one has tests that the map does not know.
    files = {place for place in places if "::" not in place}
    owners |= files
    for edit in edits:
        users = await _users(edit, {case.file for case in cases}, mentions)
        files |= users
        owners |= users if edit.shared else set()
    touched = {name for edit in edits for name in edit.touched}

    def must_run(case: Case) -> bool:
        # A test that failed did not get to its end, and may be the proof.
        unknown = is_red(case) or bool(case.name and runners_id(case) not in mapped)
        edited = case.name in touched and case.file in files
        return unknown or edited or runners_id(case) in owners or case.file in owners

    needed = list(filter(must_run, cases))
    if not all(case.file for case in needed):
        raise CannotKnow("the runner does not say where a test is")
    files |= {case.file for case in needed if case.file}
    spared = {runners_id(case) for case in cases if case.name and case.file in files}
    spared -= set(map(runners_id, needed))
    return ChosenTests(tuple(sorted(files)), without=frozenset(spared))


def _reaching(suite: SuiteMap, places: Sequence[str]) -> set[str]:
    # We cannot see what a process reaches if it is not Python, or drops our hooks.
    owners = suite.reaching(PROCESS)
    for place in places:
        if cause := suite.lasting.get(place):
            raise CannotKnow(f"{place} is reached {_CAUSES[cause]}")
        owners |= suite.reaching(place)
    for path in (place for place in places if place.endswith(".py")):
        if not suite.has_loaded(path):
            raise CannotKnow(f"no test was seen to import {path}")
        # One test at least must show that the file still loads.
        if not any(suite.reaching(place) for place in places if place.startswith(f"{path}::")):
            if not (user := suite.one_user_of(path)):
                raise CannotKnow(f"no test was seen to call into {path}")
            owners.add(user)
    return owners


async def _users(edit: EditedTests, test_files: set[str | None], mentions: Mentions) -> set[str]:
    """The file, and those that may import it, as a subclass of its tests does."""
    found, pending = set(edit.file.paths), set() if edit.file.is_new else {edit.file.old_path}
    while pending:
        stems = {PurePosixPath(path).stem for path in pending}
        pending = {path for path in await mentions.files(stems) if path.endswith(".py")} - found
        if edit.shared and (helpers := pending - test_files):
            raise CannotKnow(f"{edit.file.path} is shared between tests, through {min(helpers)}")
        found |= pending
        pending &= test_files
    return found
