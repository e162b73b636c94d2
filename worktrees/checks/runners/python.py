"""This adapter reads pytest and unittest results, via `hooks/sitecustomize.py` on PYTHONPATH."""

import re

from worktrees.checks.events import read_events
from worktrees.checks.runner import CommandContext, Results, Runner

# Where a script replaces PYTHONPATH and names Python by its path, no hook loads. pytest then
# finds these options, which the hooks otherwise remove, and at least writes JUnit XML.
_PRELUDE = r"""
export PYTHONPATH="$MERGEWRIGHT_HOOKS${PYTHONPATH:+:$PYTHONPATH}"
export PYTHONDONTWRITEBYTECODE=1 UV_NO_SYNC=1
[[ -z ${MERGEWRIGHT_BYTECODE-} ]] || unset PYTHONDONTWRITEBYTECODE
export MERGEWRIGHT_ADDOPTS='--junitxml=$MERGEWRIGHT_REPORTS/pytest.xml -o junit_family=xunit1'
MERGEWRIGHT_ADDOPTS+=' --continue-on-collection-errors --maxfail=0'
export PYTEST_ADDOPTS="${PYTEST_ADDOPTS-} $MERGEWRIGHT_ADDOPTS"
"""
# The shim leaves PATH because pyenv's own shims would otherwise call it back for ever.
_SHIM = r"""
[[ :${PYTHONPATH-}: == *":$MERGEWRIGHT_HOOKS:"* ]] ||
    export PYTHONPATH="$MERGEWRIGHT_HOOKS${PYTHONPATH:+:$PYTHONPATH}"
PATH=$unshimmed exec "$real" "$@"
"""
# Unless it is told otherwise, tox installs the project from an sdist, and that needs a network.
_TOX = r"""
grep -qsE '^\s*package\s*=' tox.ini tox.toml setup.cfg pyproject.toml ||
    export TOX_OVERRIDE=$(printf '%s.package=wheel;' testenv {,tool.tox.}env_run_base)
"""
_LAUNCHERS = ("python", "python3", "pytest", "coverage", "uv", "poetry", "django-admin")
_SHIMS = dict.fromkeys(_LAUNCHERS, _SHIM) | {"tox": _TOX + _SHIM}


def keep_hooks(command: str) -> str:
    return re.sub(r"(?<![\w{$])PYTHONPATH=", r'\g<0>"$MERGEWRIGHT_HOOKS":', command)


def read(context: CommandContext, results: Results) -> None:
    read_events(context, results, "pytest")
    read_events(context, results, "unittest")


RUNNER = Runner(read, _PRELUDE, _SHIMS, keep_hooks)
