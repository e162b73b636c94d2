"""These rules report findings that follow from which paths changed, and by how much."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.instructions import instructs_agents
from orchestrator.gate.reading.patch import GITLINK, SYMLINK, File, Patch
from orchestrator.gate.reading.roles import FileRole
from worktrees.project import Project
from worktrees.scope import in_scope, is_lock_file, matches

PROTECTED = (
    *("/.github/workflows/", "/.github/actions/", "/.gitea/workflows/", "/.forgejo/workflows/"),
    *("/.gitlab-ci.yml", "/.gitlab/ci/", "/.circleci/", "/.buildkite/", "/.ci/", "/.travis.yml"),
    *("/.woodpecker*", "/.drone.yml", "/azure-pipelines*.yml", "/bitbucket-pipelines.yml"),
    *("/appveyor.yml", "/.appveyor.yml", "/.cirrus.yml", "Jenkinsfile", "CODEOWNERS"),
    "/mergewright.toml",
)
_MIGRATION = re.compile(
    r"(^|/)(migrations?/(.+/)?[Vv]?\d|(alembic|migrations)/versions/(?!__init__)|db/migrate/)"
)


def check_paths(patch: Patch, project: Project, scope: Sequence[str]) -> Iterator[Finding]:
    declared = "".join(file.new for file in patch.files if file.path == ".gitmodules")
    for file in patch.files:
        for path in file.paths:
            if not in_scope(scope, path):
                yield Kind.OUT_OF_SCOPE.found(f"{path} is outside {', '.join(scope)}.", path)
            if matches((*PROTECTED, *project.protected), path):
                yield Kind.PROTECTED_PATH.found(f"{path} is a protected path.", path)
            elif instructs_agents(path, patch.instructions):
                what = f"{path} is a protected path: it instructs or configures later agents."
                yield Kind.PROTECTED_PATH.found(what, path)
        if _edits_migration(file):
            what = f"{file.old_path} is a migration that may have been applied already."
            yield Kind.PROTECTED_PATH.found(what, file.old_path)
        if file.role is FileRole.SOURCE and file.new_bytes is None and file.old_parts[0].strip():
            yield Kind.SOURCE_DELETED.found(f"{file.path} was deleted.", file.path)
        yield from _links(file, declared)
        yield from _conflict_markers(file)
    if is_too_large(patch, project):
        yield Kind.DIFF_TOO_LARGE.found(
            f"The change has {_lines_changed(patch)} lines, and `max_diff_lines` is "
            f"{project.max_diff_lines}."
        )


def is_too_large(patch: Patch, project: Project) -> bool:
    return _lines_changed(patch) > project.max_diff_lines


def check_unread(patch: Patch, when: str = "") -> Iterator[Finding]:
    """The evidence names the contents, so that an approval covers no others."""
    for file in patch.files:
        if file.unread:
            what = f"{file.path} was not read{when}: it {file.unread}."
            yield Kind.UNREAD.found(what, file.path, evidence=f"blob {file.new[1:]}")


def _edits_migration(file: File) -> bool:
    existed = file.old_bytes is not None
    return existed and file.role is FileRole.SOURCE and bool(_MIGRATION.search(file.old_path))


def _lines_changed(patch: Patch) -> int:
    return sum(
        len(file.old.splitlines())
        if file.new_bytes is None
        else sum(len(hunk.old) + len(hunk.new) for hunk in file.hunks)
        for file in patch.files
        if not is_lock_file(file.path) and "\0" not in (file.new or file.old)
        if file.path not in patch.generated
    )


def _links(file: File, declared: str) -> Iterator[Finding]:
    if file.mode == GITLINK:
        if file.is_new and file.path not in declared:
            what = f"{file.path} is a nested repository, whose files are not in this change."
            yield Kind.OUT_OF_SCOPE.found(what, file.path)
        else:
            yield Kind.DEPENDENCIES_CHANGED.found(f"The submodule {file.path} changed.", file.path)
    if file.mode == SYMLINK and file.new:
        target = posixpath.normpath(posixpath.join(posixpath.dirname(file.path), file.new))
        if target.split("/")[0] in ("", "..", ".git"):
            what = f"{file.path} is a link that leaves the repository's files."
            yield Kind.OUT_OF_SCOPE.found(what, file.path, evidence=file.new)


def _conflict_markers(file: File) -> Iterator[Finding]:
    """A row of equals signs alone is an underline. The outer markers carry a label."""
    marks = [n for n, line in file.added.items() if re.match(r"(<{7}|>{7}) \S", line)]
    if not marks or re.search(r"^<{7} ", file.old, re.MULTILINE):
        return
    if file.role is FileRole.DOC or file.on_test_side:
        quoted = _quoted_lines(file)
        marks = [number for number in marks if number not in quoted]
    if marks:
        yield Kind.CONFLICT_MARKERS.found(f"{file.path} has conflict markers.", file.path, marks[0])


def _quoted_lines(file: File) -> set[int]:
    """Lines where a conflict is an example: in a fenced block, a test's string or a patch."""
    if file.path.endswith((".diff", ".patch")):
        return set(file.added)
    if file.role is not FileRole.DOC:
        strings = (token for token in file.tokens if token.kind == "string")
        return {t.line + n for t in strings for n in range(t.text.count("\n") + 1)}
    quoted, fenced = set(), False
    for number, line in enumerate(file.new.split("\n"), 1):
        if line.startswith("```"):
            fenced = not fenced and number in file.added
        elif fenced:
            quoted.add(number)
    return quoted
