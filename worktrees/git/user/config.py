"""`UserConfig` holds what the user's own git would go by in one repository."""

import codecs
import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worktrees.errors import MachineError
from worktrees.git.command import Git, split

LINE_ENDINGS = ("core.autocrlf", "core.eol")
_MERGING = (
    *("merge.renames", "merge.renamelimit", "merge.directoryrenames", "merge.renormalize"),
    *("merge.default", "diff.renames", "diff.renamelimit"),
)
_OFF = ("", "false", "no", "off", "0")
_SYSTEM_ATTRIBUTES = Path("/etc/gitattributes")


@dataclass(frozen=True)
class UserConfig:
    """For a repository given by URL there is no `root`, and only the global set-up applies."""

    values: Mapping[str, str] = field(default_factory=dict, repr=False)
    root: Path | None = None
    git_folder: Path | None = None

    @classmethod
    async def read(cls, git: Git, root: Path | None = None) -> "UserConfig":
        """`git` is a personal one."""
        listed = await git.attempt("config", "--list", "--show-scope", "-z")
        if listed.code:
            raise MachineError(f"Git cannot read its settings: {listed.error}", "Correct them.")
        fields, values = split(listed.out), dict[str, str]()
        for scope, entry in zip(fields[::2], fields[1::2], strict=True):
            key, given, value = entry.partition("\n")
            if value and key.startswith("hook.") and key.endswith(".event"):  # These add up.
                value = f"{values.get(key, '')} {value}"
            if (scope, key, value) != ("command", "core.hookspath", os.devnull):  # That is ours.
                values[key] = value if given else "true"
        if root is None:
            return cls(values)
        if (root / ".git/objects").is_dir():
            return cls(values, root, root / ".git")
        return cls(values, root, (root / await git("rev-parse", "--git-common-dir")).resolve())

    def is_on(self, key: str) -> bool:
        return self.values.get(key, "").lower() not in _OFF

    def path(self, key: str) -> Path | None:
        if not (value := self.values.get(key)):
            return None
        path = Path(os.path.expanduser(value))  # noqa: PTH111 (an unknown user is no error)
        return path if path.is_absolute() else self.root and self.root / path

    def among(self, *keys: str) -> dict[str, str]:
        return {key: self.values[key] for key in keys if key in self.values}

    def drivers(self, section: str, *variables: str) -> dict[str, dict[str, str]]:
        """The settings of each `[section "name"]` that gives one of these commands."""
        found: dict[str, dict[str, str]] = {}
        for key, value in self.values.items():
            name, _, variable = key.removeprefix(f"{section}.").rpartition(".")
            if key.startswith(f"{section}.") and name:
                found.setdefault(name, {})[variable] = value
        return {name: each for name, each in found.items() if any(map(each.get, variables))}

    @property
    def filters(self) -> dict[str, dict[str, str]]:
        return self.drivers("filter", "clean", "smudge", "process")

    @property
    def merge_drivers(self) -> dict[str, dict[str, str]]:
        return self.drivers("merge", "driver")

    def hook_commands(self, event: str) -> tuple[str, ...]:
        """The commands that `[hook "name"]` sections give for an event such as "pre-commit"."""
        return tuple(
            hook["command"]
            for name, hook in self.drivers("hook", "command").items()
            if event in hook.get("event", "").split()
            and all(map(self.is_on, self.among(f"hook.{name}.enabled", f"hook.{event}.enabled")))
        )

    @property
    def merging(self) -> dict[str, str]:
        """The settings that steer a merge and run nothing."""
        return self.among(*_MERGING, *LINE_ENDINGS)

    @property
    def signs(self) -> bool:
        return self.is_on("commit.gpgsign")

    def identity(self, role: str) -> tuple[str | None, str | None]:
        """The name and address of the "author" or the "committer", in git's order of choice."""
        name, email = (
            os.environ.get(f"GIT_{role}_{part}".upper())
            or self.values.get(f"{role}.{part}")
            or self.values.get(f"user.{part}")
            for part in ("name", "email")
        )
        return name, email or os.environ.get("EMAIL")

    @property
    def ignore_files(self) -> list[Path]:
        """Those outside the tree, the weakest first."""
        return _present(self._global("core.excludesfile", "ignore"), self._info("exclude"))

    @property
    def global_attribute_files(self) -> list[Path]:
        """These yield to the tree's own `.gitattributes`."""
        return _present(_SYSTEM_ATTRIBUTES, self._global("core.attributesfile", "attributes"))

    @property
    def info_attribute_files(self) -> list[Path]:
        return _present(self._info("attributes"))

    def _global(self, key: str, name: str) -> Path | None:
        if key in self.values:
            return self.path(key)
        return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config", "git", name)

    def _info(self, name: str) -> Path | None:
        return self.git_folder and self.git_folder / "info" / name


def joined(files: list[Path]) -> bytes:
    """Several files of rules as one."""
    return b"".join(path.read_bytes().removeprefix(codecs.BOM_UTF8) + b"\n" for path in files)


def _present(*paths: Path | None) -> list[Path]:
    return [path for path in paths if path and os.access(path, os.R_OK) and path.is_file()]
