"""The sandbox runs commands in bubblewrap, under the operator's wrapper, or unconfined."""

import os
import shlex
import shutil
import sys
from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from worktrees.dependencies import Dependencies
from worktrees.errors import MachineError
from worktrees.files import as_typed
from worktrees.git.mirror import Mirror
from worktrees.sandbox import environment, etc
from worktrees.sandbox.bubblewrap import Bubblewrap, Mount
from worktrees.sandbox.limits import CommandLimits, MemoryFolders
from worktrees.sandbox.mounts import can_mount, covers, waypoints
from worktrees.sandbox.options import SandboxOptions
from worktrees.sandbox.ports import forwarded
from worktrees.sandbox.process import Completed, run_process
from worktrees.sandbox.toolchain import SYSTEM, Toolchain, outermost
from worktrees.slot import Slot

_RUN = Path("/run/mergewright")
_URL_CHECKOUT = Path("/workspace")
_PYTHON = Path(sys.executable).resolve()
_NETWORK_FILES = ("/etc/resolv.conf", "/etc/gai.conf")
_REGISTRY_FILES = ("/etc/pip.conf", "/etc/npmrc", "/etc/uv")


@dataclass(frozen=True)
class Launch:
    """One command."""

    command: str
    timeout: float
    env: Mapping[str, str]
    stdin: bytes
    limit: int
    ports: Sequence[int]
    readable: Sequence[Path]


@dataclass(frozen=True)
class Grant:
    """What one lease's commands get. Only `setup` is `online`, with /etc/pip.conf if `trusted`."""

    dependencies: Dependencies
    base: str
    online: bool = False
    trusted: bool = False


