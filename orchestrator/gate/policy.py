"""This module gives each finding the weight that the project's `[policy]` sets for it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from orchestrator.gate.kinds import Finding, Kind, Weight
from worktrees.project import PolicyRule
from worktrees.scope import matches

SETTINGS_FILE = "mergewright.toml"
_FOUND_BY_READING = (
    *(Kind.ERROR_SWALLOWED, Kind.CHECKS_WEAKENED, Kind.LITTER, Kind.UNSAFE_CODE, Kind.API_CHANGED),
    *(Kind.COMMENTS_ONLY, Kind.SOURCE_DELETED, Kind.UNPARSED),
)
_STOPPING = (Weight.VETO, Weight.HOLD)
# The place of such a finding is only an example. It is about the source, or the tests, as a whole.
_ABOUT_SOURCE = (Kind.UNPROVEN, Kind.MISSING_NAME_ONLY, Kind.COMMENTS_ONLY)
_ABOUT_TESTS = (Kind.COVERAGE_LOST, Kind.TEST_REMOVED, Kind.TEST_RENAMED)


@dataclass(frozen=True)
class ChangedPaths:
    source: Sequence[str] = ()
    tests: Sequence[str] = ()
    every: Sequence[str] = ()

    def concerned_by(self, finding: Finding) -> Sequence[str]:
        if finding.kind in _ABOUT_SOURCE:
            return self.source or self.every
        if not finding.file or finding.kind is Kind.MERGE_CONFLICT:
            return self.every
        tests = self.tests if finding.kind in _ABOUT_TESTS else ()
        return [finding.file, *finding.files, *tests]


@dataclass(frozen=True)
class Policy:
    rules: Sequence[PolicyRule] = ()
    """The last one that matches a path wins."""

    @property
    def needs_whole_gate(self) -> bool:
        """Whether it stops a change for something that the short gate of a merge may not find."""
        stopping = (Kind[rule.kind.upper()] for rule in self.rules if rule.weight in _STOPPING)
        return any(k.weight not in _STOPPING and k not in _FOUND_BY_READING for k in stopping)

    @property
    def possible_vetoes(self) -> set[str]:
        """The kinds that are a veto under some path."""
        raised = {rule.kind for rule in self.rules if rule.weight == Weight.VETO}
        return raised | {kind for kind in Kind if kind.weight is Weight.VETO}

    def weigh(
        self, findings: Iterable[Finding], paths: ChangedPaths | None = None
    ) -> list[Finding]:
        """A finding about several paths gets the heaviest of their weights."""
        return [self._weighed(finding, paths or ChangedPaths()) for finding in findings]

    def _weighed(self, finding: Finding, paths: ChangedPaths) -> Finding:
        kind = finding.kind
        rules = [rule for rule in self.rules if rule.kind == kind]
        if not rules or not isinstance(kind, Kind):
            return finding
        weights = (_weight_at(kind, path, rules) for path in paths.concerned_by(finding) or [""])
        weight = min(weights, key=lambda each: each.rank)
        if weight is finding.weight:
            return finding
        weighed = finding.model_copy(update={"weight": weight})
        message = f"{finding.fact} The policy makes this a {weight}. {weighed.advice}"
        return weighed.model_copy(update={"message": message})


def is_floor(kind: Kind, path: str = "") -> bool:
    """Whether no policy may make this lighter. `not_installed` stands in for tests that fail."""
    guards_policy = kind is Kind.PROTECTED_PATH and path == SETTINGS_FILE
    return kind.weight is Weight.VETO or kind is Kind.NOT_INSTALLED or guards_policy


def _weight_at(kind: Kind, path: str, rules: Sequence[PolicyRule]) -> Weight:
    fitting = [rule for rule in rules if not rule.glob or (path and matches([rule.glob], path))]
    weight = Weight(fitting[-1].weight) if fitting else kind.weight
    return kind.weight if weight.rank > kind.weight.rank and is_floor(kind, path) else weight
