"""A probe is code of ours that runs inside the processes of one check, and sends text back."""

import asyncio
import secrets
import shlex
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from worktrees.checks.runner import MAX_REPORT_BYTES
from worktrees.pool.worktree import Worktree
from worktrees.project import Project

_PRELUDE = r"""
[[ ! -f $MERGEWRIGHT_PROBE/start.cjs ]] ||
    export NODE_OPTIONS="--require \"$MERGEWRIGHT_PROBE/start.cjs\" ${NODE_OPTIONS-}"
[[ ! -f $MERGEWRIGHT_PROBE/start.sh ]] || source "$MERGEWRIGHT_PROBE/start.sh"
"""


class Probe:
    """Its files lie in `$MERGEWRIGHT_PROBE`, outside the worktree.

    Each Python runs `start.py`, each Node.js `start.cjs`, and the check's shell `start.sh`.
    """

    problem = ""
    """Why its output could not be read."""

    def files(self) -> Mapping[str, bytes]:
        raise NotImplementedError

    def read(self, worktree: Worktree, texts: Sequence[str]) -> None:
        """`texts` are the files left in `$MERGEWRIGHT_PROBE/out`. Untrusted code wrote them."""
        raise NotImplementedError

    @asynccontextmanager
    async def attached(self, worktree: Worktree, project: Project) -> AsyncIterator[Project]:
        """The project whose check loads this probe. The output is read as the block ends."""
        name = f"probe-{secrets.token_hex(4)}"
        folder = shlex.quote(str(worktree.lease_inside / name))
        try:
            await asyncio.to_thread(self._lay_out, worktree, name)
            # A service runs in the shell of the check, so what it exports reaches every runner.
            services = (*project.services, f"export MERGEWRIGHT_PROBE={folder}{_PRELUDE}")
            yield project.model_copy(update={"services": services})
            await asyncio.to_thread(self._collect, worktree, name)
        finally:
            with suppress(OSError):
                await asyncio.to_thread(worktree.lease.discard, name)

    def _lay_out(self, worktree: Worktree, name: str) -> None:
        worktree.lease.make_folder(f"{name}/out")
        for path, content in self.files().items():
            worktree.lease.write(f"{name}/{path}", content, 0o755)

    def _collect(self, worktree: Worktree, name: str) -> None:
        texts, left = [], MAX_REPORT_BYTES
        try:
            for entry in worktree.lease.entries(f"{name}/out"):
                content = worktree.lease.read(f"{name}/out/{entry}", left)
                left -= len(content)
                texts.append(content.decode(errors="replace"))
            self.read(worktree, texts)
        except (OSError, ValueError) as error:
            self.problem = f"its records could not be read ({type(error).__name__})"


def hook(name: str, package: str = __file__) -> bytes:
    """A file from the `hooks` folder beside a module."""
    return (Path(package).with_name("hooks") / name).read_bytes()
