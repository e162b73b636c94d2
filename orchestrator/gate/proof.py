"""The candidate's tests on the base's source: which of them show that behaviour changed?"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property

from orchestrator.gate.cases import by_function, function, is_green, is_red, outcomes
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import Role
from orchestrator.gate.reading.syntax import words
from orchestrator.gate.runs import together
from orchestrator.gate.trial import CHANCY_RERUNS, Trial
from worktrees.checks.report import Case, Report, Status

CHEAP_SECONDS = 5
# A value of a plain type where an object was expected is wrong behaviour, whatever it lacks.
_WRONG_VALUE = re.compile(
    r"'(NoneType|str|bytes|int|float|bool|list|tuple|dict|set)' object has no"
)
_MISSING = re.compile(
    r"(?:cannot import name|No module named|NameError: name|unexpected keyword argument"
    r"|has no attribute"
    r"|does not have the attribute|Cannot find module|does not provide an export named"
    r"|No such file or directory:|undefined (?:method|local variable or method)) [`'\"]([^'\"\n]+)"
    r"|\b(\w+)\)? is not (?:a function|a constructor|defined)"
)
_PROBE = re.compile(
    r"""\b(?:hasattr|getattr|find_spec|toHaveProperty)\([^\n]{0,80}?["'](?:\w+\.)*(\w+)["']"""
    r"""|["'](\w+)["'] in (?:dir\(|vars\(|\S+\.__(?:dict|all)__|\S*signature\()"""
    r"|\btypeof \(?(?:\w+\.)*(\w+)"
)
_CATCHES_MISSING = re.compile(r"except \(?(ImportError|ModuleNotFoundError|AttributeError)")
_READS_CODE = re.compile(
    r"\bgetsource(lines)?\(|\.__(code|doc)__|\bgetdoc\(|\bdis\.|\bco_(consts|names|code)\b"
)
_READS_FILE = re.compile(r"\b(open|read_text|read_bytes|readFileSync|ReadFile|include_str)\b")
_FRAME = re.compile(
    r'^(\S+):\d+: |File "([^"]+)", line \d+|\bat .*?([^\s(]+):\d+:\d+', re.MULTILINE
)


@dataclass
class Evidence:
    on_old_source: dict[str, Case] = field(default_factory=dict)
    proof: list[Case] = field(default_factory=list)
    missing_name: list[Case] = field(default_factory=list)
    reads_code: list[Case] = field(default_factory=list)
    flaky: list[Case] = field(default_factory=list)


async def seek(trial: Trial) -> Evidence:
    """Try the tests that are new, edited or newly green; then, if their data changed, the rest."""
    evidence = Evidence()
    green = [case for case in trial.after.cases.values() if is_green(case)]
    await extend(trial, evidence, (case for case in green if _is_suspect(trial, case)))
    if not evidence.proof and trial.patch.having(Role.SUPPORT, Role.CONFIG):
        await extend(trial, evidence, green)
    return evidence


async def extend(
    trial: Trial, evidence: Evidence, tests: Iterable[Case], *, confirm: bool = True
) -> None:
    """Run more passing tests on the old source, and sort the red ones by what that shows."""
    cases = [case for case in tests if case.id not in evidence.on_old_source]
    versions = trial.versions
    if not cases or versions.old_source.tree == versions.candidate.tree:
        return
    unchanged = versions.old_source.tree == versions.base.tree
    report = trial.before if unchanged else await trial.run(versions.old_source, cases)
    results = outcomes(cases, trial.after.cases.values(), report)
    evidence.on_old_source |= results
    red = [case for case in cases if is_red(results.get(case.id))]
    await trial.read(red)
    promising = _sort(trial, evidence, red, report)
    held = await _confirmed(trial, promising, report) if confirm else promising
    kept = {case.id for case in held}
    evidence.proof += held
    evidence.flaky += (case for case in promising if case.id not in kept)


def check_proof(trial: Trial, evidence: Evidence) -> Iterator[Finding]:
    if evidence.proof:
        return
    if evidence.missing_name:
        what = "Red on the base only because a name is new"
        yield from trial.summary(Kind.MISSING_NAME_ONLY, evidence.missing_name, what)
    elif evidence.reads_code:
        what = "No test proves the change. These read the code and do not run it"
        yield from trial.summary(Kind.UNPROVEN, evidence.reads_code, what)
    else:
        yield Kind.UNPROVEN.found("No test is shown to fail on the base and pass with the change.")


def _is_suspect(trial: Trial, case: Case) -> bool:
    old = trial.predecessors.get(case.id)
    return not old or not is_green(old) or trial.touched(case) or function(old) != function(case)


def _sort(trial: Trial, evidence: Evidence, red: list[Case], report: Report) -> list[Case]:
    """Set aside the failures that show nothing about behaviour, and return the others."""
    reasons, groups = _Reasons(trial), by_function(red)
    promising = []
    for group in groups.values():
        code = trial.code(group[0]) if trial.definition(group[0]) else ""
        reads_code, probes = reasons.reads_code(code), reasons.probes(code)
        for case in group:
            outcome = evidence.on_old_source[case.id]
            if case.name and not outcome.name and not reasons.is_own(case):
                continue  # it only shares a file with the test that could not load
            if reads_code:
                evidence.reads_code.append(case)
            elif probes or reasons.missing_name(case, outcome, report):
                evidence.missing_name.append(case)
            # Of a run that stopped we know only this: if it hung, and on one test, that one hung.
            elif outcome.id or (report.timed_out and len(groups) == 1):
                promising.append(case)
    return promising


async def _confirmed(trial: Trial, cases: list[Case], first: Report) -> list[Case]:
    """Run the proof again on both sources, alike, so that neither luck nor order made it."""
    chancy = trial.is_chancy(cases)
    costly = not first.selected and first is not trial.before and first.seconds > CHEAP_SECONDS
    if first.timed_out or (costly and not chancy):
        return cases
    for _ in range(CHANCY_RERUNS if chancy else 1):
        if not cases:
            break
        old, new = await together(
            trial.rerun(trial.versions.old_source, cases, trial.after),
            trial.rerun(trial.versions.candidate, cases, trial.after),
        )
        cases = [c for c in cases if is_red(old.get(c.id)) and is_green(new.get(c.id))]
    return cases


class _Reasons:
    """Tells a failure of behaviour from one that any new name would cause."""

    def __init__(self, trial: Trial) -> None:
        self.trial = trial
        self.sources = trial.patch.having(Role.SOURCE)

    @cached_property
    def introduced(self) -> set[str]:
        lines = (line for file in self.sources for line in file.added.values())
        paths = (file.path for file in self.sources if file.is_new or file.path != file.old_path)
        return words("\n".join((*lines, *paths)))

    @cached_property
    def asked_for(self) -> set[str]:
        changed = (file.new for file in self.trial.patch.files if file.on_test_side)
        return words("\n".join((*self.trial.texts.values(), *changed)))

    @cached_property
    def used_before(self) -> dict[str, set[str]]:
        return {file.old_path: words(file.old) for file in self.sources}

    def is_own(self, case: Case) -> bool:
        """Whether the test is new or edited, or could not pass on the base in any case."""
        edit = self.trial.edits.get(case.file or "")
        edited = edit is not None and case.name in edit.touched
        return edited or not is_green(self.trial.predecessors.get(case.id))

    def missing_name(self, case: Case, outcome: Case, report: Report) -> bool:
        if outcome.id in dict(report.unnamed) or (not outcome.id and report.timed_out):
            return False
        found = list(_MISSING.finditer(_WRONG_VALUE.sub("", outcome.message)))
        name = (found[-1][1] or found[-1][2]) if found else ""
        if not name:
            # Python says why a file did not load. Elsewhere it is the compiler that refused.
            unloaded = outcome.status is Status.ERROR and not outcome.name
            return unloaded and not (case.file or "").endswith(".py")
        parts = words(name.rpartition("/")[2] if "/" in name else name.rpartition(".")[2])
        new = parts & self.introduced
        if not new:
            return False
        return bool(new & self.asked_for) and not self._raised_by_source(new, outcome.message)

    def probes(self, code: str) -> bool:
        """Whether the test only asks if a new name is there."""
        asked = {name for groups in _PROBE.findall(code) for name in groups if name}
        if _CATCHES_MISSING.search(code):
            asked |= words(code)
        fresh = asked & self.introduced
        return any(not any(name in old for old in self.used_before.values()) for name in fresh)

    def reads_code(self, code: str) -> bool:
        if not self.sources or not code:
            return False
        programs = (f.path.rpartition("/")[2] for f in self.sources)
        names_source = re.search(r"\w\.__file__", code) or any(
            name in code for name in programs if re.search(r"\.(py|[cm]?[jt]sx?|go|rs)$", name)
        )
        keeps_docs = any(re.search(r"__doc__|wraps", file.new) for file in self.sources)
        inspects = _READS_CODE.search(code.replace("doc", "") if keeps_docs else code)
        return bool(inspects or (names_source and _READS_FILE.search(code)))

    def _raised_by_source(self, names: set[str], message: str) -> bool:
        """Whether the old source itself asked for the name. Then its absence is the bug."""
        frames = {"".join(groups) for groups in _FRAME.findall(message)}
        return any(
            names & used and any(f"/{frame}".endswith(f"/{path}") for frame in frames)
            for path, used in self.used_before.items()
        )
