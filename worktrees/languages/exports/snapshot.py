"""`Snapshot` looks names up in one version of a project, through imports and base classes."""

from collections.abc import Awaitable, Callable, Collection, Sequence
from typing import NamedTuple

from worktrees.languages.exports.interface import module_paths, read_interface
from worktrees.languages.exports.offers import Interface, NameOrigin, Offer
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.parsing import parse

MAX_HOPS = 8
MAX_FILES = 300
"""Unchanged files that one snapshot reads."""


class Located(NamedTuple):
    path: str
    name: str
    offer: Offer


class Snapshot:
    def __init__(
        self,
        paths: Callable[[], Awaitable[Collection[str]]],
        read: Callable[[str], Awaitable[str]],
    ) -> None:
        self._list, self._read = paths, read
        self._paths: set[str] | None = None
        self._texts: dict[str, str] = {}
        self._interfaces: dict[str, Interface | None] = {}

    def add(self, file: ParsedFile) -> Interface:
        """Take a file that is parsed already."""
        self._interfaces[file.path] = interface = read_interface(file)
        return interface

    async def first(self, paths: Sequence[str]) -> str | None:
        if self._paths is None:
            self._paths = set(await self._list())
        return next((path for path in paths if path in self._paths), None)

    async def text(self, path: str) -> str:
        if path not in self._texts and len(self._texts) < MAX_FILES and await self.first([path]):
            self._texts[path] = await self._read(path)
        return self._texts.get(path, "")

    async def interface(self, path: str) -> Interface | None:
        if path not in self._interfaces:
            written = await self.text(path)
            file = parse(path, written) if written else None
            self._interfaces[path] = read_interface(file) if file else None
        return self._interfaces[path]

    async def look_up(self, path: str, name: str) -> Located | None:
        """The definition. Where the trail leaves the project, it is an offer that says nothing."""
        return await self._follow(path, name, set(), MAX_HOPS)

    async def _follow(
        self, path: str, name: str, seen: set[tuple[str, str]], hops: int
    ) -> Located | None:
        interface = await self.interface(path)
        if interface is None or (path, name) in seen or not hops:
            return None
        seen.add((path, name))
        own, unknown = interface.offers.get(name), Located(path, name, Offer(0))
        if own and not own.origin:
            return Located(path, name, own)
        for origin, is_sure in _leads(interface, name, path):
            target = await self.first(module_paths(path, origin.module)) if origin.module else path
            if target is None and is_sure:
                return unknown
            if target and (found := await self._follow(target, origin.name, seen, hops - 1)):
                return found
        return unknown if own or interface.is_open else None


def _leads(interface: Interface, name: str, path: str) -> list[tuple[NameOrigin, bool]]:
    """Where else the name may be, and whether it counts as there if that module is not ours."""
    top, dot, rest = name.partition(".")
    owner, _, member = name.rpartition(".")
    if (offer := interface.offers.get(name)) and offer.origin:
        return [(offer.origin, True)]
    if (offer := interface.offers.get(top)) and (origin := offer.origin):
        is_constructor = member in ("__init__", "constructor")
        return [
            (NameOrigin(origin.module, origin.name + dot + rest), offer.is_public or is_constructor)
        ]
    if offer := interface.offers.get(owner):
        is_java = path.endswith(".java")
        return [(NameOrigin(base * is_java, f"{base}.{member}"), False) for base in offer.bases]
    return [(NameOrigin(module, name), True) for module in interface.wildcards]
