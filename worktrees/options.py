"""What the operator lets commands see."""

from pathlib import Path

from pydantic import BaseModel, Field


class SandboxOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[sandbox]` table of the operator's settings."""

    enabled: bool = Field(True, description="False is the same as `--no-sandbox`.")
    wrapper: tuple[str, ...] = Field(
        (), description="A command that confines each command, in place of bubblewrap."
    )
    readable: tuple[Path, ...] = Field((), description="Further paths that commands may read.")
    ports: tuple[int, ...] = Field((), description="Loopback ports that commands may reach.")
    sockets: tuple[Path, ...] = Field((), description="Unix sockets that commands may reach.")
    variables: tuple[str, ...] = Field((), description="Variables that commands inherit.")
    setup_variables: tuple[str, ...] = Field(
        (), description="Further variables that only `setup` inherits, such as a registry token."
    )
