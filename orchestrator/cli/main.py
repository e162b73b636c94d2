"""This module starts `mergewright`, and imports only the module of the command that was typed."""

import atexit
import gc
import os
import sys
from importlib import import_module
from typing import Annotated, NoReturn

import typer

from orchestrator.cli.output.streams import outlast_readers

# Name: (module under orchestrator.cli.commands, summary). The function has the command's name.
COMMANDS = {
    "fix": ("fix", "Turn issues into proven branches."),
    "verify": ("verify", "Judge your working tree, or a branch that anyone wrote."),
    "merge": ("merge", "Test branches together, and land those that pass."),
    "hook": ("hosts", "Have the gate look when Claude Code or Codex stops, or git pushes."),
    "mcp": ("hosts", "Offer the gate to any agent or editor, over MCP."),
    "sweep": ("unattended.sweep", "Turn labelled issues into proven pull requests."),
    "respond": ("unattended.respond", "Act as the bot on one event, in a CI job."),
    "status": ("status", "List runs, or sum up one."),
    "show": ("show", "Tell a run's story."),
    "stats": ("stats", "Sum up cost and outcomes."),
    "resume": ("steer", "Carry on a run that crashed, failed or was cancelled."),
    "cancel": ("steer", "End a run, and keep its work."),
    "approve": ("steer", "Say yes to what a run asks."),
    "reject": ("steer", "Say no to what a run asks."),
    "say": ("steer", "Steer a live run, or answer one that waits."),
    "serve": ("unattended.serve", "Run the dashboard, a worker and the bot."),
    "worker": ("unattended.worker", "Take up detached and orphaned runs."),
    "lessons": ("upkeep", "Read or delete what was learnt about a repository."),
    "gc": ("upkeep", "Remove old worktrees, artifacts and records."),
    "init": ("init", "Detect the project, try its tests, and write mergewright.toml."),
    "doctor": ("doctor", "Check the set-up, and give the remedy for each fault."),
    "evaluate": ("evaluate", "Measure the resolve rate on tasks with hidden tests."),
    "demo": ("demo", "Watch a whole run on a small project. Needs no key."),
}


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"mergewright {version('mergewright')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Fixes issues with coding agents. Nothing reaches a branch without proof.

    Exit status: 0 done or accepted, 1 failed or rejected, 2 usage or set-up, 3 needs a person,
    70 a bug in Mergewright, 130 interrupted.
    """


def build_app(typed: list[str] | None = None) -> typer.Typer:
    """With `typed`, the commands that it does not name are only listed."""
    app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
    app.callback()(_root)
    for name, (module, summary) in COMMANDS.items():
        if typed is None or name in typed:
            command = getattr(import_module(f"orchestrator.cli.commands.{module}"), name)
            app.command(name, short_help=summary)(command)
        else:
            app.command(name, short_help=summary)(lambda: None)
    return app


def main(arguments: list[str] | None = None) -> None:
    # Our libraries make thousands of classes that live for good. Searching them for garbage, as
    # they load and again at exit, would nearly double a short command's time.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    outlast_readers()
    arguments = sys.argv[1:] if arguments is None else arguments
    words = arguments
    if "_MERGEWRIGHT_COMPLETE" in os.environ:  # The shell passes its line in a variable.
        words = os.environ.get("COMP_WORDS", os.environ.get("_TYPER_COMPLETE_ARGS", "")).split()[1:]
    typed = [word for word in words if not word.startswith("-")][:1]
    try:
        build_app(typed)(arguments, prog_name="mergewright")
    except KeyboardInterrupt:
        sys.exit(130)
    except Exception as error:
        _exit_for(error)


def _exit_for(error: Exception) -> NoReturn:
    from orchestrator.cli.execute import explain  # Slow to import, and `--help` does without it.

    sys.exit(explain(error))
