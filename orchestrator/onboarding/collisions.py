"""This module finds other installed packages that use one of our top-level names.

Such a package may stand in for ours, so this module imports nothing from `agents` or `skills`.
"""

from importlib.metadata import packages_distributions
from importlib.util import find_spec
from pathlib import Path

from orchestrator.onboarding.diagnosis import Diagnosis
from worktrees.errors import MachineError

NAMES = ("orchestrator", "agents", "worktrees", "skills")


async def check_names() -> Diagnosis:
    root, owners = Path(__file__).resolve().parents[2], packages_distributions()
    for name in NAMES:
        if others := sorted(set(owners.get(name, ())) - {"mergewright"}):
            raise MachineError(
                f"{others[0]} also installs a package named `{name}`.",
                "Install Mergewright in an environment of its own: `pipx install` or "
                "`uv tool install`.",
            )
        spec = find_spec(name)
        if spec and spec.origin and Path(spec.origin).resolve().parent != root / name:
            raise MachineError(
                f"{spec.origin} hides Mergewright's own `{name}` package.",
                "Take its folder off PYTHONPATH.",
            )
    return Diagnosis("ok", "No other package shares a name with ours.")
