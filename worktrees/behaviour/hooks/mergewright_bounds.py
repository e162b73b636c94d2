"""This module runs varied tests in a fork, with bounds on their time, memory and effects.

The bounds keep one input from spoiling the next. What holds hostile code is the sandbox.
"""

from __future__ import annotations

import json
import os
import resource
import select
import shutil
import signal
import sys
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from time import monotonic
from typing import Any

MORE_MEMORY = 512 * 2**20
MAX_FILE = 32 * 2**20
WAITING = 5
"""The seconds that a job may take on the clock, as when it sleeps."""
PATIENCE = 8
"""After these, one that could not be interrupted is killed."""
_WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
# The places, among an audit event's arguments, of the paths that it changes.
_PATHS = {"os.rename": (0, 1), "os.link": (0, 1), "os.symlink": (1,)}
_PATHS.update(dict.fromkeys(("os.remove", "os.rmdir", "os.mkdir", "os.truncate"), (0,)))
_PATHS.update(dict.fromkeys(("os.chmod", "shutil.rmtree", "sqlite3.connect", "open"), (0,)))
_OUTSIDE = {"subprocess.Popen", "os.system", "os.exec", "os.fork", "os.posix_spawn", "os.kill"}
_OUTSIDE |= {"os.killpg", "socket.connect", "socket.sendto", "socket.getaddrinfo"}
_exit, _write, _dumps, _realpath = os._exit, os.write, json.dumps, os.path.realpath
_set_timer = signal.setitimer


class CallStopped(BaseException):
    """The call went past a bound. No `except Exception` hides that."""


def _guard(scratch: str) -> Callable[[str, Any], None]:
    def audit(event: str, args: Any) -> None:
        if event in _OUTSIDE:
            raise CallStopped("reaches for a process or the network")
        if event not in _PATHS or (event == "open" and not args[2] & _WRITING):
            return
        if event in ("os.remove", "os.rmdir") and args[1] not in (None, -1):
            return  # within a folder that `rmtree` was allowed
        for path in (args[place] for place in _PATHS[event]):
            if not isinstance(path, int) and path not in (":memory:", "", os.devnull):
                real = _realpath(os.fsdecode(path))
                if not f"{real}/".startswith(f"{scratch}/"):
                    raise CallStopped("writes a file")

    return audit


def _hung(*_: Any) -> None:
    raise CallStopped("does not finish")


def _confine(scratch: str) -> None:
    os.setpgid(0, 0)
    os.environ["TMPDIR"] = tempfile.tempdir = scratch
    sys.dont_write_bytecode = True
    os._exit = sys.exit  # type: ignore[assignment]
    with suppress(OSError, ValueError):
        used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_AS, (used + MORE_MEMORY,) * 2)
        resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE,) * 2)
    signal.signal(signal.SIGPROF, _hung)
    signal.signal(signal.SIGALRM, _hung)
    sys.addaudithook(_guard(scratch))


def _work(jobs: Sequence[Callable[[], Any]], seconds: float, writer: int) -> None:
    for job in jobs:
        _set_timer(signal.ITIMER_PROF, seconds, seconds)
        _set_timer(signal.ITIMER_REAL, WAITING)
        result = job()
        _set_timer(signal.ITIMER_REAL, 0)
        _set_timer(signal.ITIMER_PROF, 0)
        data = _dumps(result).encode() + b"\n"
        while data:
            data = data[_write(writer, data) :]
        if result["stopped"]:
            return


def forked(jobs: Sequence[Callable[[], Any]], seconds: float, end: float) -> list[Any]:
    """What the jobs return, up to one that went past a bound. One that died gives None.

    Each gets `seconds` of processor time. `end` is on the clock, for all of them.
    """
    scratch = _realpath(tempfile.mkdtemp(prefix="varied-"))
    reader, writer = os.pipe()
    child = os.fork()
    if not child:
        try:
            _confine(scratch)
            _work(jobs, seconds, writer)
        finally:
            _exit(0)
    os.close(writer)
    chunks = [b" "]
    while chunks[-1]:
        patience = max(min(PATIENCE, end - monotonic()), 0)
        is_ready = select.select([reader], [], [], patience)[0]
        chunks.append(os.read(reader, 1 << 16) if is_ready else b"")
    for stop in (os.killpg, os.kill):
        with suppress(OSError):
            stop(child, signal.SIGKILL)
    os.waitpid(child, 0)
    os.close(reader)
    shutil.rmtree(scratch, ignore_errors=True)
    results = []
    with suppress(ValueError):
        for line in b"".join(chunks).split(b"\n"):
            results.append(json.loads(line))
    is_whole = len(results) == len(jobs) or (results and results[-1]["stopped"])
    return results if is_whole else [*results, None]
