"""This module checks, before any work starts, that there are credentials for the model."""

import os
from importlib.util import find_spec

from agents.models.options import ModelOptions
from worktrees.errors import MachineError

# The clouds have many sources of credentials, which their own libraries search at the first
# request. Only what is sure to be needed is checked here.
_CLOUDS = {
    "bedrock": ("botocore", ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE")),
    "vertex": ("google.auth", ("CLOUD_ML_REGION",)),
}


def check_credentials(options: ModelOptions) -> None:
    if options.provider == "anthropic":
        _check_key()
        return
    module, variables = _CLOUDS[options.provider]
    if not (find_spec(module.partition(".")[0]) and find_spec(module)):
        raise MachineError(
            f"The {options.provider} provider is not installed.",
            f"Install Mergewright with its extra: mergewright[{options.provider}].",
        )
    if not any(os.environ.get(name) for name in variables):
        raise MachineError(f"No region is set for {options.provider}.", f"Set {variables[0]}.")


def api_key() -> str:
    """The key, without the white space that a paste or a key file leaves around it."""
    values = (os.environ.get(name, "") for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
    return next((value.strip() for value in values if value.strip()), "")


def _check_key() -> None:
    key = api_key()
    if not key:
        raise MachineError(
            "No API key was found.",
            "Set ANTHROPIC_API_KEY, or try `mergewright demo`, which needs none.",
        )
    if not (key.isascii() and key.isprintable()):
        raise MachineError(
            "The API key holds characters that no key has.", "Copy it to ANTHROPIC_API_KEY again."
        )
