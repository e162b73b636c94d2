"""`role_of` classifies a changed file, so that the gate can run source and tests apart."""

import re
from enum import Enum, auto
from pathlib import PurePosixPath

from orchestrator.gate.reading.docs_only import is_paperwork
from orchestrator.gate.reading.manifests import look_up, read_manifest
from worktrees.checks.layout import is_runner_config, is_test_file, is_test_support
from worktrees.languages.parsing import parse
from worktrees.languages.python.tests import steering
from worktrees.languages.tokens import same_code
from worktrees.project import Project

# The parts of a manifest that steer the tests. The rest, such as the version, goes with the source.
_RUNNER_PARTS = {
    "pyproject.toml": (
        *("tool.pytest", "tool.tox", "tool.hatch.envs", "tool.pdm.scripts", "tool.poe"),
        *("tool.taskipy", "tool.pixi.tasks", "project.entry-points.pytest11"),
    ),
    "setup.cfg": ("tool:pytest", "tox:tox", "testenv", "aliases", "nosetests"),
    "package.json": ("scripts", "jest", "mocha", "ava", "vitest", "workspaces", "config"),
    "Cargo.toml": (
        *("test", "lib.test", "lib.doctest", "lib.harness", "package.autotests", "profile.test"),
        *("features.default", "workspace.default-members", "workspace.exclude"),
    ),
}


class FileRole(Enum):
    SOURCE = auto()
    DOC = auto()
    """Also a version number, and the like: whatever needs no proof."""
    TEST = auto()
    SUPPORT = auto()
    CONFIG = auto()


def role_of(path: str, old: str, new: str, project: Project) -> FileRole:
    file = PurePosixPath(path)
    if is_test_file(path, project):
        return FileRole.TEST
    if file.name == "conftest.py":
        return FileRole.SUPPORT if _steering(path, old) == _steering(path, new) else FileRole.CONFIG
    if file.name in _RUNNER_PARTS:
        if _runner_parts(file.name, old) != _runner_parts(file.name, new):
            return FileRole.CONFIG
    elif is_runner_config(path) or _is_check_script(path, project):
        return FileRole.SOURCE if same_code(path, old, new) else FileRole.CONFIG
    if is_test_support(path, project):
        return FileRole.SUPPORT
    return FileRole.DOC if is_paperwork(path, old, new) else FileRole.SOURCE


def _runner_parts(name: str, text: str) -> object:
    manifest = read_manifest(name, text)
    return text if manifest is None else [look_up(manifest, part) for part in _RUNNER_PARTS[name]]


def _steering(path: str, text: str) -> object:
    code = parse(path, text)
    return steering(code) if code and not code.problem else text


def _is_check_script(path: str, project: Project) -> bool:
    """Whether the check command runs this file, or names it as the runner's configuration."""
    before = r"(?:^|[;&|]\s*|(?:sh|python[\d.]*|node|source|-c|-f|--config)[ =])"
    pattern = re.compile(rf"{before}(?:\./)?{re.escape(path)}(?:\s|$)")
    return any(pattern.search(command) for command in project.check)
