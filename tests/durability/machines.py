"""Commands as real processes, which can be killed, each on a machine that is only a home folder."""

import asyncio
import multiprocessing
import os
import signal
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from orchestrator.cli.main import main
from orchestrator.config.settings import Settings
from orchestrator.store.store import Store
from tests.repos import QUICK_CHECK
from tests.scenarios.harness import ISSUE, Result, until

_FORKS = multiprocessing.get_context("forkserver")
_FORKS.set_forkserver_preload(["tests.durability.preload", __name__])


def _become(program, arguments, environment, folder, output):
    for stream, name in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"{output}/{name}", os.O_WRONLY | os.O_APPEND), stream)
    sys.stdout = open(1, "w", buffering=1, closefd=False)  # noqa: SIM115
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    program(arguments)


class Process:
    def __init__(self, program, arguments, environment, folder):
        self._output = tempfile.TemporaryDirectory()
        for name in ("out", "err"):
            Path(self._output.name, name).touch()
        self._process = _FORKS.Process(
            target=_become, args=(program, arguments, environment, folder, self._output.name)
        )
        self._process.start()
        self.pid = self._process.pid

    @property
    def out(self):
        return Path(self._output.name, "out").read_text()

    @property
    def err(self):
        return Path(self._output.name, "err").read_text()

    @property
    def alive(self):
        return self._process.is_alive()

    def send(self, number):
        if self.alive:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def ended(self, seconds=240):
        self._process.join(seconds)
        assert not self.alive, f"It never ended:\n{self.err}"
        assert "Traceback" not in self.err, self.err
        return Result(self._process.exitcode, self.out, self.err)

    def kill(self):
        self.send(signal.SIGKILL)
        self._process.join()


class Machine:
    """Keyword arguments are settings. Leaving kills whatever was started here."""

    def __init__(self, home, repo, model_url, **settings):
        self.home, self.repo = home, repo
        self.settings = {"home": home, "hunk_budget": 0, "lessons": False, **settings}
        self.variables = {"ANTHROPIC_BASE_URL": model_url, "ANTHROPIC_API_KEY": "sk-ant-test-0123"}
        self._started = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for process in self._started:
            process.kill()

    def __call__(self, *arguments):
        return self.start(*arguments).ended()

    @property
    def environment(self):
        ours = ("MERGEWRIGHT_", "ANTHROPIC_", "GITHUB_")
        environment = {k: v for k, v in os.environ.items() if not k.startswith(ours)}
        environment |= {f"MERGEWRIGHT_{k.upper()}": str(v) for k, v in self.settings.items()}
        return environment | self.variables

    def start(self, *arguments, program=main):
        words = [str(each) for each in arguments]
        self._started.append(Process(program, words, self.environment, self.repo.path))
        return self._started[-1]

    def fix(self, *arguments):
        """Start on the usual issue and any others."""
        return self.start(
            "fix", ISSUE, *arguments, "--check", QUICK_CHECK, "--no-sandbox", "--json"
        )

    def worker(self, *arguments):
        process = self.start("worker", *arguments)
        until(lambda: "is ready" in process.err or not process.alive)
        assert process.alive, process.err
        process.owner = process.err.split()[1]
        return process

    def read(self, question):
        """The answer to `question`, an async function of the store."""
        settings = Settings(home=self.home, database_url=self.settings.get("database_url"))
        with Store(settings) as store:
            return asyncio.run(question(store))

    def runs(self):
        """Oldest first."""
        return self.read(lambda store: store.runs.latest(1000))[::-1]

    def owners(self):
        """Who holds each active run."""
        return self.read(lambda store: store.runs.active())


def processes_in(folder):
    """The command lines of the processes that work in this folder, or name it."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            line = (process / "cmdline").read_text(errors="replace").replace("\0", " ")
            if f"{folder}/" in line or (process / "cwd").readlink().is_relative_to(folder):
                found.append(line)
    return found
