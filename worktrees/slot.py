"""A slot names the folders of one pooled worktree."""

from dataclasses import dataclass
from itertools import count
from pathlib import Path

from filelock import FileLock

from worktrees.locks import try_lock


@dataclass(frozen=True)
class Slot:
    root: Path

    @classmethod
    def claim(cls, folder: Path) -> tuple["Slot", FileLock]:
        """The first slot that no live process holds."""
        slots = (cls(folder / str(number)) for number in count())
        return next((slot, lock) for slot in slots if (lock := try_lock(slot.lock)))

    @property
    def number(self) -> int:
        return int(self.root.name)

    @property
    def lock(self) -> Path:
        return self.root.with_suffix(".lock")

    @property
    def tree(self) -> Path:
        return self.root / "tree"

    @property
    def admin(self) -> Path:
        """The host's git folder for the tree. No command sees it."""
        return self.root / "admin"

    @property
    def lease(self) -> Path:
        """What commands may write beside the tree. It lasts for one lease."""
        return self.root / "lease"

    @property
    def gitfile(self) -> Path:
        """What commands see, read-only, as the tree's `.git`."""
        return self.root / "gitfile"
