"""This observer prints what the API tells it: progress on stderr, and each run's summary."""

from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass

from orchestrator.api import Observer
from orchestrator.cli.output.live import live_view
from orchestrator.cli.output.summary import report
from orchestrator.cli.output.terminal import err, one_line, plain
from orchestrator.records.run import Run
from orchestrator.runtime.runtime import Runtime


@dataclass(frozen=True)
class TerminalObserver(Observer):
    as_json: bool

    def warning(self, text: str) -> None:
        err.print(plain(f"warning: {text}"))

    def note(self, text: str) -> None:
        err.print(plain(f"note: {text}"))

    def progress(self, text: str) -> None:
        err.print(one_line(text))

    def watching(self, runtime: Runtime) -> AbstractAsyncContextManager[None]:
        return live_view(runtime)

    def run_left(self, run: Run) -> None:
        report(run, as_json=self.as_json)
