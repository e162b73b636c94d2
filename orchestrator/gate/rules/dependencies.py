"""This rule finds changes to what the project installs."""

import re
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.lock_files import describe_moves
from orchestrator.gate.reading.manifests import look_up, read_manifest
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from worktrees.languages.parsing import parse
from worktrees.languages.python.packaging import requirements
from worktrees.scope import is_lock_file

_LISTED = 11
_TABLES = {
    "pyproject.toml": (
        *("project.dependencies", "project.optional-dependencies", "dependency-groups"),
        *("build-system.requires", "tool.poetry.dependencies", "tool.poetry.dev-dependencies"),
        *("tool.poetry.group", "tool.poetry.source", "tool.pdm.dev-dependencies"),
        *("tool.uv.sources", "tool.uv.index", "tool.uv.dev-dependencies"),
        *("tool.uv.override-dependencies", "tool.flit.metadata.requires"),
    ),
    "setup.cfg": (
        *("options.install_requires", "options.setup_requires", "options.tests_require"),
        "options.extras_require",
    ),
    "Pipfile": ("packages", "dev-packages", "source"),
    "package.json": (
        *("dependencies", "devDependencies", "peerDependencies", "optionalDependencies"),
        *("overrides", "resolutions", "pnpm.overrides"),
    ),
    "composer.json": ("require", "require-dev", "repositories"),
    "Cargo.toml": (
        *("dependencies", "dev-dependencies", "build-dependencies", "target", "patch"),
        "workspace.dependencies",
    ),
}
_STATEMENTS = {
    r"(.*/)?((.*[-_.])?(requirements|constraints)[^/]*|requirements/.*)\.(txt|in)": r"^[^#\n]+",
    r".*\.versions\.toml": r"^[^#\n]+",
    r"(.*/)?go\.mod": r"\S+ v\d\S*|=> *\S+",
    r"(.*/)?(Gemfile|.*\.gemspec)": r"^\s*(?:gem |source |\w+\.add_\w*dependency)[^#\n]+",
    r"(.*/)?pom\.xml": r"<dependency>(?:[^<]|<(?!/?dependency>))*",
    r"(.*/)?build\.gradle(\.kts)?": r"""["'][\w.-]+:[\w.-]+:[^"'\n]+["']""",
}


def check_dependencies(patch: Patch) -> Iterator[Finding]:
    for file in patch.files:
        if file.role is FileRole.SUPPORT and not file.path.endswith((".txt", ".in")):
            continue  # the manifest of a sample project
        if file.opaque:
            if any(map(_may_declare, file.paths)):
                what = f"{file.path} cannot be read, and may change what the project installs."
                yield Kind.DEPENDENCIES_CHANGED.found(what, file.path, evidence=file.fingerprint)
            continue
        old, new = _declared(file.old_path, file.old), _declared(file.path, file.new)
        if old != new:
            rows = describe_moves(PurePosixPath(file.path).name, file.old, file.new) or [
                *(f"+ {row}" for row in sorted(new - old)),
                *(f"- {row}" for row in sorted(old - new)),
            ]
            what = f"{file.path} changes what the project installs."
            evidence = "\n".join(rows[:_LISTED])
            if len(rows) > _LISTED:
                evidence += f"\nand {len(rows) - _LISTED} more"
            yield Kind.DEPENDENCIES_CHANGED.found(what, file.path, evidence=evidence)


def only_declares(file: File) -> bool:
    """Whether the change to this file is to what it installs, and to nothing else."""
    if file.role in (FileRole.SUPPORT, FileRole.TEST) and not file.path.endswith((".txt", ".in")):
        return False
    if not all(map(_may_declare, file.paths)):
        return False
    if is_lock_file(file.path):
        return True
    if file.opaque or file.path != file.old_path:
        return False
    rest = _undeclared(file.path, file.old)
    return rest is not None and rest == _undeclared(file.path, file.new)


def _undeclared(path: str, text: str) -> object:
    """All that a file holds apart from its dependencies, or None if that cannot be told."""
    name = PurePosixPath(path).name
    if name in _TABLES and (manifest := read_manifest(name, text)) is not None:
        for table in _TABLES[name]:
            outer, _, key = table.rpartition(".")
            manifest.pop(table, None)
            if isinstance(inner := look_up(manifest, outer), dict):
                inner.pop(key, None)
        return set(_flatten("", manifest))
    for files, statement in _STATEMENTS.items():
        if re.fullmatch(files, path):
            rest = re.sub(statement, "", text, flags=re.MULTILINE)
            rest = re.sub(r"(?m)(^|\s)(#|//).*|^require\b|</dependency>", "", rest)
            return re.findall(r"[^\s()]+", rest)
    return None


def _may_declare(path: str) -> bool:
    named = PurePosixPath(path).name in (*_TABLES, "setup.py") or is_lock_file(path)
    return named or any(re.fullmatch(files, path) for files in _STATEMENTS)


def _declared(path: str, text: str) -> set[str]:
    """The dependencies that a file declares, free of order, layout and comments."""
    name = PurePosixPath(path).name
    if name in _TABLES and (manifest := read_manifest(name, text)) is not None:
        return {
            row
            for table in _TABLES[name]
            for row in _flatten(table, manifest.get(table) or look_up(manifest, table))
        }
    if name == "setup.py" and (code := parse(name, text)):
        return requirements(code)
    for files, statement in _STATEMENTS.items():
        if re.fullmatch(files, path):
            rows = re.findall(statement, text, re.MULTILINE)
            return {"".join(row.split()) for row in rows} - {""}
    return _locked(name, text) if is_lock_file(path) else set()


def _flatten(prefix: str, value: Any) -> Iterator[str]:
    if isinstance(value, dict):
        # A sibling in the workspace moves with every release.
        for key in value.keys() - ({"version"} if "path" in value else set()):
            yield from _flatten(f"{prefix}.{key}", value[key])
    elif isinstance(value, list):
        for item in value:
            yield from _flatten(prefix, item)
    elif value is not None:
        rows = ("".join(row.split()) for row in str(value).splitlines())
        yield from (f"{prefix}: {row}" for row in rows if row)


def _locked(name: str, text: str) -> set[str]:
    """The pinned packages, without the project's own entry, which a version bump changes."""
    lock = read_manifest(name, text) or {}
    if isinstance(packages := lock.get("packages"), dict):
        outside = {key: entry for key, entry in packages.items() if "node_modules/" in key}
        return set(_flatten("packages", outside))
    if isinstance(packages := lock.get("package"), list):
        return {
            row
            for entry in packages
            if isinstance(entry, dict) and not _is_local(name, entry.get("source"))
            for row in _flatten(str(entry.get("name")), entry)
        }
    return {line.strip() for line in text.splitlines() if not line.startswith("#")} - {""}


def _is_local(name: str, source: Any) -> bool:
    if name == "Cargo.lock":
        return source is None
    return isinstance(source, dict) and ("editable" in source or "virtual" in source)
