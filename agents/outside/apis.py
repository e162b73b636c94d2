"""This module says where outside workers' model APIs are, and what may be asked of them."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from agents.models.credentials import api_key, openai_key
from agents.outside.reach import remote_parts

FREE_PATH = "/v1/messages/count_tokens"


@dataclass(frozen=True)
class ModelApi:
    name: str
    url: str
    """What precedes `/v1`."""
    paths: tuple[str, ...]
    key_variable: str
    key: str = field(repr=False)
    """Empty when the operator has none."""


def anthropic_api() -> ModelApi:
    url = os.environ.get("ANTHROPIC_BASE_URL", "").strip() or "https://api.anthropic.com"
    paths = ("/v1/messages", FREE_PATH)
    return ModelApi("anthropic", url.rstrip("/"), paths, "ANTHROPIC_API_KEY", api_key())


def openai_api() -> ModelApi:
    url = os.environ.get("OPENAI_BASE_URL", "").strip() or "https://api.openai.com"
    paths = ("/v1/responses", "/v1/responses/compact")
    root = url.rstrip("/").removesuffix("/v1")
    return ModelApi("openai", root, paths, "OPENAI_API_KEY", openai_key())


def variables(api: ModelApi, url: str, key: str) -> dict[str, str]:
    """What makes the API's usual clients talk to `url`."""
    base = {"OPENAI_BASE_URL": f"{url}/v1"} if api.name == "openai" else {"ANTHROPIC_BASE_URL": url}
    return base | {api.key_variable: key}


def forbidden_feature(request: Mapping[str, Any]) -> str:
    """The name of anything in a request that cannot be metered or would leave the sandbox."""
    return ", ".join(dict.fromkeys(remote_parts(request)))
