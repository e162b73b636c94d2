"""`Rules` gives the mirror and its worktrees the user's attributes, ignores and line endings."""

import hashlib
import secrets
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from worktrees.git.user.config import LINE_ENDINGS, UserConfig, joined

_GLOBAL = "info/global-attributes"
# With `-diff`, a file would look binary, and the gate would not read its lines.
_ALWAYS_DIFFED = b"* !diff\n"


@dataclass(frozen=True)
class Rules:
    """Those that live outside the tree."""

    ignores: bytes = b""
    global_attributes: bytes = b""
    info_attributes: bytes = b""
    line_endings: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, config: UserConfig) -> "Rules":
        return cls(
            joined(config.ignore_files),
            joined(config.global_attribute_files),
            joined(config.info_attribute_files),
            config.among(*LINE_ENDINGS),
        )

    @property
    def attributes(self) -> bytes:
        return self.global_attributes + self.info_attributes

    @property
    def conversions(self) -> str:
        """Differs whenever a checkout of the same tree might."""
        if not (self.attributes or self.line_endings):
            return ""
        rules = self.global_attributes, self.info_attributes, self.line_endings
        return hashlib.sha256(ascii(rules).encode()).hexdigest()

    def install(self, mirror: Path) -> None:
        _keep(mirror / _GLOBAL, self.global_attributes)
        _keep(mirror / "info/attributes", self.attributes and self.info_attributes + _ALWAYS_DIFFED)

    def settings(self, mirror: Path) -> dict[str, str]:
        return {**self.line_endings, "core.attributesFile": str(mirror / _GLOBAL)}


def _keep(path: Path, content: bytes) -> None:
    """Other processes are reading it, so it changes in one step."""
    if not content:
        path.unlink(missing_ok=True)
    elif not path.exists() or path.read_bytes() != content:
        path.parent.mkdir(exist_ok=True)
        draft = path.with_suffix(f".{secrets.token_hex(4)}")
        draft.write_bytes(content)
        draft.replace(path)
