"""Every commit of ours that can reach a user's branch is made by `Committer`, as their git would.

Their hooks judge it in the sandbox, it bears their name, and their key signs it on the host.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from orchestrator.config.settings import CommitOptions
from orchestrator.secrets.redaction import redact
from worktrees.errors import ProjectError
from worktrees.git import lfs
from worktrees.git.attributes import attribute_values
from worktrees.git.mirror import Mirror
from worktrees.git.objects import Identity, identity_variables
from worktrees.pool.hooks import HookRefusal, run_hooks
from worktrees.pool.pool import Pool

SKIP_HOOKS = "To commit without hooks, set `commit.hooks = false` in config.toml."


class CommitRefusedError(ProjectError):
    """The user's git would not make this commit, though it might make another."""


def identity(mirror: Mirror, options: CommitOptions, role: str = "committer") -> Identity:
    """What the operator has set, then what git would use, then Mergewright's own name."""
    name, email = mirror.config.identity(role)
    given = options.model_fields_set
    return (
        options.name if "name" in given or not name else name,
        options.email if "email" in given or not email else email,
    )


async def check_signing(mirror: Mirror, options: CommitOptions) -> None:
    """Raise now if commits must be signed and cannot be."""
    if mirror.config.signs:
        tree, who = await mirror.git("mktree", stdin=b""), identity(mirror, options)
        await mirror.commit(tree, [], "Try the signing key", author=who, signed=True)


@dataclass(frozen=True)
class Committer:
    pool: Pool
    options: CommitOptions
    branch: str
    """The branch that the hooks find checked out."""

    async def commit(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        *,
        alternatives: Sequence[str] = (),
        author: Identity | None = None,
        authored: str | None = None,
        when: float | None = None,
    ) -> str:
        """A commit of exactly that tree. A signed one has another id each time it is made.

        `author` and `authored` (a date, as git writes one) are for replaying another's commit.
        """
        mirror = self.pool.mirror
        return await mirror.commit(
            tree,
            parents,
            await self.vet(tree, parents, message, alternatives=alternatives, author=author),
            author=author or identity(mirror, self.options, "author"),
            authored=authored,
            committer=identity(mirror, self.options),
            when=when,
            signed=mirror.config.signs,
        )

    async def vet(
        self,
        tree: str,
        parents: Sequence[str],
        message: str,
        *,
        alternatives: Sequence[str] = (),
        author: Identity | None = None,
    ) -> str:
        """The message to commit with. `alternatives` are tried if `commit-msg` refuses it."""
        mirror = self.pool.mirror
        if len(parents) == 1:
            await _require_pointers(mirror, parents[0], tree)
        if not self.options.hooks:
            return message
        env = identity_variables(
            author or identity(mirror, self.options, "author"), identity(mirror, self.options)
        )
        refusals = []
        for text in dict.fromkeys([message, *alternatives]):
            answer = await run_hooks(self.pool, tree, parents, text, self.branch, env)
            if isinstance(answer, str):
                return answer if answer == text else redact(answer)
            refusals.append(answer)
            if answer.cannot_run or answer.hook != "commit-msg":
                break
        raise _error(refusals[0], message.partition("\n")[0])


def _error(refusal: HookRefusal, subject: str) -> ProjectError:
    hook, said = f"The {refusal.hook} hook", f"\n{redact(refusal.output)}\n".replace("\n\n", "\n")
    if refusal.cannot_run:
        remedy = (
            f"Have `setup` install what it calls, or add that to sandbox.readable. {SKIP_HOOKS}"
        )
        return ProjectError(f"{hook} cannot run in the sandbox:{said}", remedy)
    if refusal.edited:
        cause = f"{hook} makes these edits, and only files that were tested are committed:{said}"
    elif refusal.hook == "commit-msg":
        cause = f"{hook} refuses the message that begins {subject!r}:{said}"
    else:
        cause = f"{hook} refuses the commit:{said}"
    return CommitRefusedError(cause, f"Nothing was committed. {SKIP_HOOKS}")


async def _require_pointers(mirror: Mirror, parent: str, tree: str) -> None:
    """Git LFS would store these files elsewhere, and a file in the history stays for good."""
    if not (filters := await attribute_values(mirror, tree, "filter")):
        return
    before, after = await mirror.entries(parent), await mirror.entries(tree)
    large = [
        path
        for path, name in filters.items()
        if name == lfs.FILTER and before.get(path) != after[path] and after[path].mode[:3] == "100"
    ]
    small = await mirror.read_many(tree, large, limit=lfs.LARGEST_POINTER)
    if whole := [path for path in large if path not in small or not lfs.is_pointer(small[path])]:
        raise CommitRefusedError(
            f"Git LFS keeps {', '.join(whole[:10])}, and Mergewright cannot add to its store.",
            "Nothing was committed. Leave those files out of the change, and add them with git.",
        )
