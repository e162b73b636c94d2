"""`ModelOptions` sets which models are asked, their prices, and how requests are retried."""

from typing import Annotated, Literal, get_args

from pydantic import BaseModel, Field

OPENAI_PREFIX = "openai:"
RoleName = Literal["planner", "worker", "verifier", "small"]
ROLES: tuple[RoleName, ...] = get_args(RoleName)
Effort = Literal["low", "medium", "high", "xhigh", "max"]
ContextWindow = Annotated[int, Field(ge=2048)]
_USUAL_WINDOW = 200_000


class Price(BaseModel, frozen=True, extra="forbid"):
    """US dollars for a million tokens."""

    input: float = Field(ge=0, description="Dollars for a million input tokens.")
    output: float = Field(ge=0, description="Dollars for a million output tokens.")


class ModelOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[models]` table of the operator's settings."""

    planner: str = Field("claude-sonnet-5-6", description="Splits an issue into contracts.")
    worker: str = Field("claude-sonnet-5-6", description="Makes the change.")
    verifier: str = Field("claude-opus-5-5", description="Tries to break the change.")
    small: str = Field("claude-haiku-5-5", description="Reflects, classifies and draws lessons.")
    fallback: str | None = Field(None, description="Asked when a model stays down or refuses.")
    provider: Literal["anthropic", "bedrock", "vertex"] = Field(
        "anthropic", description="Whose API serves the models whose ids lack `openai:`."
    )
    effort: Effort | None = Field(
        None, description="How hard models think. Unset leaves each model's default."
    )
    efforts: dict[RoleName, Effort] = Field(
        {}, description="`effort` by role: `planner`, `worker`, `verifier` or `small`."
    )
    context_window: ContextWindow | None = Field(
        None, description="Tokens that a model holds. Conversations are compacted at 80% of it."
    )
    context_windows: dict[str, ContextWindow] = Field(
        {}, description="`context_window` by model id."
    )
    cache: Literal["auto", "5m", "1h"] = Field(
        "auto", description="How long Claude caches a prompt. `auto` takes `1h` after a long wait."
    )
    requests_per_minute: int | None = Field(
        None, gt=0, description="A limit on model requests, shared by all agents of a process."
    )
    patience: float = Field(
        600, ge=0, description="Seconds for which one request is retried during an outage."
    )
    first_wait: float = Field(
        0.5, gt=0, description="Seconds before the first retry. Later waits grow, up to 30."
    )
    prices: dict[str, Price] = Field(
        {}, description="`input` and `output` dollars per million tokens, by model id."
    )

    def provider_of(self, model: str) -> str:
        return "openai" if model.startswith(OPENAI_PREFIX) else self.provider

    def window_of(self, model: str) -> int | None:
        windows = self.context_windows
        name = model.removeprefix(OPENAI_PREFIX)
        return windows.get(model) or windows.get(name) or self.context_window

    def prompt_limit(self, model: str) -> int:
        """The size past which a conversation is compacted. The rest is room for a reply."""
        return (self.window_of(model) or _USUAL_WINDOW) * 4 // 5

    def needed(
        self, roles: tuple[RoleName, ...] = ROLES, model: str | None = None
    ) -> dict[str, str]:
        """The models that these roles may ask, by setting. `model` is the flag of that name."""
        chosen = dict.fromkeys(("planner", "worker"), model)
        named = {role: chosen.get(role) or getattr(self, role) for role in (*roles, "fallback")}
        return {role: name for role, name in named.items() if name}

    def stand_in(self, model: str) -> str | None:
        """Who is asked when `model` refuses. Only `fallback` may take code to another provider."""
        others = (self.verifier, self.worker, self.planner)
        near = [other for other in others if self.provider_of(other) == self.provider_of(model)]
        return next((other for other in (self.fallback, *near) if other and other != model), None)
