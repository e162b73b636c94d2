"""This module puts the user's git set-up into words: for `doctor`, for warnings and for workers."""

import re
import textwrap
from collections.abc import Iterable

from orchestrator.changes.committer import identity
from orchestrator.changes.landing import MergeMethod
from orchestrator.config.settings import CommitOptions
from orchestrator.secrets.redaction import redact
from worktrees.git import lfs
from worktrees.git.attributes import attribute_values
from worktrees.git.hooks import NOT_RUN, find_hooks, text_of
from worktrees.git.mirror import Mirror

_SHOWN = 2000
_OF_A_REBASE = ("pre-rebase", "prepare-commit-msg")
_CONVENTIONAL = re.compile(r"[a-z]+(\([^)]*\))?!?: ")


async def obeyed(mirror: Mirror, base: str, options: CommitOptions) -> list[str]:
    config, (name, email) = mirror.config, identity(mirror, options, "author")
    attributes = [*config.global_attribute_files, *config.info_attribute_files]
    listed = {
        "Signed on this machine, with": [config.values.get("gpg.format", "openpgp")] * config.signs,
        "Hooks, in the sandbox:": await find_hooks(mirror, base) if options.hooks else (),
        "Filters, in the sandbox:": config.filters.keys() - {lfs.FILTER},
        "Merge drivers, in the sandbox:": config.merge_drivers,
        "Attributes from": map(str, attributes),
        "Ignore rules from": map(str, config.ignore_files),
        "Settings:": (f"{key}={value}" for key, value in config.merging.items()),
    }
    lines = [f"{lead} {said}." for lead, items in listed.items() if (said := _list(items))]
    return [f"Commits are by {name} <{email}>.", *lines]


async def not_obeyed(
    mirror: Mirror,
    base: str,
    options: CommitOptions,
    branch: str | None,
    method: MergeMethod = MergeMethod.MERGE,
) -> list[str]:
    """What git would do on a commit or a merge into `branch`, and Mergewright does not."""
    config, lines = mirror.config, []
    if hooks := await find_hooks(mirror, base, NOT_RUN):
        lines.append(f"These git hooks act outside the sandbox, and are not run: {_list(hooks)}.")
    if not options.hooks and (hooks := await find_hooks(mirror, base)):
        lines.append(f"`commit.hooks` is false, so these git hooks are not run: {_list(hooks)}.")
    if method is MergeMethod.REBASE and (hooks := await find_hooks(mirror, base, _OF_A_REBASE)):
        lines.append(f"These git hooks are not run for a rebase: {_list(hooks)}.")
    used = set((await attribute_values(mirror, base, "filter")).values())
    if unknown := used - config.filters.keys() - {lfs.FILTER}:
        lines.append(
            f"Attributes name filters that your git does not define: {_list(unknown)}. "
            "Their files are committed unfiltered, as git would commit them."
        )
    if not branch:
        return lines
    settings = config.among("merge.ff", "merge.log", f"branch.{branch}.mergeoptions")
    if settings.get("merge.ff") == "true":
        del settings["merge.ff"]
    if not config.is_on("merge.log"):
        settings.pop("merge.log", None)
    if settings:
        lines.append(f"These git settings have no effect on a landing: {_list(settings)}.")
    return lines


async def message_convention(mirror: Mirror, base: str, options: CommitOptions) -> str:
    """A section for the agents' instructions, or nothing if the repository shows no convention."""
    parts = []
    hook = (await find_hooks(mirror, base, ("commit-msg",))).get("commit-msg")
    if hook and options.hooks:
        text = redact(await text_of(mirror, base, hook))[:_SHOWN]
        parts.append(f"This commit-msg hook must accept the message:\n\n{_indented(text)}")
    if template := await _template(mirror, base):
        parts.append(f"The template for messages is:\n\n{_indented(redact(template)[:_SHOWN])}")
    log = await mirror.git("log", "--no-merges", "-10", "--format=%<(100,trunc)%s", base)
    subjects = [redact(line.strip()) for line in log.splitlines()]
    if parts or sum(bool(_CONVENTIONAL.match(each)) for each in subjects) > len(subjects) / 2:
        parts.append("The latest subjects are:\n\n" + _indented("\n".join(subjects)))
    if not parts:
        return ""
    lead = "A worker's `title` becomes the subject of the commit, so it must follow the convention."
    return "\n\n".join(["## Commit messages", lead, *parts])


async def _template(mirror: Mirror, base: str) -> str:
    """One within the checkout is read from the base, since a change may have replaced it."""
    path, root = mirror.config.path("commit.template"), mirror.checkout
    if path and root and path.is_relative_to(root) and not path.is_relative_to(root / ".git"):
        data = await mirror.read(base, str(path.relative_to(root))) or b""
    else:
        data = path.read_bytes() if path and path.is_file() else b""
    return data.decode(errors="replace").strip()


def _list(names: Iterable[str]) -> str:
    return ", ".join(sorted(names))


def _indented(text: str) -> str:
    return textwrap.indent(text.strip(), "    ")
