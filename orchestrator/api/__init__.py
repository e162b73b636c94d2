"""Programs import `verify`, `merge` and `fix` from here. The command line calls the same code."""

import logging

from orchestrator.api.fix_issues import fix
from orchestrator.api.merge_refs import merge
from orchestrator.api.observer import Observer
from orchestrator.api.results import FixResult, MergeResult, VerifyResult
from orchestrator.api.verify_ref import verify
from worktrees.errors import (
    GitError,
    InputError,
    MachineError,
    OutageError,
    ProjectError,
    SetupError,
)

__all__ = [
    "FixResult",
    "GitError",
    "InputError",
    "MachineError",
    "MergeResult",
    "Observer",
    "OutageError",
    "ProjectError",
    "SetupError",
    "VerifyResult",
    "fix",
    "merge",
    "verify",
]

# Without a handler, Python would print our warnings in a program that has not set up logging.
logging.getLogger("orchestrator").addHandler(logging.NullHandler())
