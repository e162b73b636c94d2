"""Each `Program` starts a known agent unattended, and keeps its files out of the worktree."""

import shlex
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from agents.models.options import OPENAI_PREFIX
from agents.outside.apis import ModelApi, anthropic_api, openai_api


@dataclass(frozen=True)
class ProgramInput:
    order: str
    model: str
    seconds: float
    proxy_url: str
    scratch: Path
    """Writable and outside the worktree, as commands see it."""


@dataclass(frozen=True)
class ProgramCommand:
    command: str
    stdin: str
    env: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Program:
    api: Callable[[], ModelApi]
    install: str
    launch: Callable[[str, ProgramInput], ProgramCommand]
    """Is given the quoted path of the executable."""


def _claude(executable: str, job: ProgramInput) -> ProgramCommand:
    # --bare skips the repository's hooks and MCP servers, and any subscription login.
    tools = "Bash,Read,Edit,Write"
    flags = [
        *("--print", "--bare", "--no-session-persistence", "--model", job.model),
        *("--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools),
    ]
    env = {
        "CLAUDE_CONFIG_DIR": str(job.scratch / "claude"),
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        # The operator's base URL may be a gateway that knows only the stable API.
        "CLAUDE_CODE_DISABLE_EXPERIMENTAL_BETAS": "1",
    }
    return ProgramCommand(f"{executable} {shlex.join(flags)}", job.order, env)


def _mini(executable: str, job: ProgramInput) -> ProgramCommand:
    import yaml

    settings = {
        # In a file, because an argument may hold only 128 KB.
        "run": {"task": job.order},
        "agent": {"agent_class": "default", "cost_limit": 0},
        "environment": {"timeout": int(job.seconds) + 1},
        "model": {"model_name": f"anthropic/{job.model}", "cost_tracking": "ignore_errors"},
    }
    config, record = (shlex.quote(str(job.scratch / name)) for name in ("mini.yaml", "mini.json"))
    # It exits 0 even when it gives up, so its own record decides.
    command = (
        f"cat >{config} && {executable} -c mini -c {config} -o {record}"
        f""" && ending=$(grep -m1 '"exit_status":' {record})"""
        ' && echo "$ending" && [[ $ending = *Submitted* ]]'
    )
    env = {
        "MSWEA_CONFIGURED": "true",
        "MSWEA_SILENT_STARTUP": "1",
        "MSWEA_GLOBAL_CONFIG_DIR": str(job.scratch / "mini"),
        "LITELLM_LOCAL_MODEL_COST_MAP": "true",
        "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "true",
    }
    return ProgramCommand(command, yaml.safe_dump(settings), env)


_CODEX_CONFIG = """\
model_provider = "metered"
approval_policy = "never"
web_search = "disabled"

[analytics]
enabled = false

[features]
plugins = false

[model_providers.metered]
name = "Mergewright"
base_url = "{url}/v1"
env_key = "OPENAI_API_KEY"
"""


def _codex(executable: str, job: ProgramInput) -> ProgramCommand:
    # Its own sandbox cannot nest in ours. The default worker model is not one that it can use.
    flags = ["--sandbox", "danger-full-access", "--ephemeral", "--skip-git-repo-check"]
    flags += [] if "claude" in job.model else ["--model", job.model.removeprefix(OPENAI_PREFIX)]
    config = shlex.quote(_CODEX_CONFIG.format(url=job.proxy_url))
    command = (
        f'mkdir -p "$CODEX_HOME" && printf %s {config} >"$CODEX_HOME/config.toml"'
        f" && {executable} exec {shlex.join(flags)} -"
    )
    return ProgramCommand(command, job.order, {"CODEX_HOME": str(job.scratch / "codex")})


PROGRAMS = {
    "claude": Program(anthropic_api, "npm install --global @anthropic-ai/claude-code", _claude),
    "codex": Program(openai_api, "npm install --global @openai/codex", _codex),
    "mini": Program(anthropic_api, "pipx install mini-swe-agent", _mini),
}
