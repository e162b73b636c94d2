"""This module checks an operator's `--worker-cmd`, and finds the host files that it needs."""

import os
import re
import shlex
import subprocess
from contextlib import suppress
from itertools import dropwhile
from pathlib import Path

from worktrees.errors import InputError, MachineError
from worktrees.sandbox.toolchain import Toolchain

_ASSIGNMENT = re.compile(r"\w+=.*", re.DOTALL)
# Not a relative path, which lies in the worktree, and nothing that the shell must first expand.
_HOST_PROGRAM = re.compile(r"[\w.+-]+|/[^$`*?{]+")
_INTERPRETER = re.compile(r"python[\d.]*|node|bash|sh|ruby|perl")


def check_line(line: str) -> None:
    """Name a mistake now, before the planner is paid."""
    if not line.strip() or "\0" in line:
        raise InputError("The worker command is empty or not text.", "Give a line of shell.")
    if (parsed := _bash("-n", "-c", line)).returncode:
        problem = parsed.stderr.strip().partition("\n")[0]
        raise InputError(f"The worker command is not valid shell: {problem}", "Check its quotes.")
    program = next(iter(_opening_words(line)), "")
    defined_here = re.match(r"\s*[\w.+-]+\s*\(\)", line)
    if not _HOST_PROGRAM.fullmatch(program) or defined_here:
        return
    if _bash("-c", 'type -- "$0"', program).returncode:
        raise MachineError(
            f"The worker program {program} was not found.", "Install it, or give its path."
        )


def readable_for(line: str) -> list[Path]:
    """The programs that a line names by absolute path, and the script that it starts with."""
    tools = Toolchain([Path.home(), Path.home() / ".local"])
    tools.add_named_in([line])
    words = [word for word in _opening_words(line) if not word.startswith("-")]
    if len(words) > 1 and _INTERPRETER.fullmatch(Path(words[0]).name):
        script = Path(words[1])
        if script.is_absolute() and os.path.isfile(script):  # noqa: PTH113 (never raises)
            tools.add(script)
    return tools.paths


def _opening_words(line: str) -> list[str]:
    """The first simple command. Later text, such as a here-document, may be beyond shlex."""
    lexer = shlex.shlex(line.strip().partition("\n")[0], posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    words = []
    with suppress(ValueError):
        for word in dropwhile(_ASSIGNMENT.fullmatch, lexer):
            if word[:1] in lexer.punctuation_chars:
                break
            words.append(os.path.expanduser(word))  # noqa: PTH111
    return words


def _bash(*arguments: str) -> subprocess.CompletedProcess[str]:
    return subprocess.run(["bash", *arguments], capture_output=True, errors="replace", check=False)
