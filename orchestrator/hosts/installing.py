"""This module adds our hook to an agent's settings or to git, and takes it out again."""

import json
import re
import shlex
import shutil
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from worktrees.errors import InputError
from worktrees.git.working_tree import WorkingTree

SETTINGS = {"claude-code": ".claude/settings.local.json", "codex": ".codex/hooks.json"}
HOSTS = (*SETTINGS, "git")
_SECONDS = {"SessionStart": 30, "Stop": 3600}
_OURS = re.compile(r"mergewright'? hook run\b")
_MARK = "# Added by `mergewright hook install`."
_EARLIER = "pre-push.before-mergewright"
_PRE_PUSH = """\
#!/bin/sh
{mark}
refs=$(cat)
earlier="$(dirname "$0")/{earlier}"
if [ -x "$earlier" ]; then
    printf %s "${{refs:+$refs
}}" | "$earlier" "$@" || exit
fi
printf '%s\\n' "$refs" | {command}
# Only a finding stops the push. A missing or broken program does not.
[ $? -ne 3 ]
"""


async def install(work: WorkingTree, host: str, flags: Sequence[str] = ()) -> Path:
    """Gives the file that now holds the hook. `flags` are those of `hook run`."""
    program = Path(sys.executable).with_name("mergewright")
    found = str(program) if program.exists() else shutil.which("mergewright") or "mergewright"
    if host == "git":
        return _install_in_git(work, shlex.join([found, "hook", "run", "git", *flags]))
    name = SETTINGS[host]
    settings = _read(work.root / name)
    _remove_ours(settings)
    shared = bool(await work.git("ls-files", "--", name))  # Then it names no path of this machine.
    command = shlex.join(["mergewright" if shared else found, "hook", "run", *flags])
    if shared:  # A teammate's older version refuses it with status 2, which sends an agent back.
        command += " || exit 1"
    for event, seconds in _SECONDS.items():
        hook = {"type": "command", "command": command, "timeout": seconds}
        settings.setdefault("hooks", {}).setdefault(event, []).append({"hooks": [hook]})
    _write(work.root / name, settings)
    if not shared and (await work.git.attempt("check-ignore", "--quiet", name)).code:
        _set_excluded(work, name, True)
    return work.root / name


def uninstall(work: WorkingTree, host: str) -> Path | None:
    """Gives the file that held the hook, if one did."""
    if host == "git":
        path = work.common_folder / "hooks/pre-push"
        if not _is_our_script(path):
            return None
        path.unlink()
        with suppress(FileNotFoundError):
            path.with_name(_EARLIER).rename(path)
        return path
    path = work.root / SETTINGS[host]
    settings = _read(path)
    if not _remove_ours(settings):
        return None
    if settings or path.is_symlink():
        _write(path, settings)
    else:
        path.unlink()
        with suppress(OSError):
            path.parent.rmdir()
    _set_excluded(work, SETTINGS[host], False)
    return path


def _install_in_git(work: WorkingTree, command: str) -> Path:
    if folder := work.config.values.get("core.hookspath"):
        raise InputError(
            f"core.hooksPath is {folder}, so another tool or repository shares these hooks.",
            f"Add this line to the pre-push hook there: {command}",
        )
    path = work.common_folder / "hooks/pre-push"
    path.parent.mkdir(exist_ok=True)
    if (path.exists() or path.is_symlink()) and not _is_our_script(path):
        if (earlier := path.with_name(_EARLIER)).exists():
            raise InputError(f"Both {path} and {earlier} exist.", "Remove the one that is unused.")
        path.rename(earlier)
    path.write_text(_PRE_PUSH.format(mark=_MARK, earlier=_EARLIER, command=command), "utf-8")
    path.chmod(0o755)
    return path


def _is_our_script(path: Path) -> bool:
    return path.is_file() and _MARK.encode() in path.read_bytes()


def _read(path: Path) -> dict[str, Any]:
    remedy = "Nothing was changed. Mend the file, and try again."
    try:
        settings = json.loads(path.read_bytes().strip() or b"{}")
    except FileNotFoundError:
        return {}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.", remedy) from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}.", remedy) from None
    hooks = settings.get("hooks", {}) if isinstance(settings, dict) else None
    if not (isinstance(hooks, dict) and all(_are_groups(hooks.get(e, [])) for e in _SECONDS)):
        raise InputError(f"{path} is not an object whose `hooks` has a list for an event.", remedy)
    return dict(settings)


def _are_groups(groups: object) -> bool:
    return isinstance(groups, list) and all(
        isinstance(group, dict) and isinstance(group.get("hooks", []), list) for group in groups
    )


def _remove_ours(settings: dict[str, Any]) -> bool:
    """Whatever that leaves empty goes too."""
    hooks, removed = settings.get("hooks", {}), False
    for event in _SECONDS:
        for group in list(hooks.get(event, [])):
            if any(map(_is_ours, group.get("hooks", []))):
                removed = True
                group["hooks"] = [hook for hook in group["hooks"] if not _is_ours(hook)]
                if not group["hooks"]:
                    hooks[event].remove(group)
                if not hooks[event]:
                    del hooks[event]
    if removed and not hooks:
        del settings["hooks"]
    return removed


def _is_ours(hook: object) -> bool:
    return isinstance(hook, dict) and bool(_OURS.search(str(hook.get("command"))))


def _write(path: Path, settings: dict[str, Any]) -> None:
    """In one step, through any link, and with the old permissions: the file may hold keys."""
    path = path.resolve()
    path.parent.mkdir(exist_ok=True)
    draft = path.with_name(f"{path.name}.draft")
    draft.touch(mode=path.stat().st_mode & 0o777 if path.exists() else 0o666)
    text = json.dumps(settings, indent=2, ensure_ascii=False) + "\n"
    draft.write_text(text, "utf-8", "backslashreplace")
    draft.replace(path)


def _set_excluded(work: WorkingTree, name: str, excluded: bool) -> None:
    """Or the hook's own file would be a change for the gate to hold."""
    path, lines = work.common_folder / "info/exclude", f"\n{_MARK}\n/{name}\n".encode()
    old = path.read_bytes() if path.is_file() else b""
    if (new := old.replace(lines, b"") + (lines if excluded else b"")) != old:
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(new)
