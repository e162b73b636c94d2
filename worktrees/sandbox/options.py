"""`SandboxOptions` sets what the operator lets commands see."""

from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, Field

Port = Annotated[int, Field(ge=1024, le=65535)]


class SandboxOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[sandbox]` table of the operator's settings."""

    enabled: bool = Field(True, description="False is the same as `--no-sandbox`.")
    vary_without: bool = Field(
        False, description="Compare behaviour on varied inputs even where there is no sandbox."
    )
    wrapper: tuple[str, ...] = Field(
        (), description="A command that confines each command, in place of bubblewrap."
    )
    readable: tuple[Path, ...] = Field((), description="Further paths that commands may read.")
    ports: tuple[Port, ...] = Field((), description="Loopback ports that commands may reach.")
    sockets: tuple[Path, ...] = Field((), description="Unix sockets that commands may reach.")
    variables: tuple[str, ...] = Field((), description="Variables that commands inherit.")
    setup_variables: tuple[str, ...] = Field(
        (), description="Further variables that only `setup` inherits, such as a registry token."
    )
    setup_seconds: float = Field(1800, gt=0, description="How long `setup` may run.")
    memory_mb: int | None = Field(
        None, gt=0, description="The most memory for a command. Default: 3/4 of the machine's."
    )
    processes: int = Field(2048, gt=0, description="The most processes for a command, at once.")
    file_mb: int = Field(16_384, gt=0, description="The largest file that a command may write.")
