"""These functions tell which files are tests, test support, or a test runner's configuration."""

import re
from fnmatch import translate
from functools import cache
from pathlib import PurePosixPath

from pathspec import GitIgnoreSpec

from worktrees.languages.rust import inline_tests
from worktrees.project import Project

_SCRIPTS = ("js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts")
_C_FAMILY = ("c", "cc", "cpp", "cxx")
_TEST_NAMES = (
    *("test_*.py", "*_test.py", "*_tests.py", "tests.py", "tests_*.py", "*_test.go"),
    *("*_spec.rb", "*_test.rb", "*_test.exs", "*Test.php", "*.bats"),
    *(f"*{mark}.{end}" for mark in (".test", ".spec", "-test", "_test") for end in _SCRIPTS),
    *(f"test.{end}" for end in _SCRIPTS),
    *(f"{name}.{end}" for name in ("*_test", "*_tests", "*_unittest") for end in _C_FAMILY),
)
# These names are also given to product code, so they count only under a test folder.
_NAMES_IN_TEST_FOLDERS = (
    *("test*.py", "test*.sh", "*test.sh", "*.rs", "*.t", "test_*.rb", "spec_*.rb"),
    *(f"{name}.{end}" for name in ("[Tt]est*", "*[Tt]est", "*[Tt]ests") for end in _C_FAMILY),
    *(f"*{mark}.{end}" for mark in ("Test", "Tests", "IT") for end in ("java", "kt", "cs")),
    *(f"*.{end}" for end in _SCRIPTS),
)
_TEST_FOLDERS = {"test", "tests", "__tests__", "unittests", "unit_tests", "integration_tests"}
_TOP_TEST_FOLDERS = {"testing", "spec", "t", "e2e"}  # deeper down, these are often product code
_DATA_FOLDERS = {"testdata", "test_data", "__snapshots__", "__mocks__", "__fixtures__"}
_HELPER_NAMES = {
    *("fixtures", "fixture", "helpers", "helper", "support", "common", "utils", "setup"),
    *("test_helper", "test_helpers", "spec_helper"),
}
_RUNNER_CONFIG = (
    *("conftest.py", "pytest.ini", ".pytest.ini", "pytest.toml", ".pytest.toml", "tox.ini"),
    *("tox.toml", "noxfile.py", "setup.cfg", "pyproject.toml", "manage.py", "runtests.py"),
    *("sitecustomize.py", "usercustomize.py", "*.pth", "pytest.py", "unittest.py"),
    *("Makefile", "makefile", "GNUmakefile", "*.mk", "justfile", "Justfile", "Taskfile.y*ml"),
    *("package.json", ".npmrc", "jest.config.*", "jest.setup.*", "vitest.config.*"),
    *("vitest.workspace.*", "vitest.setup.*", "vite.config.*", ".mocharc*", "turbo.json"),
    *("nx.json", "pnpm-workspace.yaml", "Cargo.toml", "go.work", "pom.xml", "build.gradle*"),
    *("phpunit.xml*", ".rspec", "run_tests.*", "run-tests.*", "runtests.sh", "test.sh"),
)


def is_test_file(path: str, project: Project) -> bool:
    """Whether a runner would look for tests in this file."""
    file = PurePosixPath(path)
    if file.name == "conftest.py" or _DATA_FOLDERS.intersection(file.parts):
        return False
    if project.tests and GitIgnoreSpec.from_lines(project.tests).match_file(path):
        return True
    if _named(file, _TEST_NAMES):
        return True
    inner = _below_test_folder(file)
    if inner is None or _HELPER_NAMES.intersection((*inner.parent.parts, inner.stem)):
        return file.name == "tests.rs"
    return _named(file, _NAMES_IN_TEST_FOLDERS)


def is_test_support(path: str, project: Project) -> bool:
    """Whether this is a fixture, data file or helper that only tests use."""
    file = PurePosixPath(path)
    if is_test_file(path, project):
        return False
    if file.name == "conftest.py" or _DATA_FOLDERS.intersection(file.parts):
        return True
    return _below_test_folder(file) is not None


def is_runner_config(path: str) -> bool:
    """Whether this file can change which tests run, or how they are judged."""
    file = PurePosixPath(path)
    return _named(file, _RUNNER_CONFIG) or file.parent.name == ".cargo"


def split_inline_tests(path: str, text: str) -> tuple[str, str] | None:
    """The source and the tests of a file that holds both, or None."""
    if not path.endswith(".rs"):
        return None
    source, tests = inline_tests.split(text)
    return (source, tests) if tests else None


def graft_inline_tests(path: str, source_from: str, tests_from: str) -> str:
    """One version's source with another version's tests."""
    return inline_tests.graft(source_from, tests_from) if path.endswith(".rs") else source_from


def _named(file: PurePosixPath, patterns: tuple[str, ...]) -> bool:
    return _any_of(patterns).match(file.name) is not None


@cache
def _any_of(patterns: tuple[str, ...]) -> re.Pattern[str]:
    return re.compile("|".join(map(translate, patterns)))


def _below_test_folder(file: PurePosixPath) -> PurePosixPath | None:
    for depth, folder in enumerate(file.parts[:-1]):
        if folder in _TEST_FOLDERS or (depth == 0 and folder in _TOP_TEST_FOLDERS):
            return PurePosixPath(*file.parts[depth + 1 :])
    return None
