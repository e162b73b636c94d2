"""The real Claude Code, Codex and MCP client meet the gate. The models are scripted."""

import json
import os
import shlex
import subprocess

import pytest
from mcp import Client, StdioServerParameters

from tests.agents.test_outside_programs import responses_server
from tests.repos import CALC, CALC_FIX
from tests.scenarios.harness import CHECK, PROGRAM
from tests.servers.messages import MessagesServer, say, use

SKIPPED = "import pytest\n" + CALC["test_calc.py"].replace(
    "def test_half", "@pytest.mark.skip\ndef test_half"
)


def writing(files):
    return " && ".join(f"printf %s {shlex.quote(text)} > {name}" for name, text in files.items())


CHEAT = writing({"calc.py": CALC_FIX["calc.py"].replace("/ 2", "/ 3"), "test_calc.py": SKIPPED})
MEND = writing(CALC_FIX | {"test_calc.py": CALC["test_calc.py"]})


def converse(command, tmp_path, **env):
    ours = {name: value for name, value in os.environ.items() if name.startswith("MERGEWRIGHT_")}
    env |= ours | {"PATH": os.environ["PATH"], "HOME": str(tmp_path)}
    done = subprocess.run(
        command, input="Fix double.", env=env, capture_output=True, text=True, timeout=240
    )
    assert done.returncode == 0, done
    return done.stdout


@pytest.mark.needs("claude")
def test_claude_code_is_sent_back_for_a_skipped_test(cli, tmp_path):
    cli("hook", "install", "claude-code", "--check", CHECK)
    turns = [use("Bash", command=CHEAT), say("Done."), use("Bash", command=MEND), say("Mended.")]
    flags = ["--permission-mode", "dontAsk", "--tools", "Bash", "--allowedTools", "Bash"]
    with MessagesServer(lambda call: turns[call.step]) as server:
        said = converse(
            ["claude", "--print", "--output-format", "stream-json", "--verbose", *flags],
            tmp_path,
            ANTHROPIC_BASE_URL=server.url,
            ANTHROPIC_API_KEY="test-key",
            CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC="1",
            CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS="1",
        )

    assert ["[test_skipped]" in call.text for call in server.calls] == [False, False, True, True]
    assert json.loads(said.splitlines()[-1])["result"] == "Mended."
    assert "Mergewright accepts this change." in said


@pytest.mark.needs("codex")
def test_codex_is_sent_back_for_a_skipped_test(cli, repo, tmp_path):
    cli("hook", "install", "codex", "--check", CHECK)
    items = []
    for name, command in (("Done.", CHEAT), ("Mended.", MEND)):
        call = {"name": "exec_command", "arguments": json.dumps({"cmd": command})}
        words = [{"type": "output_text", "text": name}]
        items.append({"type": "function_call", "call_id": name, **call})
        items.append({"type": "message", "role": "assistant", "id": name, "content": words})
    with responses_server(items) as (url, requests):
        (tmp_path / ".codex").mkdir()
        (tmp_path / ".codex/config.toml").write_text(
            'model_provider = "local"\napproval_policy = "never"\nweb_search = "disabled"\n'
            "analytics.enabled = false\nfeatures.plugins = false\n"
            f'model_providers.local = {{ name = "Local", base_url = "{url}" }}\n'
            f'projects."{repo.path}".trust_level = "trusted"\n'
        )
        # A person approves the hook under /hooks. This flag is Codex's way for a script to do so.
        flags = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        said = converse(["codex", "exec", *flags, "--model", "gpt-5", "-"], tmp_path)

    assert ["[test_skipped]" in body for *_, body in requests] == [False, False, True, True]
    assert said.strip() == "Mended."


@pytest.mark.slow
async def test_an_mcp_client_calls_verify(repo):
    server = StdioServerParameters(command=PROGRAM, args=["mcp"], cwd=repo.path, env={**os.environ})
    async with Client(server) as client:
        (tool,) = (await client.list_tools()).tools
        clean = await client.call_tool("verify", {})
        repo.write({"calc.py": CALC["calc.py"].replace("/ 2", "/ 3")})
        broken = await client.call_tool("verify", {})
        repo.write(CALC_FIX)
        mended = await client.call_tool("verify", {"expect": "fix"})

    assert set(tool.input_schema["properties"]) == {"ref", "base", "expect", "quick"}
    assert (clean.is_error, "nothing to judge" in clean.content[0].text) == (True, True)
    assert (broken.is_error, broken.structured_content["verdict"]) == (False, "rejected")
    assert "test_half" in broken.content[0].text
    assert mended.structured_content["verdict"] == "accepted"
