"""This module detects the interpreter and the test runner of each Python project."""

import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path, PurePosixPath

from pydantic import BaseModel, Field

from worktrees.checks.project_files import ROOT, Guess, ProjectFiles, outermost, step_in
from worktrees.dependencies import NATIVE_SOURCES, is_environment, likeliest_first

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini")
_PYTEST_STYLE = re.compile(r"^(?:import pytest|from pytest|(?:async )?def test)", re.MULTILINE)
_FIND_PYTEST = "import importlib.util as u, sys; sys.exit(not u.find_spec('pytest'))"
_LOCKED = {
    "uv.lock": ("uv", "uv sync --frozen"),
    "poetry.lock": ("poetry", "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"),
}
_KIND = "(?:dev|tests?|testing)"
_REQUIREMENTS = re.compile(
    rf"(?:{_KIND}[-_/])?requirements(?:[-_]{_KIND})?\.txt"
    r"|requirements/(?:requirements-)?(?:tests?|testing)\.txt"
)
_EXTRA = re.compile(r"""(\w+)['"]?\s*[=:]""")
_PYTHON_IN_CHECK = re.compile(
    r"(?:\b(?:uv|poetry) run |[\w./~$-]*/)?\b(?:python[\d.]*|pytest)(?!\S)"
)
_Groups = dict[str, list[str | dict[str, str]]]


class _ProjectTable(BaseModel):
    extras: dict[str, object] = Field({}, alias="optional-dependencies")


class _BuildTable(BaseModel):
    requires: list[str] = ["setuptools"]


class _Manifest(BaseModel):
    """The parts of pyproject.toml that name packages."""

    project: _ProjectTable = _ProjectTable()
    build_system: _BuildTable = Field(_BuildTable(), alias="build-system")
    groups: _Groups = Field({}, alias="dependency-groups")

    @classmethod
    def of(cls, text: str) -> "_Manifest":
        try:
            return cls.model_validate(tomllib.loads(text))
        except ValueError:
            return cls()


def guesses(survey: ProjectFiles) -> Iterator[Guess]:
    for folder in _projects(survey):
        tests = survey.tests_in(folder, ".py")
        sources = folder / "src"
        src_layout = any(sources in path.parents and path.suffix == ".py" for path in survey.files)
        prefix = 'PYTHONPATH="$PWD/src" ' if src_layout else ""
        check = prefix + _command(survey, folder, tests)
        yield Guess(folder, check, bool(tests), declared=survey.has(folder, *_MANIFESTS))


def setup(survey: ProjectFiles) -> str:
    for lock, (program, command) in _LOCKED.items():
        if survey.has(ROOT, lock) and shutil.which(program):
            return command
    # One environment for all inner projects, so that each finds the others in it.
    inner = [folder for folder in _projects(survey) if folder != ROOT]
    wanted = _requirement_files(survey, ROOT)
    wanted += [each for folder in (ROOT, *inner) for each in _packages(survey, folder)]
    # A path in a requirements file starts where pip runs, and two projects' pins may disagree.
    later = [
        _pip_install(folder, files)
        for folder in inner
        if (files := _requirement_files(survey, folder))
    ]
    if not (wanted or later):
        return ""
    return " && ".join(["python3 -m venv .venv", _pip_install(ROOT, ["pytest", *wanted]), *later])


def _pip_install(folder: PurePosixPath, arguments: list[str]) -> str:
    python = "../" * len(folder.parts) + ".venv/bin/python"
    return step_in(folder, f"{python} -m pip install {' '.join(dict.fromkeys(arguments))}")


def _requirement_files(survey: ProjectFiles, folder: PurePosixPath) -> list[str]:
    """pip's arguments, as given in that folder."""
    texts = (path for path in survey.files if path.suffix == ".txt" and folder in path.parents)
    names = (str(path.relative_to(folder)) for path in texts)
    return sorted(f"-r {name}" for name in filter(_REQUIREMENTS.fullmatch, names))


def _packages(survey: ProjectFiles, folder: PurePosixPath) -> list[str]:
    """pip's arguments for one project and its tests, as given at the root."""
    manifest = _Manifest.of(survey.text(folder / "pyproject.toml"))
    script = survey.text(folder / "setup.py")
    wanted = []
    if survey.has(folder, "setup.py") or manifest.model_fields_set & {"project", "build_system"}:
        extras = list(manifest.project.extras)
        old_style = script + survey.text(folder / "setup.cfg")
        extra = _for_tests(extras or _EXTRA.findall(old_style.partition("extras_require")[2]))
        place = "." if folder == ROOT else f"./{folder}"
        wanted.append(f"-e {shlex.quote(f'{place}[{extra}]' if extra else place)}")
    groups = manifest.groups
    wanted += map(shlex.quote, _members(groups, _for_tests(groups)))
    if "ext_modules" in script:  # pip keeps these only while it builds
        wanted += map(shlex.quote, manifest.build_system.requires)
    return wanted