class Sandbox:
    def __init__(self, mirror: Mirror, options: SandboxOptions, bwrap: Bubblewrap | None) -> None:
        self.options = options
        self.bwrap = bwrap
        self._mirror = mirror
        self._home = Path.home() if len(Path.home().parts) > 1 else Path("/home/mergewright")
        self._tools: list[Path] = []
        self._waypoints: dict[Path, Path] = {}
        self._has_pnpm = False
        self._limits = CommandLimits.of(options)
        self._etc = Path()
        self._covered: list[Path] = []

    @classmethod
    async def open(
        cls, mirror: Mirror, options: SandboxOptions, *, covered: Sequence[Path] = ()
    ) -> "Sandbox":
        if not options.enabled:
            return cls(mirror, options.model_copy(update={"wrapper": ()}), None)
        if not options.wrapper:
            sandbox = cls(mirror, options, await Bubblewrap.probe(mirror.path / "refs"))
            sandbox._covered = [as_typed(path) for path in covered]
            return sandbox
        if not shutil.which(options.wrapper[0]):
            raise MachineError(
                f"The sandbox wrapper {options.wrapper[0]} is not installed.",
                "Install it, correct sandbox.wrapper, or pass --no-sandbox.",
            )
        return cls(mirror, options, None)

    def find_tools(self, commands: Sequence[str], deps: Dependencies, ignored: list[Path]) -> None:
        """Decide what is mounted beside the system folders. Blocks."""
        checkout, state = self._mirror.checkout, self._mirror.home
        self._etc = etc.prepare(state / "etc", self._home)
        tools = Toolchain([self._home, self._home / ".local", state, *filter(None, [checkout])])
        for folder in environment.search_path():
            tools.add_programs(folder)
        tools.add_named_in(commands, checkout or _URL_CHECKOUT)
        for name in deps.environments:
            # What `setup` wrote is untrusted, and must not choose what is mounted.
            if not deps.folders[name].is_relative_to(state):
                tools.add_programs(deps.folders[name] / "bin")  # .venv may be a link.
        tools.add(environment.rustup_home())
        self._waypoints = tools.waypoints
        self._has_pnpm = bool(shutil.which("pnpm")) or any("pnpm" in each for each in commands)
        self._tools = [
            path
            for path in tools.paths
            if not path.is_relative_to(state)
            and not (checkout and _is_users_own(path, checkout, deps, ignored))
        ]

    @cached_property
    def _relay_tools(self) -> list[Path]:
        python = Toolchain([self._home])
        python.add_named_in([shlex.quote(str(_PYTHON))])
        return python.paths

    def tree_inside(self, slot: Slot) -> Path:
        return (self._mirror.checkout or _URL_CHECKOUT) if self.bwrap else slot.tree

    def lease_inside(self, slot: Slot) -> Path:
        return _RUN / "lease" if self.bwrap else slot.lease

    @property
    def objects_inside(self) -> Path:
        return _RUN / "objects" if self.bwrap else self._mirror.path / "objects"

    def tools_in_tree(self) -> list[str]:
        """Ignored folders of the checkout that are on PATH."""
        root = self._mirror.checkout
        return [str(p.relative_to(root)) for p in self._tools if root and p.is_relative_to(root)]

    async def run(self, slot: Slot, grant: Grant, launch: Launch) -> Completed:
        env = self._variables(slot, grant) | dict(launch.env)
        limits = self._limits
        async with AsyncExitStack() as stack:
            if self.bwrap:
                argv = ["bash", "-c", launch.command]
                ports = [] if grant.online else sorted({*self.options.ports, *launch.ports})
                mounts = self._mounts(slot, grant, launch, relayed=bool(ports))
                if ports:
                    folder = await stack.enter_async_context(forwarded(ports))
                    mounts += _relay_mounts(folder)
                    relay = _python(_RUN / "relay.py")
                    argv = [*relay, str(_RUN / "ports"), ",".join(map(str, ports)), *argv]
                argv = self.bwrap.argv(mounts, self.tree_inside(slot), argv, network=grant.online)
                held = MemoryFolders(self.bwrap.in_memory(mounts), self.lease_inside(slot))
                limits = replace(limits, folders=held)
            else:
                argv = self._unmounted(slot, grant, launch.command, env)
            done = await run_process(
                argv,
                cwd=slot.tree,
                env=env | limits.variables,
                timeout=launch.timeout,
                stdin=launch.stdin,
                limit=launch.limit,
                watch=limits.watch,
            )
        return limits.named_in(done)

    def _variables(self, slot: Slot, grant: Grant) -> dict[str, str]:
        env = environment.command_variables(self.options)
        # A wrapper runs unconfined, so it must find no program that a command could have written.
        programs = [] if self.options.wrapper else self._project_programs(slot, grant)
        programs += environment.search_path()
        env |= {
            "PATH": os.pathsep.join(map(str, programs)),
            "HOME": str(self._home),
            "USER": "mergewright" if self.bwrap else os.environ.get("USER", "mergewright"),
            "MERGEWRIGHT_SLOT": str(slot.number),
            "MERGEWRIGHT_BASE": grant.base,
        }
        if self.bwrap:
            cache = self.lease_inside(slot) / "cache"
            env = {k: v for k, v in env.items() if k not in environment.STORE_VARIABLES}
            env |= {"GOCACHE": str(cache / "go"), "CARGO_TARGET_DIR": str(cache / "cargo")}
        if grant.online:
            env.pop("VIRTUAL_ENV", None)
            return env | environment.setup_variables(self.options, trusted=grant.trusted)
        if names := _root_environments(grant):
            env["VIRTUAL_ENV"] = str(self.tree_inside(slot) / names[0])
        return (environment.OFFLINE if self.bwrap else {"UV_NO_SYNC": "1"}) | env

    def _project_programs(self, slot: Slot, grant: Grant) -> list[Path]:
        tree = self.tree_inside(slot)
        names = [".venv"] if grant.online else _root_environments(grant)[:1]
        return [*(tree / name / "bin" for name in names), tree / "node_modules/.bin"]

    def _unmounted(self, slot: Slot, grant: Grant, command: str, env: dict[str, str]) -> list[str]:
        words = []
        places = {
            "{worktree}": str(slot.tree),
            "{scratch}": str(slot.lease),
            "{objects}": str(self.objects_inside),
            "{network}": "bridge" if grant.online else "none",
        }
        for word in self.options.wrapper:
            for name, value in places.items():
                word = word.replace(name, value)
            names = sorted(env.keys() - {"PATH", "HOME"}) if "{variable}" in word else [""]
            words += [word.replace("{variable}", name) for name in names]
        if words:
            programs = os.pathsep.join(map(str, self._project_programs(slot, grant)))
            command = f'PATH={shlex.quote(programs)}:"$PATH"; {command}'
        return [*_python(Path(__file__).with_name("reaper.py")), *words, "bash", "-c", command]

    def _mounts(self, slot: Slot, grant: Grant, launch: Launch, *, relayed: bool) -> list[Mount]:
        tree, home, state = self.tree_inside(slot), self._home, self._mirror.home
        shown = [*self.options.readable, *self.options.sockets, *launch.readable]
        if grant.online:
            shown += _setup_files(grant)
        shown = [as_typed(path) for path in shown]
        shown += [path.resolve() for path in shown]
        shown = outermost([*shown, *self._tools, *(self._relay_tools if relayed else ())])
        mounts = [
            Mount(slot.lease / "home", home, "write")
            if grant.online
            else Mount(home, home, "hide"),
            *(Mount(path, path) for path in shown),
            Mount(slot.tree, tree, "write"),
            Mount(slot.lease, self.lease_inside(slot), "write"),
            Mount(self._mirror.path / "objects", self.objects_inside),
            *etc.mounts(self._etc, Path("/etc"), shown),
        ]
        mounts += covers(self._covered, [*SYSTEM, *shown])
        mounts += waypoints(self._waypoints, [*SYSTEM, *shown, tree])
        if self._has_pnpm:
            settings = self._etc / ("pnpm-online" if grant.online else "pnpm-offline")
            mounts.append(Mount(settings, home / ".config/pnpm/rc"))
        if any(state.is_relative_to(path) for path in (*SYSTEM, *shown)):
            mounts.append(Mount(state, state, "hide"))
        if grant.online:  # pyenv's pip fails unless it can rewrite the shims.
            shims = [path for path in environment.search_path() if path.name == "shims"]
            mounts += [Mount(p, p, "discard") for p in shims if p.parent in shown and p.is_dir()]
        deps = grant.dependencies
        mounts += [Mount(source, home / name, "discard") for name, source in deps.stores.items()]
        mounts += [Mount(source, tree / name, "discard") for name, source in deps.folders.items()]
        kept = [mount for mount in mounts if can_mount(mount, tree, slot.tree)]
        return [*kept, Mount(slot.gitfile, tree / ".git")]


def _is_users_own(path: Path, checkout: Path, deps: Dependencies, ignored: list[Path]) -> bool:
    """Whether a path of the checkout is anything but an ignored tool that is not yet mounted."""
    if not path.is_relative_to(checkout):
        return False
    mounted = any(path.is_relative_to(checkout / name) for name in deps.folders)
    return mounted or not any(path.is_relative_to(folder) for folder in ignored)


def _root_environments(grant: Grant) -> list[str]:
    return [name for name in grant.dependencies.environments if "/" not in name]


def _setup_files(grant: Grant) -> list[Path]:
    certificates = (os.environ.get(name, "") for name in environment.CERTIFICATES)
    names = [*_NETWORK_FILES, *certificates, *(_REGISTRY_FILES if grant.trusted else ())]
    return [Path(n) for n in names if n.startswith("/") and not n.startswith("/etc/ssl/certs")]


def _relay_mounts(sockets: Path) -> list[Mount]:
    return [
        Mount(sockets, _RUN / "ports"),
        Mount(Path(__file__).with_name("relay.py"), _RUN / "relay.py"),
    ]


def _python(script: Path) -> list[str]:
    return [str(_PYTHON), "-I", "-S", str(script)]
