"""Commands see as /etc a copy of only those parts that programs need.

The real one holds secrets, and mounting each part would slow every command.
"""

import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from worktrees.files import remove
from worktrees.sandbox.bubblewrap import Mount, identity

_PARTS = (
    *("alternatives", "ld.so.cache", "hosts", "nsswitch.conf", "localtime", "os-release"),
    *("mime.types", "protocols", "services", "fonts", "ssl/certs", "ssl/openssl.cnf"),
    *("ssl/cert.pem", "pki/ca-trust", "pki/tls/certs", "ca-certificates/extracted"),
    *("java*", "maven/m2.conf", "maven/logging", "php", "R", "chromium.d", "crypto-policies"),
)
_PNPM_STORE = "store-dir=~/.local/share/pnpm/store\n"


def prepare(parent: Path, home: Path) -> Path:
    """A copy under `parent`, made anew when the host's files change."""
    uid, gid = identity()
    written = {
        "passwd": f"mergewright:x:{uid}:{gid}::{home}:/bin/bash\n"
        "nobody:x:65534:65534::/:/bin/false\n",
        "group": f"mergewright:x:{gid}:\nnogroup:x:65534:\n",
        # pnpm would fetch the version that a project pins, and keep its store in the worktree.
        "pnpm-offline": f"{_PNPM_STORE}manage-package-manager-versions=false\n",
        "pnpm-online": _PNPM_STORE,
    }
    parts = sorted(path for glob in _PARTS for path in Path("/etc").glob(glob) if path.exists())
    state = repr([written, [(path, path.stat().st_mtime) for path in parts]])
    folder = parent / hashlib.sha256(state.encode()).hexdigest()[:20]
    if folder.exists():
        return folder
    parent.mkdir(exist_ok=True)
    draft = Path(tempfile.mkdtemp(dir=parent))
    for name, text in written.items():
        (draft / name).write_text(text)
    for path in parts:
        target = draft / path.relative_to("/etc")
        target.parent.mkdir(parents=True, exist_ok=True)
        _copy_public(os.path.realpath(path), str(target))
    with suppress(OSError):  # Another process may have been first.
        draft.rename(folder)
    remove(draft)
    return folder


def mounts(source: Path, target: Path, shown: list[Path]) -> Iterator[Mount]:
    """One mount, split only where it must leave room for a `shown` path."""
    if target in shown:
        return
    if source.is_dir() and any(target in path.parents for path in shown):
        for part in source.iterdir():
            yield from mounts(part, target / part.name, shown)
    else:
        yield Mount(source, target)


def _copy_public(source: str, target: str) -> None:
    mode = os.lstat(source).st_mode
    if not mode & stat.S_IROTH:
        return
    if stat.S_ISDIR(mode):
        Path(target).mkdir()
        for name in os.listdir(source):  # noqa: PTH208
            if not name.endswith(".gz"):  # Most alternatives are manual pages.
                _copy_public(f"{source}/{name}", f"{target}/{name}")
    elif stat.S_ISLNK(mode):
        os.symlink(os.readlink(source), target)  # noqa: PTH115, PTH211
    else:
        shutil.copyfile(source, target)
