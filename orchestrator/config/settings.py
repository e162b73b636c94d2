"""The operator's settings come from `config.toml`, and environment variables override them."""

import difflib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import platformdirs
from pydantic import AfterValidator, BaseModel, Field, SecretStr
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsConfigDict, SettingsError

from agents.models.options import ModelOptions
from agents.tools.mcp_options import McpServer
from orchestrator.config.bot import BotOptions, SweepOptions
from orchestrator.config.forge import ForgeOptions
from orchestrator.config.limits import Duration, Limits
from orchestrator.config.reading import explained, fields_of, parse_toml
from orchestrator.secrets.granted import SECRET_NAME, is_secret
from orchestrator.secrets.known import known
from worktrees.errors import MachineError
from worktrees.files import as_typed
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions

PREFIX = "MERGEWRIGHT_"


def _worker_tool(name: str) -> str:
    if name not in ("bash", "view", "edit", "gate") and not name.startswith("mcp__"):
        raise ValueError(f"{name!r} is no tool; use bash, view, edit, gate or mcp__SERVER__TOOL")
    return name


WorkerTool = Annotated[str, AfterValidator(_worker_tool)]


class ReviewOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[review]` table of the operator's settings."""

    verifiers: int = Field(1, gt=0, le=9, description="Verifiers that vote on each change.")
    security: bool = Field(False, description="Adds a security reviewer, who can block alone.")


class CommitOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[commit]` table of the operator's settings."""

    name: str = Field(
        "Mergewright",
        min_length=1,
        description="The author of commits. Unset, git's `user.name` comes first.",
    )
    email: str = Field(
        "mergewright@localhost",
        min_length=1,
        description="The address. Unset, git's `user.email` comes first.",
    )
    sign_off: bool = Field(False, description="Adds a `Signed-off-by` line.")
    hooks: bool = Field(True, description="Run the repository's git hooks, in the sandbox.")


class Settings(Limits, frozen=True):
    home: Path = Field(description="The state folder. Only `MERGEWRIGHT_HOME` moves `config.toml`.")
    database_url: SecretStr | None = Field(
        None, description="A `postgresql://` URL. Unset means SQLite in the state folder."
    )
    database_patience: Duration = Field(
        120, ge=0, description="Time that a process waits for a PostgreSQL that has gone down."
    )
    jobs: int = Field(4, gt=0, description="Agents at work at once, in one process.")
    check_jobs: int | None = Field(None, gt=0, description="Checks at once. Unset means `jobs`.")
    fleet_runs: int | None = Field(None, gt=0, description="Runs at once over all workers.")
    drain: Duration = Field(600, ge=0, description="Time that a stopping worker gives its runs.")
    max_daily_cost: float | None = Field(
        None, gt=0, description="Dollars for one UTC day, over all that share the database."
    )
    lessons: bool = Field(True, description="Keep short lessons from verified fixes.")
    worker_tools: tuple[WorkerTool, ...] | None = Field(
        None,
        description="The tools that workers may call, of `bash`, `view`, `edit`, `gate` and "
        "`mcp__SERVER__TOOL`. Unset means all.",
    )
    models: ModelOptions = ModelOptions()
    review: ReviewOptions = ReviewOptions()
    commit: CommitOptions = CommitOptions()
    sandbox: SandboxOptions = SandboxOptions()
    mcp: dict[str, McpServer] = Field(default_factory=dict)
    forge: ForgeOptions = Field(default_factory=ForgeOptions)
    sweep: SweepOptions = SweepOptions()
    bot: BotOptions = BotOptions()

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))

    def model_post_init(self, context: Any) -> None:
        """Whichever process holds these settings keeps their secrets out of what it says."""
        known.add(self.secret_values())

    def secret_values(self) -> Iterator[str]:
        yield from _marked_secret(self)
        for named in (os.environ, *(server.env for server in self.mcp.values())):
            yield from (value for name, value in named.items() if SECRET_NAME.search(name))
        for server in self.mcp.values():
            for name, value in server.headers.items():
                if SECRET_NAME.search(name):
                    yield value.rpartition(" ")[2]
        for name in (*self.sandbox.variables, *self.sandbox.setup_variables):
            if is_secret(name, value := os.environ.get(name, "")):
                yield value


def _marked_secret(value: object) -> Iterator[str]:
    if isinstance(value, SecretStr):
        yield value.get_secret_value()
    elif isinstance(value, BaseModel | tuple):
        for each in value:
            yield from _marked_secret(each)


class _Environment(BaseSettings, Settings, frozen=True):  # type: ignore[misc]
    model_config = SettingsConfigDict(
        env_prefix=PREFIX,
        env_nested_delimiter="__",
        env_ignore_empty=True,
        defer_build=True,  # Only its fields are read.
    )


def config_folder() -> Path:
    """Holds `config.toml` and the operator's `skills`."""
    home = os.environ.get("MERGEWRIGHT_HOME")
    return as_typed(home) if home else platformdirs.user_config_path("mergewright")


def load_settings(**flags: Any) -> Settings:
    """The file, under the environment, under whichever `flags` are not None."""
    path = config_folder() / "config.toml"
    values: dict[str, Any] = {"home": platformdirs.user_state_path("mergewright")}
    if path.is_file():
        values |= parse_toml(path.read_bytes(), str(path))
    if misplaced := sorted(values.keys() & Project.model_fields.keys()):
        raise MachineError(
            f"{path}: `{misplaced[0]}` is a setting of one repository.",
            "Move it to that repository's mergewright.toml.",
        )
    for origin, layer, spelt in (
        (str(path), {}, str),
        ("The environment", _environment(), variable_of),
        ("A flag", flags, str),
    ):
        values = _overlaid(values, layer)
        with explained(Settings, origin, spelt):
            settings = Settings.model_validate(values)
    return settings.model_copy(update={"home": as_typed(settings.home).resolve()})


def variable_of(name: str) -> str:
    """The environment's name for a dotted setting."""
    return PREFIX + name.upper().replace(".", "__")


def _environment() -> dict[str, Any]:
    """A variable that is like no setting is let be: checks and containers set their own."""
    names = [name.upper().replace(".", "__") for name, _ in fields_of(Settings)]
    for variable, value in os.environ.items():
        name = variable.upper().removeprefix(PREFIX)
        if not value or name == variable.upper() or name.partition("__")[0] in names:
            continue
        if close := difflib.get_close_matches(name, names, n=1, cutoff=0.75):
            raise MachineError(
                f"The environment: there is no setting `{variable}`.",
                f"Did you mean `{PREFIX}{close[0]}`?",
            )
    try:
        return EnvSettingsSource(_Environment)()
    except SettingsError as error:
        raise MachineError(
            f"The environment: {error}.", "Write lists and tables as JSON."
        ) from None


def _overlaid(below: dict[str, Any], above: dict[str, Any]) -> dict[str, Any]:
    merged = dict(below)
    for name, value in above.items():
        if isinstance(value, dict):
            merged[name] = _overlaid(merged.get(name, {}), value)
        elif value is not None:
            merged[name] = value
    return merged
