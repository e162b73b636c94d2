"""This module names the extras that the settings need, for the Action to install."""

import sys
from contextlib import suppress

from agents.models.options import OPENAI_PREFIX
from orchestrator.config.settings import Settings, load_settings
from orchestrator.insight.tracing import wants_spans
from worktrees.errors import SetupError


def needed_extras(settings: Settings, command: str = "") -> list[str]:
    """`command` may name a model too."""
    models = settings.models
    extras = {models.provider_of(model) for model in models.needed().values()} - {"anthropic"}
    wanted = {
        "mcp": settings.mcp,
        "notify": settings.bot.notify,
        "openai": OPENAI_PREFIX in command,
        "otel": wants_spans(),
    }
    return sorted(extras | {name for name, why in wanted.items() if why})


if __name__ == "__main__":
    with suppress(SetupError):  # The command itself will say what is wrong with the settings.
        sys.stdout.write(",".join(needed_extras(load_settings(), " ".join(sys.argv[1:]))))
