"""This module parses a project's manifests, such as pyproject.toml and package.json."""

import configparser
import json
import tomllib
from typing import Any


def read_manifest(name: str, text: str) -> dict[str, Any] | None:
    """A TOML, JSON or INI file as nested tables, or None if it is malformed."""
    try:
        if name.endswith(".cfg"):
            parser = configparser.ConfigParser(interpolation=None, strict=False)
            parser.read_string(text)
            return {section: dict(parser[section]) for section in parser.sections()}
        data = json.loads(text or "{}") if name.endswith(".json") else tomllib.loads(text)
    except (ValueError, RecursionError, configparser.Error):
        return None
    return data if isinstance(data, dict) else None


def look_up(table: Any, path: str) -> Any:
    for key in path.split("."):
        table = table.get(key) if isinstance(table, dict) else None
    return table
