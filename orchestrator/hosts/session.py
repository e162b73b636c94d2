"""`HookSession` is what the hook remembers of one conversation, between the agent's stops."""

import hashlib
import json
import time
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

_KEPT_SECONDS = 14 * 24 * 3600


@dataclass
class HookSession:
    start: str = ""
    """The commit that was checked out when it began."""
    seen: str = ""
    """The commit and the edits at the last look."""
    rounds: int = 0
    """How often in a row the agent has been sent back."""
    pending: list[str] = field(default_factory=list)
    """The facts that the last look found."""
    order: str = ""
    """What sends the agent back for them, if a veto or a hold is among them."""
    told: list[str] = field(default_factory=list)
    """Facts that the person has been given. The agent is not sent back for them again."""

    @staticmethod
    def path(git_folder: Path, name: str) -> Path:
        return git_folder / "mergewright" / hashlib.sha256(ascii(name).encode()).hexdigest()[:16]

    @classmethod
    def load(cls, path: Path) -> "HookSession | None":
        try:
            return cls(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            return None

    def save(self, path: Path) -> None:
        path.parent.mkdir(exist_ok=True)
        path.write_text(json.dumps(asdict(self)), "utf-8")
        for other in path.parent.iterdir():
            with suppress(OSError):
                if other.stat().st_mtime < time.time() - _KEPT_SECONDS:
                    other.unlink()
