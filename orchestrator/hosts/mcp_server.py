"""This MCP server offers the gate, as the tool `verify`, to any agent or editor."""

from importlib.metadata import version
from typing import Annotated, Literal

from mcp.server import MCPServer
from mcp.types import CallToolResult, TextContent, ToolAnnotations
from pydantic import Field

from orchestrator import api
from orchestrator.changes.adoption import stopping
from orchestrator.gate.summary import describe_counts, describe_quick
from orchestrator.hosts.wording import order_for
from orchestrator.secrets.redaction import redact


def build_server(repo: str, *, check: str | None, no_sandbox: bool) -> MCPServer:
    """Whoever starts it chooses the repository, the check and the sandbox. A model cannot."""
    server = MCPServer("mergewright", version=version("mergewright"), log_level="WARNING")

    @server.tool(
        description="Judge a change before you call it done. Runs the project's tests before and "
        "after it, and finds breaks, weakened tests and missing proof. Changes no file.",
        annotations=ToolAnnotations(read_only_hint=True),
    )
    async def verify(
        ref: Annotated[
            str | None, Field(description="A branch or commit. Default: the working tree.")
        ] = None,
        base: Annotated[
            str | None, Field(description="What to compare with. Usually left out.")
        ] = None,
        expect: Annotated[
            Literal["fix"] | None, Field(description="Ask for a test that fails without it.")
        ] = None,
        quick: Annotated[
            bool, Field(description="Run only the tests that reach the change. For work in hand.")
        ] = False,
    ) -> CallToolResult:
        try:
            result = await api.verify(
                ref or None,
                repo=repo,
                base=base or None,
                expect=expect,
                quick=quick,
                no_review=True,
                check=check,
                no_sandbox=no_sandbox,
            )
        except (api.SetupError, api.GitError, OSError) as error:
            return CallToolResult(content=[TextContent(text=redact(str(error)))], is_error=True)
        text = f"Verdict: {result.verdict}. Tests: {describe_counts(result)}."
        if result.quick:
            text += f" Quick: {describe_quick(result.quick)}."
        if findings := stopping(result):
            text += f"\n\n{order_for(findings)}"
        fields = result.model_dump(mode="json")
        return CallToolResult(content=[TextContent(text=text)], structured_content=fields)

    return server
