"""This module decides which sandbox settings apply, by whether a pool's code is trusted."""

from dataclasses import dataclass
from pathlib import Path

from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

# Each may hold a secret or lead to a service, and a stranger's test can print what it finds.
_OF_THE_PROJECT = ("ignored_files",)
_OF_THE_OPERATOR = ("variables", "setup_variables", "ports", "sockets")


@dataclass(frozen=True)
class Allowed:
    project: Project
    options: SandboxOptions
    warnings: tuple[str, ...] = ()
    covered: tuple[Path, ...] = ()
    """Sockets that must stay out of reach even where a readable folder holds them."""


def allowed(project: Project, options: SandboxOptions, *, trusted: bool) -> Allowed:
    names = [name for name in _OF_THE_PROJECT if getattr(project, name)]
    names += [f"sandbox.{name}" for name in _OF_THE_OPERATOR if getattr(options, name)]
    if trusted or not names:
        return Allowed(project, options)
    warning = (
        f"This change is untrusted, so its commands run without {', '.join(names)}. "
        "A test that needs them fails on the base too, and shows nothing."
    )
    return Allowed(
        project.model_copy(update=dict.fromkeys(_OF_THE_PROJECT, ())),
        options.model_copy(update=dict.fromkeys(_OF_THE_OPERATOR, ())),
        (warning,),
        options.sockets,
    )
