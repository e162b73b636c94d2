"""The API prints nothing. It tells an observer what the command line shows as it goes."""

from contextlib import AbstractAsyncContextManager, nullcontext

from orchestrator.records.run import Run
from orchestrator.runtime.runtime import Runtime


class Observer:
    """Ignores everything. A subclass overrides what it wants to hear. Text comes unredacted."""

    def warning(self, text: str) -> None:
        """Something in the set-up is not as the user may think."""

    def note(self, text: str) -> None:
        """The user may like to know this."""

    def progress(self, text: str) -> None:
        """A slow step begins."""

    def watching(self, runtime: Runtime) -> AbstractAsyncContextManager[None]:
        """This context is open for as long as runs are driven."""
        return nullcontext()

    def run_left(self, run: Run) -> None:
        """This process is done with the run, which has stopped or is left to a worker."""


SILENT = Observer()
