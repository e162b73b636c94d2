"""`Local` represents the user's own git repository on this machine."""

from dataclasses import dataclass
from pathlib import Path

from worktrees.errors import InputError
from worktrees.git.command import Git, GitResult


@dataclass(frozen=True)
class Local:
    """`root` is the top of the checkout, or the repository itself where it is bare."""

    root: Path
    bare: bool
    object_format: str
    git: Git

    @classmethod
    async def find(cls, folder: Path) -> "Local":
        remedy = "Run this inside a git repository, or name one with --repo PATH or --repo URL."
        if not folder.is_dir():
            raise InputError(f"{folder} is not a folder, so not a git repository.", remedy)
        git = users_git(folder)
        found = await git.attempt("rev-parse", "--show-object-format", "--absolute-git-dir")
        if found.code:
            detail = "" if "not a git repository" in found.error else f" ({found.error})"
            raise InputError(f"{folder} is not a git repository{detail}.", remedy)
        object_format, git_dir = found.text.split("\n", 1)
        top = await git.attempt("rev-parse", "--show-toplevel")
        if top.code and Path(git_dir).name == ".git" and await _has_files(git):
            return await cls.find(Path(git_dir).parent)
        root = Path(git_dir if top.code else top.text).resolve()
        local = cls(root, bool(top.code), object_format, users_git(root))
        await local._check_usable()
        return local

    async def commit_of(self, ref: str) -> str | None:
        # A suffix would change the meaning of ":/words", so that takes two steps.
        for suffix in ("", "^{commit}") if ":" in ref else ("^{commit}",):
            found = await self.git.attempt(
                "rev-parse", "--verify", "--quiet", "--end-of-options", ref + suffix
            )
            if found.code or found.text.startswith("^"):
                return None
            ref = found.text
        return ref

    async def refs_among(self, names: list[str]) -> set[str]:
        listed = await self.git("for-each-ref", "--format=%(refname)", "--", *names)
        return set(names).intersection(listed.splitlines())

    async def _check_usable(self) -> None:
        if (shown := str(self.root).encode(errors="replace").decode()) != str(self.root):
            raise InputError(f"The path {shown} is not UTF-8.", "Rename the folder.")
        if not await self.git("rev-list", "--max-count=1", "--all"):
            raise InputError(f"{self.root} has no commits.", "Commit your files first.")
        partial = await self.git.attempt(
            "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"
        )
        if any(not line.endswith(" false") for line in partial.text.splitlines()):
            raise InputError(
                f"{self.root} is a partial clone, which lacks the contents of some files.",
                "Clone it again without --filter (--depth 1 is fine), or pass its URL as --repo.",
            )


def moved(folder: Path) -> InputError:
    return InputError(
        f"The repository at {folder} has been moved or deleted.",
        "Move it back to carry on a run that began there. New work can start in its new place.",
    )


def users_git(folder: Path) -> Git:
    async def notice_move(_: GitResult) -> bool:
        if not folder.is_dir():
            raise moved(folder)
        return False

    # Without this variable even `git status` rewrites the user's index.
    return Git(folder, env={"GIT_OPTIONAL_LOCKS": "0"}, personal=True, rescue=notice_move)


async def _has_files(git: Git) -> bool:
    return await git("rev-parse", "--is-bare-repository") == "false"
