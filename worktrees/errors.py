"""Failures that the user must put right."""


class SetupError(Exception):
    """Something in the user's set-up or input is wrong. Says what, and what to do about it."""

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class GitError(Exception):
    """A git command failed for a reason that its caller did not expect."""
