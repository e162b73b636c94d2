"""The harness installs the hooks and shims for one command, and writes the script that runs it."""

import json
import re
import shlex
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from worktrees.checks.runner import MAX_REPORT_BYTES
from worktrees.checks.runners import all_runners
from worktrees.confined import Confined

STARTED = "started"  # a file that shows that every service came up
_TIMES = "times"
_MOST_NAMES = 200

_NO_SHORTCUTS = """
export CI=true TURBO_FORCE=true NX_SKIP_NX_CACHE=true NX_DAEMON=false WIREIT_CACHE=none
export MAKEFLAGS=k MAVEN_ARGS="${MAVEN_ARGS-} --fail-at-end"
export GRADLE_OPTS="${GRADLE_OPTS-} -Dorg.gradle.caching=false"
"""
_SHIM = r"""#!/usr/bin/env bash
unshimmed=${PATH//"${0%/*}:"/}
real=$(PATH=$unshimmed command -v "${0##*/}")
[[ -n ${MERGEWRIGHT_REPORTS-} && -z ${MERGEWRIGHT_TESTING-} ]] || PATH=$unshimmed exec "$real" "$@"
"""


@dataclass(frozen=True)
class Selection:
    """The test files to run, and the bare names within them. None leaves out nothing."""

    files: Sequence[str] | None
    names: Sequence[str] | None
    without: Collection[str] = ()
    """The ids of tests to leave out even so. Only Python's runners heed it."""

    @property
    def identifiers(self) -> Sequence[str]:
        """The names, for a runner that takes them on its command line. Empty if they cannot go."""
        names = self.names or ()
        return names if len(names) <= _MOST_NAMES and all(map(str.isidentifier, names)) else ()


def lay_out(folder: Path, selection: Selection) -> None:
    ours = Confined(folder)
    for hook in Path(__file__).with_name("hooks").glob("*.*"):
        ours.write(f"hooks/{hook.name}", hook.read_bytes())
    ours.write("hooks/only.json", json.dumps(vars(selection), default=list).encode())
    ours.make_folder("reports")
    for runner in all_runners():
        for program, body in runner.shims.items():
            ours.write(f"shims/{program}/{program}", (_SHIM + body).encode(), 0o755)


def script(command: str, services: Sequence[str], inside: Path, selection: Selection) -> str:
    """Bash that starts the services, then runs the command with every runner's hooks."""
    folder = shlex.quote(str(inside))
    lines = ['export MERGEWRIGHT_ROOT="$(pwd -P)"', "unset MERGEWRIGHT_TESTING"]
    for service in services:
        # In this shell, so that a service can export its address to the tests.
        lines += [f"eval {shlex.quote(service)} || exit", 'cd "$MERGEWRIGHT_ROOT"']
    lines += [
        f"export MERGEWRIGHT_HOOKS={folder}/hooks MERGEWRIGHT_REPORTS={folder}/reports",
        f"export MERGEWRIGHT_REPORT_LIMIT={MAX_REPORT_BYTES + 1}",
        f"export MERGEWRIGHT_NAMES={shlex.quote(' '.join(selection.identifiers))}",
        f": > {folder}/{STARTED}",
        _NO_SHORTCUTS,
    ]
    for runner in all_runners():
        command = runner.rewrite(command)
        lines.append(runner.prelude)
        lines += [
            f"command -v {program} >/dev/null && PATH={folder}/shims/{program}:$PATH"
            for program in runner.shims
        ]
    lines += [f"bash -c {shlex.quote(command)}", "set -- $?", f"times > {folder}/{_TIMES}"]
    return "\n".join([*lines, 'exit "$1"'])


def cpu_seconds(lease: Confined, folder: str) -> float:
    """Of the script and all that it waited for, or 0 if it did not reach its end."""
    try:
        text = lease.read(f"{folder}/{_TIMES}", 200)
    except OSError:
        return 0
    times = re.findall(rb"(\d+)m(\d+)[.,](\d{3})s", text)
    return sum(60 * int(minutes) + int(whole) + int(part) / 1000 for minutes, whole, part in times)
