"""These settings say which MCP servers provide tools, and to which roles."""

from typing import Literal, Self

from pydantic import BaseModel, Field, model_validator

from worktrees.project import Strings


class McpServer(BaseModel, frozen=True, extra="forbid"):
    """One `[mcp.NAME]` table of the operator's settings."""

    command: str | tuple[str, ...] = Field(
        (), description="The program that serves on stdio, and its arguments: a line or a list."
    )
    url: str = Field("", description="The address of a Streamable HTTP server.")
    env: dict[str, str] = Field({}, repr=False, description="Variables for `command`.")
    headers: dict[str, str] = Field({}, repr=False, description="Headers sent to `url`.")
    roles: tuple[Literal["planner", "worker", "verifier"], ...] = Field(
        ("worker",), description="The roles that may call its tools."
    )
    safe: Strings = Field((), description="Tools that need no approval, beside read-only ones.")
    timeout: float = Field(60, gt=0, description="Seconds allowed for starting, and for each call.")

    @model_validator(mode="after")
    def _has_one_address(self) -> Self:
        if bool(self.command) == bool(self.url):
            raise ValueError("set either `command` or `url`")
        return self
