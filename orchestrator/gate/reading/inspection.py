"""Every finding that needs no test run."""

from collections.abc import Iterator, Mapping, Sequence

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.credentials import Secret, check_credentials
from orchestrator.gate.reading.dependencies import check_dependencies
from orchestrator.gate.reading.patch import Patch
from orchestrator.gate.reading.paths import check_paths
from orchestrator.gate.reading.roles import Role
from orchestrator.gate.reading.sensing import check_sensing
from orchestrator.gate.reading.special_cases import check_special_cases
from worktrees.project import Project


def inspect_patch(
    patch: Patch,
    project: Project,
    scope: Sequence[str],
    secrets: Sequence[Secret],
    affected: Mapping[str, str],
) -> list[Finding]:
    """`affected` holds the text of unchanged test files that are known to bear on the change."""
    if not patch.files:
        return [Kind.EMPTY_CHANGE.found("The change is empty.")]
    tests = {
        file.path: file.new if file.on_test_side else file.new_parts[1]
        for file in patch.files
        if file.role in (Role.TEST, Role.SUPPORT) or file.new_parts[1]
    }
    return [
        *check_paths(patch, project, scope),
        *check_dependencies(patch),
        *check_credentials(patch, secrets),
        *check_sensing(patch, project),
        *check_special_cases(patch, {**affected, **tests}),
        *_comments_only(patch),
    ]


def _comments_only(patch: Patch) -> Iterator[Finding]:
    sources = [f for f in patch.having(Role.SOURCE) if not f.inline_tests_changed or f.code_changed]
    if sources and not any(file.code_changed for file in sources):
        what = "The source changes only in comments, docstrings or layout."
        yield Kind.COMMENTS_ONLY.found(what, sources[0].path, min(sources[0].added, default=None))
