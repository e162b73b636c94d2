"""`Git` runs git on the host, where nothing that a repository holds may run as code."""

import asyncio
import os
import signal
import subprocess
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from worktrees.errors import GitError, MachineError
from worktrees.locks import uninterrupted

NEWER_GIT = (
    "Install git 2.38 or newer. If your system's own package is older: on Ubuntu, `sudo "
    "add-apt-repository ppa:git-core/ppa` and then upgrade git; on macOS, `brew install git`; "
    "anywhere, `conda install -c conda-forge git`."
)
_SETTINGS = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "gc.auto": "0",
    "maintenance.auto": "false",
    "protocol.version": "2",
    "protocol.ext.allow": "never",
    "submodule.recurse": "false",
}
_ISOLATED_SETTINGS = {"core.attributesFile": os.devnull, "core.excludesFile": os.devnull}
_ISOLATED = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_ATTR_NOSYSTEM": "1"}
_NO_PROMPTS = {
    "GIT_TERMINAL_PROMPT": "0",
    "GCM_INTERACTIVE": "never",
    "SSH_ASKPASS_REQUIRE": "never",
}
_UNTRANSLATED = {"LANGUAGE": "en"}  # Causes are told apart by git's English messages.
# Harmless, or how the user reaches remotes. Others could point git at the wrong repository.
_KEPT = (
    "GIT_ALLOW_PROTOCOL",
    "GIT_ASKPASS",
    "GIT_EDITOR",
    "GIT_PAGER",
    "GIT_EXEC_PATH",
    "GIT_HTTP_",
    "GIT_PROXY_",
    "GIT_SSH",
    "GIT_SSL_",
)
_CALL_NO_HOOK = (
    *("config", "diff-tree", "for-each-ref", "ls-files", "ls-remote", "rev-list", "rev-parse"),
    "show-ref",
)
# Slow fetches must not use up the loop's few default threads.
_THREADS = ThreadPoolExecutor(64, thread_name_prefix="git")


@dataclass(frozen=True)
class GitResult:
    code: int
    out: bytes
    error: str

    @property
    def text(self) -> str:
        return os.fsdecode(self.out).removesuffix("\n")


@dataclass(frozen=True)
class Git:
    """Git in one folder. Only a `personal` one reads the user's own configuration."""

    folder: Path
    env: Mapping[str, str] = field(default_factory=dict)
    settings: Mapping[str, str] = field(default_factory=dict, repr=False)
    personal: bool = False
    rescue: Callable[[GitResult], Awaitable[bool]] | None = field(default=None, repr=False)
    """Called with each git error. It may raise the real cause, or repair it and return True."""

    async def __call__(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> str:
        """The output, less its last newline."""
        return os.fsdecode(await self.raw(*args, stdin=stdin, env=env)).removesuffix("\n")

    async def raw(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> bytes:
        reply = await self.attempt(*args, stdin=stdin, env=env)
        if reply.code:
            raise GitError(f"git {args[0]} failed: {reply.error}")
        return reply.out

    async def attempt(
        self, *args: str, stdin: bytes | None = None, env: Mapping[str, str] | None = None
    ) -> GitResult:
        """For commands whose failure is an answer."""
        return await self._rescued(args, stdin, env or {})

    async def first(self, limit: int, *args: str) -> bytes:
        """At most `limit` bytes of the output, after which the command is ended."""
        reply = await self._rescued(args, None, {}, limit)
        if reply.code and len(reply.out) < limit:
            raise GitError(f"git {args[0]} failed: {reply.error}")
        return reply.out

    async def _rescued(
        self, args: Sequence[str], stdin: bytes | None, env: Mapping[str, str], limit: int = 0
    ) -> GitResult:
        git = await self._unhooked() if self.personal and args[0] not in _CALL_NO_HOOK else self
        reply = await git._run(args, stdin, env, limit)
        # Some commands report a damaged object and still succeed, as if it were absent.
        if reply.error and self.rescue and await self.rescue(reply):
            return await git._run(args, stdin, env, limit)
        return reply

    async def _unhooked(self) -> "Git":
        """Since git 2.54 the settings can hold hooks, and core.hooksPath does not stop those."""
        listed = ("config", "-z", "--name-only", "--get-regexp", r"^hook\..*\.event$")
        keys = split((await self._run(listed, None, {}, 0)).out)
        off = {f"{key.removesuffix('.event')}.enabled": "false" for key in keys}
        return replace(self, settings={**self.settings, **off})

    async def _run(
        self, args: Iterable[str], stdin: bytes | None, env: Mapping[str, str], limit: int
    ) -> GitResult:
        handle = self._start(args, env)
        process: subprocess.Popen[bytes] = handle.proc
        talk = asyncio.get_running_loop().run_in_executor(_THREADS, _talk, process, stdin, limit)
        try:
            out, error = await asyncio.shield(talk)
        except asyncio.CancelledError:
            _end(process)
            await uninterrupted(asyncio.wait([talk], timeout=2))
            raise
        message = error.decode(errors="replace").strip()
        if process.returncode and "No space left on device" in message:
            raise MachineError(f"The disk is full ({message}).", "Free some: `mergewright gc`.")
        return GitResult(process.returncode, out, message)

    def _start(self, args: Iterable[str], extra: Mapping[str, str]) -> Any:
        try:
            import git
        except ImportError:
            raise MachineError("git is not on PATH.", "Install git 2.38 or newer.") from None

        env = {**self._environment(), **extra}
        # GitPython can add variables but not remove them.
        unset = [
            f"-u{name}"
            for name in os.environ
            if name.startswith("GIT_")
            and name not in env
            and not name.startswith(_KEPT)
            and not (self.personal and name.startswith("GIT_CONFIG_"))
        ]
        # Started in a worktree, a relative entry of PATH or LD_LIBRARY_PATH would find its files.
        return git.Git("/").execute(
            [*(["env", *unset] if unset else []), "git", "-C", str(self.folder.absolute()), *args],
            istream=subprocess.PIPE,
            as_process=True,
            env=env,
            start_new_session=True,  # With no terminal, ssh cannot prompt.
        )

    def _environment(self) -> dict[str, str]:
        """Settings go here rather than in argv, which every user of the machine can read."""
        env = {**_NO_PROMPTS, **_UNTRANSLATED, **({} if self.personal else _ISOLATED), **self.env}
        settings = {**_SETTINGS, **({} if self.personal else _ISOLATED_SETTINGS), **self.settings}
        first = int(os.environ.get("GIT_CONFIG_COUNT") or 0) if self.personal else 0
        return env | settings_as_variables(settings, first)


def settings_as_variables(settings: Mapping[str, str], first: int = 0) -> dict[str, str]:
    """Git settings for one command, after the `first` that it inherits."""
    env = {"GIT_CONFIG_COUNT": str(first + len(settings))}
    for number, (key, value) in enumerate(settings.items(), first):
        env |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def _talk(process: subprocess.Popen[bytes], stdin: bytes | None, limit: int) -> tuple[bytes, bytes]:
    if not (limit and process.stdout):
        return process.communicate(stdin)
    start = process.stdout.read(limit)
    if len(start) == limit:
        _end(process)
    return start, process.communicate()[1]


def _end(process: subprocess.Popen[bytes]) -> None:
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGTERM)  # Git removes its lock files on this one.


def split(output: bytes) -> list[str]:
    """The fields of `-z` output."""
    return os.fsdecode(output).split("\0")[:-1]


def join(fields: Iterable[str]) -> bytes:
    """Input for `-z --stdin`."""
    return b"".join(os.fsencode(item) + b"\0" for item in fields)
