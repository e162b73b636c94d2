"""`ModelOptions` sets which models are asked, their prices, and how requests are retried."""

from typing import Literal

from pydantic import BaseModel, Field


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
        "anthropic", description="Whose API serves the models."
    )
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = Field(
        None, description="How hard models think. Unset leaves each model's default."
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
