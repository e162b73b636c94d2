"""These errors report a fault in the user's set-up or input, or a git command that failed."""


class SetupError(Exception):
    """Work cannot go on until something outside Mergewright changes. Says what, and what to do.

    Raise the subclass that says who must act, and this class only where that cannot be told.
    """

    def __init__(self, cause: str, remedy: str = "") -> None:
        super().__init__(f"{cause} {remedy}".strip())
        self.cause = cause
        self.remedy = remedy


class InputError(SetupError):
    """Whoever asked must act: on an argument, an order, or the branch or file that it names."""


class MachineError(SetupError):
    """Whoever runs Mergewright must act: on its settings, keys, tools, sandbox, disk or store."""


class ProjectError(SetupError):
    """The project's maintainers must act: on its mergewright.toml or the commands that it runs."""


class InstallError(ProjectError):
    """The project's `setup` command failed."""


class OutageError(SetupError):
    """Nobody need act: something is down or busy, and the same request may work later."""


class GitError(Exception):
    """A git command failed for a reason that its caller did not expect."""
