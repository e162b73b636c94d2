"""`McpTools` turns the tools of the operator's MCP servers into tools of the agent loop."""

import asyncio
import hashlib
import json
import re
import shlex
import tempfile
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, TextIO

from agents.models.model import Arguments
from agents.protocols import Workspace
from agents.tools.mcp_options import McpServer
from agents.tools.mcp_schema import input_schema
from agents.tools.tool import Tool, ToolError
from worktrees.errors import MachineError

if TYPE_CHECKING:
    from mcp import Client, types

MAX_TOOLS = 200
_MAX_DESCRIPTION = 2000
_MAX_NAME = 64
_LOG_TAIL = 400


@dataclass(frozen=True)
class McpTools:
    offers: list[tuple[McpServer, list[Tool]]]

    def for_role(self, role: str) -> list[Tool]:
        return [tool for server, tools in self.offers if role in server.roles for tool in tools]


@asynccontextmanager
async def connect(servers: Mapping[str, McpServer]) -> AsyncIterator[McpTools]:
    """Start every server and list its tools, or raise a SetupError that names the one at fault."""
    if servers and not find_spec("mcp"):
        raise MachineError(
            "The settings name MCP servers, but the MCP SDK is not installed.",
            "Install Mergewright with its extra: mergewright[mcp].",
        )
    links = [_Connection(name, servers[name]) for name in sorted(servers)]
    try:
        yield McpTools([(link.server, await link.tools()) for link in links])
    finally:
        await asyncio.gather(*(link.close() for link in links))


class _Connection:
    """One connection, held by a task of its own.

    The SDK's task groups cancel the task that entered them when a server fails, and wrap whatever
    passes through them. Neither may happen to the run.
    """

    def __init__(self, name: str, server: McpServer) -> None:
        self.name = name
        self.server = server
        self._tools: list[Tool] = []
        self._failure = ""
        self._settled = asyncio.Event()
        self._closing = asyncio.Event()
        self._task = asyncio.create_task(self._hold())

    async def tools(self) -> list[Tool]:
        await self._settled.wait()
        if self._failure:
            raise MachineError(
                f"The MCP server {self.name!r} cannot be used: {self._failure}",
                f"Start or repair it, or remove [mcp.{self.name}] from the settings.",
            )
        return self._tools

    async def close(self) -> None:
        if not self._settled.is_set():
            self._task.cancel()
        self._closing.set()
        await asyncio.wait([self._task])

    async def _hold(self) -> None:
        with tempfile.TemporaryFile("a+", errors="replace") as log:
            try:
                await self._serve(log)
            except Exception as error:
                log.seek(0)
                self._failure = f"{_describe(error)}. {log.read()[-_LOG_TAIL:]}".strip()
            finally:
                self._settled.set()

    async def _serve(self, log: TextIO) -> None:
        await asyncio.to_thread(__import__, "mcp")
        async with asyncio.timeout(self.server.timeout) as starting, AsyncExitStack() as stack:
            client = await _open(self.server, stack, log)
            listed = await _list_tools(client)
            self._tools = [self._adapt(client, listed[name]) for name in sorted(listed)]
            starting.reschedule(None)
            self._settled.set()
            await self._closing.wait()

    def _adapt(self, client: "Client", remote: "types.Tool") -> Tool:
        required = remote.input_schema.get("required") or ()

        def validate(arguments: Arguments) -> None:
            if missing := [str(name) for name in required if name not in arguments]:
                raise ToolError(f"Missing arguments: {', '.join(missing)}.")

        async def call(arguments: Arguments, _: Workspace) -> str:
            try:
                async with asyncio.timeout(self.server.timeout):
                    result = await client.call_tool(remote.name, arguments)
            except Exception as error:
                raise ToolError(f"The MCP server {self.name} failed: {_describe(error)}.") from None
            if result.is_error:
                raise ToolError(_as_text(result))
            return _as_text(result)

        read_only = remote.annotations and remote.annotations.read_only_hint
        return Tool(
            name=_tool_name(self.name, remote.name),
            description=(remote.description or remote.name)[:_MAX_DESCRIPTION],
            schema=input_schema(remote.input_schema),
            call=call,
            validate=validate,
            risky=not (read_only or remote.name in self.server.safe),
        )


async def _open(server: McpServer, stack: AsyncExitStack, log: TextIO) -> "Client":
    import httpx2
    from mcp import Client, StdioServerParameters, stdio_client
    from mcp.client.streamable_http import streamable_http_client

    if server.url:
        http = httpx2.AsyncClient(headers=server.headers, timeout=None)
        await stack.enter_async_context(http)
        transport = streamable_http_client(
            server.url, http_client=http, keep_open_on_network_error=True
        )
    else:
        words = shlex.split(server.command) if isinstance(server.command, str) else server.command
        process = StdioServerParameters(command=words[0], args=list(words[1:]), env=server.env)
        transport = stdio_client(process, errlog=log)
    return await stack.enter_async_context(Client(transport))


async def _list_tools(client: "Client") -> dict[str, "types.Tool"]:
    tools: list[types.Tool] = []
    cursor = None
    while True:
        page = await client.list_tools(cursor=cursor)
        tools += page.tools
        if len(tools) > MAX_TOOLS:
            raise ValueError(f"it lists more than {MAX_TOOLS} tools")
        if not (cursor := page.next_cursor):
            return {tool.name: tool for tool in tools}


def _tool_name(server: str, tool: str) -> str:
    """A name that the API accepts. One that had to be changed, or is ambiguous, gets a digest."""
    name = f"mcp__{server}__{tool}"
    clean = re.sub(r"[^a-zA-Z0-9_-]", "_", name)
    if clean == name and len(name) <= _MAX_NAME and "__" not in f"{server}_":
        return name
    digest = hashlib.sha256(json.dumps([server, tool]).encode()).hexdigest()[:8]
    return f"{clean[: _MAX_NAME - len(digest) - 1]}_{digest}"


def _as_text(result: "types.CallToolResult") -> str:
    parts = []
    for block in result.content:
        inner = getattr(block, "resource", block)
        text = getattr(inner, "text", None)
        parts.append(
            f"[{block.type} {getattr(inner, 'uri', 'left out')}]" if text is None else text
        )
    if not parts and result.structured_content is not None:
        return json.dumps(result.structured_content)
    return "\n".join(parts) or "(no output)"


def _describe(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, TimeoutError):
        return "it did not answer in time"
    return str(error).rstrip(".") or type(error).__name__
