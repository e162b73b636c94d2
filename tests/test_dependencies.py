"""pyproject.toml declares what the product imports, and nothing else."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

ROOT = Path(__file__).parent.parent
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())
OURS = PYPROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]
RUN_AS_PROGRAMS = {"pytest"}


def plain(requirement):
    return re.match(r"[\w.-]+", requirement)[0].lower().replace("_", "-")


def imported():
    for path in (path for package in OURS for path in (ROOT / package).rglob("*.py")):
        if path.parent.name == "hooks":  # They run inside a project's test runner, not here.
            continue
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield node.module


def test_what_is_imported_and_what_is_declared_are_the_same():
    project = PYPROJECT["project"]
    extras = [group for name, group in project["optional-dependencies"].items() if name != "dev"]
    declared = {plain(each) for group in (project["dependencies"], *extras) for each in group}
    modules = {name.partition(".")[0] for name in imported()} - {*OURS, *sys.stdlib_module_names}
    installed = packages_distributions()
    providers = {name: set(map(plain, installed.get(name, [name]))) for name in modules}

    assert {name for name in modules if not providers[name] & declared} == set()
    assert declared - set().union(*providers.values()) == RUN_AS_PROGRAMS
