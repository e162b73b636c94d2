"""Runs a program against the local model, and measures it from outside."""

import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tests.repos import CALC, Repo
from tests.scenarios.harness import CHECK, PROGRAM
from tests.servers.messages import Call, MessagesServer


@dataclass(frozen=True)
class Measured:
    launched: float
    seconds: float
    megabytes: float
    """The program's own peak of resident memory, its children aside."""
    calls: list[Call]


@contextmanager
def project(files: dict[str, str] = CALC) -> Iterator[Path]:
    """A new repository, with room for a state folder beside it."""
    with tempfile.TemporaryDirectory() as folder:
        yield Repo(Path(folder, "repo"), files).path


def fix(*arguments: str) -> list[str]:
    return [PROGRAM, "fix", *arguments, "--check", CHECK, "--max-cost", "1000"]


def measure(
    command: list[str], repo: Path, respond: Callable = print, latency: float = 0, **env: str
) -> Measured:
    """The command must succeed, and send only requests that the real API would take."""
    server = MessagesServer(respond, latency, thinking=False)
    with server, tempfile.TemporaryFile("w+") as output:
        env |= {
            "MERGEWRIGHT_HOME": str(repo.with_name("home")),
            "ANTHROPIC_BASE_URL": server.url,
            "ANTHROPIC_API_KEY": "local",
        }
        streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        launched, peak = time.monotonic(), 0.0
        process = subprocess.Popen(command, cwd=repo, env=os.environ | env, **streams)
        while process.poll() is None:
            peak = max(peak, _peak(process.pid))
            time.sleep(0.01)
        seconds = time.monotonic() - launched
        if process.returncode or server.violations:
            output.seek(0)
            raise SystemExit(f"{command[:2]} failed: {server.violations}\n{output.read()[-3000:]}")
    return Measured(launched, seconds, peak, server.calls)


def _peak(pid: int) -> float:
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) / 1024 for line in lines if line.startswith("VmHWM"))


def row(what: str, figure: str, met: bool | None = None) -> bool:
    print(f"{what:46}{figure}{'  MISSED' if met is False else ''}", flush=True)
    return met is not False
