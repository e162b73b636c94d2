"""Imported once, by the parent of all forked commands, so that none of them pays for it."""

import gc
from importlib import import_module

_LIBRARIES = (
    "anthropic",
    "anthropic.resources",
    "dbos",
    "genai_prices.data",
    "git",
    "psycopg",
    "pytest",
    "sqlalchemy.dialects.postgresql",
    "sqlalchemy.dialects.sqlite",
)
_COMMANDS = ("fix", "status", "steer", "upkeep", "unattended.worker")
_OURS = (*(f"cli.commands.{name}" for name in _COMMANDS), "runtime.gc")

for name in (*_LIBRARIES, *(f"orchestrator.{name}" for name in _OURS)):
    import_module(name)
gc.freeze()