def build(setup_script: str, check: Sequence[str]) -> str:
    """Compiles extension modules again, for a change that touches their source."""
    if "ext_modules" not in setup_script:
        return ""
    named = _PYTHON_IN_CHECK.search(" ".join(check))
    python = re.sub(r"pytest$", "python", named[0]) if named else "python"
    sources = " ".join(f"'{glob}'" for glob in NATIVE_SOURCES)
    return (
        f"git diff --quiet $MERGEWRIGHT_BASE -- setup.py {sources} || "
        f"{python} setup.py --quiet build_ext --inplace --force"
    )


def _for_tests(names: Collection[str]) -> str:
    return next((name for name in ("test", "tests", "testing", "dev") if name in names), "")


def _members(groups: _Groups, name: str) -> Iterator[str]:
    """The requirements of a dependency group, which only a recent pip can read by itself."""
    others = {key: value for key, value in groups.items() if key != name}
    for item in groups.get(name, ()):
        if isinstance(item, str):
            yield item
        else:
            yield from _members(others, item.get("include-group", ""))


def _projects(survey: ProjectFiles) -> list[PurePosixPath]:
    """The inner projects if they hold every test between them, or else the whole repository."""
    inner = outermost(set(survey.folders_with(*_MANIFESTS)) - {ROOT})
    tests = survey.tests_in(ROOT, ".py")
    if inner and all(set(inner).intersection(test.parents) for test in tests):
        return inner
    return [ROOT] if any(path.suffix == ".py" for path in survey.files) else []


def _command(survey: ProjectFiles, folder: PurePosixPath, tests: list[PurePosixPath]) -> str:
    python, has_pytest = _interpreter(survey, folder)
    settings = "".join(survey.text(folder / name) for name in _MANIFESTS)
    configured = survey.has(folder, "pytest.ini") or re.search(r"\[(tool[.:])?pytest", settings)
    wants_pytest = (
        configured
        or survey.has(folder, "conftest.py", "tests/conftest.py")
        or any(_PYTEST_STYLE.search(survey.text(test)) for test in tests)
    )
    if survey.has(folder, "manage.py") and not wants_pytest:
        return f"{python} manage.py test --noinput"
    if tests and not wants_pytest and not has_pytest:
        return " && ".join(f"{python} -m unittest{args}" for args in _discovery(survey, folder))
    if has_pytest is False:
        # Mergewright's own pytest serves a project that has no environment of its own.
        python = python if "/" in python else shlex.quote(sys.executable)
    # pytest passes over a file with this name unless it is told.
    if not configured and any(test.name == "tests.py" for test in tests):
        return f"{python} -m pytest -o 'python_files=test_*.py *_test.py tests.py'"
    return f"{python} -m pytest"


def _discovery(survey: ProjectFiles, folder: PurePosixPath) -> list[str]:
    """unittest enters only packages, so each other folder of tests needs a run of its own."""
    starts = set()
    for test in survey.tests_in(folder, ".py"):
        start = test.parent
        while start != folder and survey.has(start, "__init__.py"):
            start = start.parent
        starts.add(shlex.quote(f"./{start.relative_to(folder)}"))
    return ["" if start == "./." else f" discover -s {start}" for start in sorted(starts)]


def _interpreter(survey: ProjectFiles, folder: PurePosixPath) -> tuple[str, bool | None]:
    """The Python to run, and whether it has pytest: None if only `setup` can tell."""
    if re.search(r"\buv sync\b", survey.setup):
        return "uv run python", None
    if re.search(r"\bpoetry install\b", survey.setup):
        return "poetry run python", None
    up = "../" * len(folder.parts)
    if made := re.search(r"(?<![\w/-])(\.?venv)/bin/", survey.setup):
        return f"{up}{made[1]}/bin/python", "pytest" in survey.setup or None
    for top, way in ((folder, ""), (ROOT, up)):
        for found in _environments(survey.checkout / top) if survey.checkout else ():
            python = shlex.quote(f"{way}{found.name}/bin/python")
            return python, any(found.glob("lib/*/site-packages/pytest")) or _shares_packages(found)
    names = [name for name in ("python", "python3") if shutil.which(name)]
    if name := next((name for name in names if _has_pytest(name, survey)), None):
        return name, True
    return (names[-1] if names else shlex.quote(sys.executable)), False


def _environments(folder: Path) -> list[Path]:
    found = (path.parent.parent for path in folder.glob("*/bin/python") if path.exists())
    return sorted(filter(is_environment, found), key=lambda path: likeliest_first(path.name))


def _shares_packages(environment: Path) -> bool:
    settings = environment / "pyvenv.cfg"
    return settings.exists() and b"system-site-packages = true" in settings.read_bytes()


def _has_pytest(python: str, survey: ProjectFiles) -> bool:
    """Asked away from the repository, so that none of its code is imported."""
    chosen = re.match(r"\w[\w.-]*(?!\S)", survey.text(ROOT / ".python-version"))
    env = {**({"PYENV_VERSION": chosen[0]} if chosen else {}), **os.environ}
    done = subprocess.run([python, "-c", _FIND_PYTEST], cwd="/", env=env, capture_output=True)
    return not done.returncode
