"""Finds the interpreter and the test runner of each Python project."""

import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import PurePosixPath

from worktrees.checks.survey import ROOT, Guess, Survey, outermost

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg", "manage.py", "pytest.ini", "tox.ini")
_PYTEST_STYLE = re.compile(r"^(?:import pytest|from pytest|(?:async )?def test)", re.MULTILINE)
_FIND_PYTEST = "import importlib.util as u, sys; sys.exit(not u.find_spec('pytest'))"


def guesses(survey: Survey) -> Iterator[Guess]:
    for folder in _projects(survey):
        tests = survey.tests_in(folder, ".py")
        sources = folder / "src"
        src_layout = any(sources in path.parents and path.suffix == ".py" for path in survey.files)
        prefix = 'PYTHONPATH="$PWD/src" ' if src_layout else ""
        check = prefix + _command(survey, folder, tests)
        yield Guess(folder, check, bool(tests), declared=survey.has(folder, *_MANIFESTS))


def setup(survey: Survey) -> str:
    if survey.has(ROOT, "uv.lock"):
        return "uv sync --frozen"
    if survey.has(ROOT, "poetry.lock"):
        return "POETRY_VIRTUALENVS_IN_PROJECT=true poetry install"
    lists = (f"requirements{kind}.txt" for kind in ("", "-dev", "-test"))
    wanted = [f"-r {name}" for name in lists if survey.has(ROOT, name)]
    manifest = survey.text(ROOT / "pyproject.toml")
    if survey.has(ROOT, "setup.py") or re.search(r"^\[project\]", manifest, re.MULTILINE):
        extras = manifest.partition("[project.optional-dependencies]")[2].partition("\n[")[0]
        extra = re.search(r"^(tests?|testing|dev)\s*=", extras, re.MULTILINE)
        wanted.append(f"-e '.[{extra[1]}]'" if extra else "-e .")
    if not wanted:
        return ""
    return f"python3 -m venv .venv && .venv/bin/python -m pip install pytest {' '.join(wanted)}"


def _projects(survey: Survey) -> list[PurePosixPath]:
    """The inner projects if they hold every test between them, or else the whole repository."""
    inner = outermost(set(survey.folders_with(*_MANIFESTS)) - {ROOT})
    tests = survey.tests_in(ROOT, ".py")
    if inner and all(set(inner).intersection(test.parents) for test in tests):
        return inner
    return [ROOT] if any(path.suffix == ".py" for path in survey.files) else []


def _command(survey: Survey, folder: PurePosixPath, tests: list[PurePosixPath]) -> str:
    python, has_pytest = _interpreter(survey, folder)
    settings = survey.text(folder / "pyproject.toml") + survey.text(folder / "setup.cfg")
    wants_pytest = (
        survey.has(folder, "pytest.ini", "conftest.py", "tests/conftest.py")
        or re.search(r"\[tool[.:]pytest", settings) is not None
        or any(_PYTEST_STYLE.search(survey.text(test)) for test in tests)
    )
    if survey.has(folder, "manage.py") and not wants_pytest:
        return f"{python} manage.py test --noinput"
    if tests and not wants_pytest and not has_pytest:
        return " && ".join(f"{python} -m unittest{args}" for args in _discovery(survey, folder))
    if has_pytest is False:
        # Mergewright's own pytest serves a project that has no environment of its own.
        python = python if "venv" in python else shlex.quote(sys.executable)
    # pytest passes over a file with this name unless it is told.
    odd = [test.relative_to(folder) for test in tests if test.name == "tests.py"]
    pattern = (
        " -o 'python_files=test*.py *_test.py'" if odd and "python_files" not in settings else ""
    )
    return f"{python} -m pytest{pattern}"


def _discovery(survey: Survey, folder: PurePosixPath) -> list[str]:
    """unittest enters only packages, so each other folder of tests needs a run of its own."""
    starts = set()
    for test in survey.tests_in(folder, ".py"):
        start = test.parent
        while start != folder and survey.has(start, "__init__.py"):
            start = start.parent
        starts.add(shlex.quote(f"./{start.relative_to(folder)}"))
    return ["" if start == "./." else f" discover -s {start}" for start in sorted(starts)]


def _interpreter(survey: Survey, folder: PurePosixPath) -> tuple[str, bool | None]:
    """The Python to run, and whether it has pytest: None if `setup` has yet to make it."""
    if re.search(r"\buv sync\b", survey.setup):
        return "uv run python", None
    if re.search(r"\bpoetry install\b", survey.setup):
        return "poetry run python", None
    up = "../" * len(folder.parts)
    if made := re.search(r"(?<![\w/-])(\.?venv)/bin/", survey.setup):
        return f"{up}{made[1]}/bin/python", None
    for top, way in ((folder, ""), (ROOT, up)):
        for name in (".venv", "venv"):
            found = survey.checkout and survey.checkout / top / name
            if found and (found / "bin" / "python").exists():
                return f"{way}{name}/bin/python", any(found.glob("lib/*/site-packages/pytest"))
    names = [name for name in ("python", "python3") if shutil.which(name)]
    for name in names:
        # Run away from the repository, so that none of its code is imported.
        if not subprocess.run([name, "-c", _FIND_PYTEST], cwd="/", capture_output=True).returncode:
            return name, True
    return (names[-1] if names else shlex.quote(sys.executable)), False
