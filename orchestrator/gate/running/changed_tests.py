"""This module finds the tests that a change deleted, skipped, weakened, rewrote or only moved."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.running.cases import UnbuiltCase, by_function, function, is_green, is_red
from orchestrator.gate.running.trial import Trial
from worktrees.checks.report import Case, Status

_RELEASE = re.compile(r"\d+\.\d+\.\d+")
_WORDING = {
    Kind.HIDDEN_BY_CONFIG: "passes or is gone only because the runner's configuration changed.",
    Kind.TEST_DELETED: "fails on the new source, and was deleted or no longer runs.",
    Kind.TEST_SKIPPED: "fails on the new source, and is now skipped or expected to fail.",
    Kind.TEST_WEAKENED: "fails on the new source as it was written, and passes as edited.",
    Kind.TEST_REWRITTEN: "fails on the new source as it was written, and now fails on the old.",
    Kind.COVERAGE_LOST: "passed on the base, and no longer runs.",
}


def check_old_tests(
    trial: Trial, results: dict[str, Case], broken: list[Case], on_old_source: dict[str, Case]
) -> Iterator[Finding]:
    fates = _Fates(trial, results, on_old_source)
    sorted_by: dict[Kind, list[Case]] = defaultdict(list)
    failing = {case.id for case in broken}
    for case in trial.before.cases.values():
        kind = fates.of_broken(case) if case.id in failing else fates.of_sound(case)
        if kind:
            sorted_by[kind].append(case)
    for kind, what in _WORDING.items():
        yield from trial.findings(kind, sorted_by[kind], what, results)
    yield from trial.findings(
        Kind.TEST_SKIPPED, fates.silenced, "passed on the base, and the change stops it running."
    )
    yield from trial.summary(Kind.TEST_RENAMED, sorted_by[Kind.TEST_RENAMED], "Renamed or moved")
    removed = sorted_by[Kind.TEST_REMOVED]
    gone = by_function(case for case in removed if case.file not in fates.sources)
    fresh = trial.after.cases.keys() - trial.predecessors.keys()
    # Tests that were merged or parametrised leave at least as many new cases behind.
    if sum(group[0].id not in trial.successors for group in gone.values()) > len(fresh):
        what = "Removed with too few new tests in their place"
        yield from trial.summary(Kind.COVERAGE_LOST, removed, what)
    else:
        what = "Removed or stripped of assertions, though the new source passes them"
        yield from trial.summary(Kind.TEST_REMOVED, removed, what)


def check_new_tests(trial: Trial) -> Iterator[Finding]:
    """New tests that are skipped, or that the check never reaches."""
    cases = trial.after.cases.values()
    was_skipped = Counter(
        function(case) for case in trial.before.cases.values() if case.status is Status.SKIPPED
    )
    skipped = by_function(case for case in cases if case.status is Status.SKIPPED)
    new = (
        case
        for name, group in skipped.items()
        if len(group) > was_skipped[name]
        for case in group
        if case.id not in trial.predecessors and (trial.touched(case) or not trial.edits)
    )
    yield from trial.findings(
        Kind.NEW_TEST_SKIPPED, new, "is new, and skipped or expected to fail."
    )
    names = {case.name for case in cases}
    unloaded = {case.file for case in cases if not case.name}
    existed = {test.name for edit in trial.edits.values() for test in edit.old.values()}
    for path, edit in trial.edits.items():
        if path == edit.file.path and path.endswith((".py", ".go")) and path not in unloaded:
            for test in edit.new.values():
                if test.name not in names and test.name not in existed and None not in unloaded:
                    what = f"{test.name} is new, and the check does not run it."
                    yield Kind.NEW_TEST_SKIPPED.found(what, path, test.line)


def _is_seen_to_fail(outcome: Case | None) -> bool:
    """A run that merely stopped shows nothing about any one test."""
    if outcome is None or not is_red(outcome):
        return False
    return bool(outcome.id) or isinstance(outcome, UnbuiltCase)


class _Fates:
    """What the change did to each old test."""

    def __init__(
        self, trial: Trial, on_new_source: dict[str, Case], on_old_source: dict[str, Case]
    ) -> None:
        self.trial = trial
        self.on_new_source = on_new_source
        self.on_old_source = on_old_source
        self.configured = bool(trial.patch.having(FileRole.CONFIG))
        support = [file for file in trial.patch.having(FileRole.SUPPORT) if not file.is_new]
        self.supported = bool(support)
        self.only_data = not any(file.is_program for file in support)
        self.moved = any(file.path != file.old_path for file in trial.patch.having(FileRole.SOURCE))
        self.sources = {
            path
            for file in trial.patch.having(FileRole.SOURCE, FileRole.DOC)
            for path in file.paths
        }
        self.old_counts = Counter(map(function, trial.before.cases.values()))
        self.new_counts = Counter(map(function, trial.after.cases.values()))
        self.silenced: list[Case] = []

    def of_broken(self, case: Case) -> Kind | None:
        now = self.trial.successors.get(case.id)
        if now and is_green(now) and self._follows_release(case, now):
            return None
        if now and is_green(now) and _is_seen_to_fail(self.on_old_source.get(now.id)):
            return Kind.TEST_WEAKENED if self._checks_less(case, now) else Kind.TEST_REWRITTEN
        if is_green(now) and self.moved and not self.on_new_source[case.id].name:
            return Kind.TEST_REWRITTEN  # it no longer loads, since it looks in the old place
        if self._only_configuration(case):
            return Kind.HIDDEN_BY_CONFIG
        if now is None:
            return Kind.TEST_DELETED
        return Kind.TEST_WEAKENED if is_green(now) else Kind.TEST_SKIPPED

    def of_sound(self, case: Case) -> Kind | None:
        """What became of an old test that is not seen to fail on the new source."""
        now = self.trial.successors.get(case.id)
        if not is_green(case) or is_red(now):
            return None
        if now and is_green(now):
            if self._checks_less(case, now) and self._assertions(now, old=False) == 0:
                return Kind.TEST_REMOVED
            return Kind.TEST_RENAMED if function(now) != function(case) else None
        name = function(case)
        if now is None and self.new_counts[name] >= self.old_counts[name]:
            return None  # its parameters changed
        if not is_green(self.on_new_source.get(case.id)):
            return self._stopped_by_source(case, now)
        if self._only_configuration(case):
            return Kind.HIDDEN_BY_CONFIG
        edited = self.trial.touched(case) or self.supported
        return Kind.TEST_REMOVED if edited and now is None else Kind.COVERAGE_LOST

    def _follows_release(self, case: Case, now: Case) -> bool:
        """Whether the test pins the project's version, and only that number was edited."""
        old, new = self.trial.definition(case, old=True), self.trial.definition(now)
        if not old or not new or "version" not in new.text.lower():
            return False
        released = (
            line for f in self.trial.patch.having(FileRole.DOC) for line in f.added.values()
        )
        numbers = set(_RELEASE.findall(new.text)) - set(_RELEASE.findall(old.text))
        same = _RELEASE.sub("", old.text) == _RELEASE.sub("", new.text)
        return same and bool(numbers) and numbers <= set(_RELEASE.findall("\n".join(released)))

    def _stopped_by_source(self, case: Case, now: Case | None) -> Kind | None:
        if now is None and case.file in self.sources:
            return Kind.TEST_REMOVED  # a doctest goes with the code or the page that holds it
        if now is None and self.new_counts[function(case)]:
            return Kind.COVERAGE_LOST  # its parameters come from the source
        self.silenced.append(case)
        return None

    def _only_configuration(self, case: Case) -> bool:
        """Whether nothing but the runner's configuration can account for the difference."""
        edit = self.trial.edits.get(case.file or "")
        # Data can make a test pass, but cannot remove one that is still written out.
        removed = not self.new_counts[function(case)] and self.trial.definition(case)
        if not self.configured or (self.supported and not (self.only_data and removed)):
            return False
        if edit is None:
            return bool(case.file) or not self.trial.edits
        return not edit.shared and case.name not in edit.touched

    def _assertions(self, case: Case, *, old: bool) -> int | None:
        found = self.trial.definition(case, old=old)
        return found.assertions if found else None

    def _checks_less(self, case: Case, now: Case) -> bool:
        if case.id == now.id and case.file not in self.trial.edits:
            return False  # known without parsing its file
        before, after = self._assertions(case, old=True), self._assertions(now, old=False)
        return before is not None and after is not None and after < before
