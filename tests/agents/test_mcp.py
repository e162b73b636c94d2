import asyncio
import socket
import sys
from contextlib import asynccontextmanager
from pathlib import Path

import pytest
import uvicorn
from mcp import types
from mcp.server import Server
from pydantic import ValidationError

from agents.outcome import StopReason
from agents.tools.mcp_options import McpServer
from agents.tools.mcp_tools import connect
from agents.tools.tool import ToolError
from tests.agents.rig import script
from tests.servers.messages import use
from tests.servers.rules import check_parameters
from worktrees.errors import SetupError

TICKETS = (sys.executable, "-P", str(Path(__file__).with_name("mcp_server.py")))
ODD_SCHEMA = {
    "type": "object",
    "x-origin": "openapi",
    "properties": {"nullable": {"type": "string", "nullable": True, "example": "a"}},
    "oneOf": [{"properties": {"id": {"type": "integer"}}}],
}


@pytest.mark.slow
async def test_a_worker_calls_a_real_server_and_outlives_it(rig, tmp_path):
    closed = tmp_path / "closed"
    server = McpServer(command=TICKETS, env={"CLOSED": str(closed)}, safe="hang")
    async with connect({"desk": server}) as mcp:
        close, crash, hang, look_up = tools = mcp.for_role("worker")
        turns = [use(look_up.name, number=7), use(look_up.name), use(look_up.name, number="x")]
        turns += [use(close.name, number=7), use(crash.name), use(look_up.name, number=8)]

        outcome = await rig.work(script(*turns), extra_tools=tools)

    assert outcome.stop.reason == StopReason.SUCCESS
    found, incomplete, invalid, refused, crashed, dead = rig.results[:6]
    assert "Ticket 7: doubling is wrong. Key: None" in found.output
    assert (incomplete.refusal, invalid.failed, refused.refusal) == ("arguments", True, "risk")
    assert (len(rig.supervisor.requests), closed.exists(), hang.risky) == (1, False, False)
    assert all(call.failed and "MCP server desk" in call.output for call in (crashed, dead))
    assert mcp.for_role("verifier") == []


@asynccontextmanager
async def paged_server(names):
    """A real server over HTTP that lists one tool on each page."""

    async def list_tools(context, params):
        page = int(params.cursor) if params and params.cursor else 0
        tool = types.Tool(name=names[page], input_schema=ODD_SCHEMA)
        following = str(page + 1) if page + 1 < len(names) else None
        return types.ListToolsResult(tools=[tool], next_cursor=following)

    async def call_tool(context, params):
        await asyncio.sleep(params.arguments.get("id", 0))
        text = f"{params.name} for {context.request.headers['authorization']}"
        image = types.ImageContent(data="AAAA", mime_type="image/png")
        return types.CallToolResult(content=[types.TextContent(text=text), image])

    app = Server("paged", on_list_tools=list_tools, on_call_tool=call_tool).streamable_http_app()
    http = uvicorn.Server(uvicorn.Config(app, log_config=None, timeout_graceful_shutdown=0.1))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(http.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/mcp"
        finally:
            http.should_exit = True
            await serving


async def test_every_page_of_a_url_server_gives_tools_that_the_api_accepts():
    async with paged_server(["a.b", "a/b", "a_b", "x" * 100, "x" * 101]) as url:
        server = McpServer(url=url, headers={"Authorization": "Bearer t"}, timeout=2)
        async with connect({"docs": server}) as mcp:
            tools = mcp.for_role("worker")
            with pytest.raises(ToolError, match="did not answer in time"):
                await tools[0].call({"id": 30}, None)
            assert await tools[1].call({}, None) == "a/b for Bearer t\n[image left out]"

    definitions = [tool.definition for tool in tools]
    check_parameters({"model": "m", "messages": [{"role": "user"}], "tools": definitions})
    assert (len(tools), tools[2].name) == (5, "mcp__docs__a_b")
    assert tools[0].schema == {
        "type": "object",
        "properties": {"id": {"type": "integer"}, "nullable": {"type": ["string", "null"]}},
    }


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"command": "no-such-server --stdio"}, "no-such-server"),
        ({"command": "sh -c 'echo TOKEN is not set >&2'"}, "TOKEN is not set"),
        ({"command": "sh -c 'cat >/dev/null'", "timeout": 0.2}, "did not answer in time"),
    ],
)
async def test_a_dead_server_is_named(settings, why):
    with pytest.raises(SetupError, match=f"'desk'.*{why}"):
        async with connect({"desk": McpServer(**settings)}):
            pass


async def test_a_url_that_refuses_is_named():
    with socket.socket() as unused, pytest.raises(SetupError, match="'docs'"):
        unused.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{unused.getsockname()[1]}/mcp"
        async with connect({"docs": McpServer(url=url)}):
            pass


async def test_the_sdk_is_needed_only_when_a_server_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "mcp", None)

    async with connect({}) as mcp:
        assert mcp.for_role("worker") == []
    with pytest.raises(SetupError, match=r"mergewright\[mcp\]"):
        async with connect({"desk": McpServer(command="true")}):
            pass


def test_a_server_has_exactly_one_address():
    with pytest.raises(ValidationError, match="either `command` or `url`"):
        McpServer()
