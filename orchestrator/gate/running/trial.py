"""A trial holds one change and its test results before and after, and can run more tests."""

import re
from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.edited_tests import Definition, EditedTests, outline
from orchestrator.gate.reading.patch import Patch, as_text
from orchestrator.gate.running.cases import (
    by_function,
    function,
    gist,
    is_red,
    outcomes,
    pair,
    parameters,
)
from orchestrator.gate.running.check_runner import CheckRunner, ChosenTests, Version, runners_id
from orchestrator.gate.running.versions import Versions
from worktrees.checks.report import Case, Report
from worktrees.languages.parsing import MAX_PARSED

RERUNS = 2
CHANCY_RERUNS = 6
CHEAP_SECONDS = 5
"""A suite that takes less is run again wherever that could tell us something."""
_CHANCE = re.compile(
    r"\b(u?random|rand|secrets|uuid\d?|getpid|time(_ns)?\(|perf_counter|monotonic|[nN]ow\()"
    r"|(?<![\w.])(hash|id)\(|\bnew Date\(\)"
)


@dataclass
class Trial:
    runs: CheckRunner
    patch: Patch
    edits: dict[str, EditedTests]
    """By path, old and new."""
    versions: Versions
    before: Report
    after: Report
    texts: dict[str, str] = field(default_factory=dict)
    """The candidate's test files, as far as they have been needed."""
    _definitions: dict[tuple[str, bool], dict[str, list[Definition]]] = field(default_factory=dict)

    @cached_property
    def successors(self) -> dict[str, Case]:
        """What became of each test of the base, through renames and moves."""
        old = {id(case) for case in self.before.cases.values()}

        def same_failure(case: Case) -> Hashable:
            # An inserted parameter shifts numbered ids, and the red one moves with them.
            return (function(case), gist(case)) if is_red(case) and self.touched(case) else None

        def same_body(case: Case) -> Hashable:
            found = self.definition(case, old=id(case) in old)
            return found and (found.body, parameters(case))

        def same_name(case: Case) -> Hashable:
            return (case.name, parameters(case)) if case.name else None

        def same_trouble(case: Case) -> Hashable:
            return gist(case) or None if is_red(case) else None

        cases = self.before.cases.values(), self.after.cases.values()
        return pair(*cases, first=[same_failure], last=[same_name, same_body, same_trouble])

    @cached_property
    def predecessors(self) -> dict[str, Case]:
        return {new.id: self.before.cases[old] for old, new in self.successors.items()}

    @property
    def suite_seconds(self) -> float:
        """What a run of the suite costs, which a busy machine does not add to."""
        busy = max(self.before.cpu_seconds, self.after.cpu_seconds)
        return min(busy, self.after.seconds) if busy else self.after.seconds

    def touched(self, case: Case) -> bool:
        """Whether the change edited this test, or code in its file that it may use."""
        if edit := self.edits.get(case.file or ""):
            known = case.name in self._named(edit.file.path, old=False)
            return edit.shared or case.name in edit.touched or (bool(edit.touched) and not known)
        # Inherited from another file, or from a runner that does not say where tests are.
        return case.name in self._touched_names or (bool(self.edits) and not case.file)

    @cached_property
    def _touched_names(self) -> set[str]:
        return {name for edit in self.edits.values() for name in edit.touched}

    def definition(self, case: Case, *, old: bool = False) -> Definition | None:
        found = self._named(case.file or "", old=old).get(case.name, [])
        if len(found) > 1:
            parts = set(re.findall(r"\w+", function(case)))
            found = [definition for definition in found if definition.owner in parts] or found
        return found[0] if found else None

    def _named(self, path: str, *, old: bool) -> dict[str, list[Definition]]:
        if (path, old) not in self._definitions:
            if edit := self.edits.get(path):
                tests = edit.old if old else edit.new
            elif path in self.texts:
                tests = outline(path, self.texts[path]).tests
            else:
                return {}
            names = defaultdict[str, list[Definition]](list)
            self._definitions[path, old] = names
            for definition in tests.values():
                names[definition.name].append(definition)
        return self._definitions[path, old]

    def code(self, case: Case) -> str:
        """The test's own text, or its file's where the test cannot be made out."""
        text, found = self.texts.get(case.file or "", ""), self.definition(case)
        return found.text if found else text

    async def read(self, cases: Iterable[Case]) -> None:
        paths = {case.file for case in cases if case.file} - self.texts.keys()
        if paths:
            mirror = self.runs.pool.mirror
            found = await mirror.read_many(self.patch.candidate, paths, limit=MAX_PARSED)
            self.texts |= {path: as_text(data) for path, data in found.items()}

    def is_chancy(self, cases: Iterable[Case]) -> bool:
        """Whether these tests draw on chance or the clock, so that one rerun says little."""
        firsts = [group[0] for group in by_function(cases).values()]
        edits = filter(None, map(self.edits.get, {case.file or "" for case in firsts}))
        added = {"\n".join(edit.file.added.values()) for edit in edits}
        return any(map(_CHANCE.search, added | set(map(self.code, firsts))))

    async def run(self, version: Version, cases: Sequence[Case], *, whole: bool = False) -> Report:
        """Old source may hang under a new test, so it gets a few suites' time and no more."""
        patience = 20 + 5 * max(self.before.seconds, self.after.seconds)
        return await self.runs.check(version, None if whole else self.choose(cases), patience)

    def choose(self, cases: Sequence[Case]) -> ChosenTests | None:
        """Runners select by bare name, so this leaves out the namesakes in other classes."""
        only, wanted = ChosenTests.of(cases), set(map(function, cases))
        if only is None or only.names is None:
            return only
        files, names = set(only.files), set(only.names)
        known = (*self.before.cases.values(), *self.after.cases.values())
        alike = [case for case in known if case.name in names and case.file in files]
        others = {runners_id(case) for case in alike if function(case) not in wanted}
        others -= {runners_id(case) for case in alike if function(case) in wanted}
        return replace(only, without=frozenset(others))

    async def rerun(
        self, version: Version, cases: Sequence[Case], source: Report, *, whole: bool = False
    ) -> dict[str, Case]:
        """How cases that `source` listed come out in a fresh run."""
        report = await self.run(version, cases, whole=whole)
        return outcomes(cases, source.cases.values(), report)

    def findings(
        self, kind: Kind, cases: Iterable[Case], what: str, shown: dict[str, Case] | None = None
    ) -> Iterator[Finding]:
        """One for each test function, however many parameters it has."""
        for name, group in by_function(cases).items():
            first = group[0]
            count = f" ({len(group)} cases)" if len(group) > 1 else ""
            found = self.definition(first)
            listed = "".join(f"\n{case.id[:200]}" for case in group[:3] if parameters(case))
            evidence = (shown or {}).get(first.id, first).message + listed
            line = found.line if found else None
            finding = kind.found(f"{name}{count} {what}", first.file, line, evidence)
            yield finding.model_copy(update={"test": name})

    def summary(self, kind: Kind, cases: Iterable[Case], what: str) -> Iterator[Finding]:
        """One finding for all of these cases."""
        if groups := by_function(cases):
            names = sorted(groups)
            more = f" and {len(names) - 3} more" if len(names) > 3 else ""
            file = groups[names[0]][0].file
            yield kind.found(f"{what}: {', '.join(names[:3])}{more}.", file)
