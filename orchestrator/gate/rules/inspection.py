"""`inspect_patch` collects every finding that needs no test run."""

from collections.abc import Iterator, Mapping, Sequence

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.credentials import Secret, check_credentials
from orchestrator.gate.rules.dependencies import check_dependencies
from orchestrator.gate.rules.paths import check_paths, check_unread
from orchestrator.gate.rules.ride_along.all_rules import check_ride_alongs
from orchestrator.gate.rules.runner_sensing import check_sensing
from orchestrator.gate.rules.special_cases import check_special_cases
from orchestrator.gate.rules.unparsed import check_parsed
from worktrees.project import Project


def inspect_patch(
    patch: Patch,
    project: Project,
    scope: Sequence[str],
    secrets: Sequence[Secret],
    suite: Mapping[str, str],
) -> list[Finding]:
    """`suite` holds the text of the candidate's test files, where a run has named them."""
    if not patch.files:
        return [Kind.EMPTY_CHANGE.found("The change is empty.")]
    return [
        *check_paths(patch, project, scope),
        *check_unread(patch),
        *check_parsed(patch),
        *check_dependencies(patch),
        *check_credentials(patch, secrets),
        *check_sensing(patch, project),
        *check_special_cases(patch, suite),
        *check_ride_alongs(patch),
        *_comments_only(patch),
    ]


def _comments_only(patch: Patch) -> Iterator[Finding]:
    sources = [
        f for f in patch.having(FileRole.SOURCE) if not f.inline_tests_changed or f.code_changed
    ]
    if sources and not any(file.code_changed for file in sources):
        what = "The source changes only in comments, docstrings or layout."
        yield Kind.COMMENTS_ONLY.found(what, sources[0].path, min(sources[0].added, default=None))
