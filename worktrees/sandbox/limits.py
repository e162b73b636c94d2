"""`CommandLimits` keeps a runaway command from taking the machine.

Memory and processes are measured, since the kernel's own limits will not do: those on memory
count address space that JVMs, Go and browsers only reserve, and the one on processes spares root.
"""

import asyncio
import os
import re
import signal
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from worktrees.sandbox.options import SandboxOptions
from worktrees.sandbox.process import Completed

ULIMITS = "MERGEWRIGHT_ULIMITS"
"""Holds the largest file in KiB and the most threads, for whatever starts the command."""
_MB = 1 << 20
_POLL_SECONDS = 0.5
_SPARE_THREADS = 16_384
_OUR_PROCESSES = 4  # bubblewrap and the shells that start the command
# Most languages turn the signal into an error of their own, and only its words show.
_FILE_REFUSED = re.compile(
    r"\[Errno 27\] File too large|EFBIG: |File size limit exceeded|: [Ff]ile too large\b"
)


@dataclass(frozen=True)
class MemoryFolders:
    """Folders of a sandbox whose files take memory that no process accounts for."""

    paths: Sequence[Path]
    mark: Path
    """Only a process in the finished sandbox sees it. The others see the host's folders."""

    def used(self, pids: Iterable[int]) -> int:
        for root in (f"/proc/{pid}/root" for pid in pids):
            with suppress(OSError):
                if Path(f"{root}{self.mark}").is_dir():
                    return sum(_used(f"{root}{path}") for path in self.paths)
        return 0


def _used(folder: str) -> int:
    with suppress(OSError):
        found = os.statvfs(folder)
        return (found.f_blocks - found.f_bfree) * found.f_frsize
    return 0


@dataclass(frozen=True)
class CommandLimits:
    memory_mb: int
    processes: int
    file_mb: int
    folders: MemoryFolders | None = None

    @classmethod
    def of(cls, options: SandboxOptions) -> "CommandLimits":
        machine = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") // _MB
        return cls(options.memory_mb or machine * 3 // 4, options.processes, options.file_mb)

    @property
    def variables(self) -> dict[str, str]:
        return {ULIMITS: f"{self.file_mb * 1024} {self.processes + _SPARE_THREADS}"}

    async def watch(self, pid: int) -> str:
        """Return once the process and its descendants are over a limit, and say which."""
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if exceeded := await asyncio.to_thread(self._measure, pid):
                return exceeded

    def named_in(self, done: Completed) -> Completed:
        """The result, with the limit that it hit at the end of its output."""
        largest = f"A file may be at most {self.file_mb} MB (sandbox.file_mb)."
        if done.exit_code == 128 + signal.SIGXFSZ:
            done = replace(done, exceeded=done.exceeded or f"The command was stopped. {largest}")
        if done.exceeded and not done.exit_code:  # It may have caught the signal to stop.
            done = replace(done, exit_code=128 + signal.SIGTERM)
        refused = "too large" in done.output or "size limit" in done.output
        note = done.exceeded or (largest if refused and _FILE_REFUSED.search(done.output) else "")
        return replace(done, output=f"{done.output}\n[{note}]\n") if note else done

    def _measure(self, pid: int) -> str:
        import psutil  # Most commands end before they are first measured.

        try:
            family = psutil.Process(pid).children(recursive=True)
        except psutil.Error:
            return ""
        if len(family) > self.processes + _OUR_PROCESSES:
            return _stopped(f"ran more than {self.processes} processes", "processes")
        in_files = self.folders.used(each.pid for each in family) if self.folders else 0
        # The first sum is quick but counts shared pages many times, so the second decides.
        for exact in (False, True):
            used = in_files
            for process in family:
                with suppress(psutil.Error):
                    memory = process.memory_full_info() if exact else process.memory_info()
                    used += getattr(memory, "pss", memory.rss)
            if used <= self.memory_mb * _MB:
                return ""
        return _stopped(f"used more than {self.memory_mb} MB of memory", "memory_mb")


def _stopped(what: str, setting: str) -> str:
    return f"The command was stopped: it {what} (sandbox.{setting})."
