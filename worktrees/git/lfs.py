"""The mirror holds the pointer files of Git LFS and not their contents, so users are warned."""

from worktrees.git.command import Git


async def lfs_warnings(git: Git, commit: str) -> list[str]:
    found = await git.attempt(
        *("grep", "--quiet", "-E", "^[^#]*filter=lfs", commit, "--", ":(glob)**/.gitattributes"),
        env={"GIT_LITERAL_PATHSPECS": "0"},
    )
    if found.code:
        return []
    return [
        "This repository uses Git LFS. Worktrees hold the pointer files, not their "
        "contents, so tests that read those files will fail."
    ]
