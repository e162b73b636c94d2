"""This module checks, before any work starts, that there are credentials for the model."""

import os
from collections.abc import Mapping
from importlib.util import find_spec
from pathlib import Path

from agents.models.options import ModelOptions
from worktrees.errors import MachineError

# The clouds have many sources of credentials, which their own libraries search at the first
# request. Only what is sure to be needed is checked here.
_CLOUDS = {
    "bedrock": ("botocore", ("AWS_REGION", "AWS_DEFAULT_REGION", "AWS_PROFILE")),
    "vertex": ("google.auth", ("CLOUD_ML_REGION",)),
}


def check_credentials(options: ModelOptions, needed: Mapping[str, str] | None = None) -> None:
    """`needed` holds the models that will be asked, by setting. The default is all of them."""
    models = needed or options.needed()
    providers = {options.provider_of(model): role for role, model in reversed([*models.items()])}
    for provider, role in providers.items():
        try:
            _check_provider(provider)
        except MachineError as error:
            if len(providers) == 1:
                raise
            cause = f"{error.cause} It is needed for models.{role}, which is {models[role]}."
            raise MachineError(cause, error.remedy) from None


def _check_provider(provider: str) -> None:
    if provider == "anthropic":
        if api_key() or not _has_signed_in():
            remedy = "Set ANTHROPIC_API_KEY, or try `mergewright demo`, which needs none."
            _check_key(api_key(), "ANTHROPIC_API_KEY", remedy)
    elif provider == "openai":
        _check_installed(provider, "openai")
        if openai_key() or not os.environ.get("OPENAI_BASE_URL", "").strip():
            remedy = "Set OPENAI_API_KEY, or OPENAI_BASE_URL for a server that needs none."
            _check_key(openai_key(), "OPENAI_API_KEY", remedy)
    else:
        module, variables = _CLOUDS[provider]
        _check_installed(provider, module)
        if not any(os.environ.get(name) for name in variables):
            raise MachineError(f"No region is set for {provider}.", f"Set {variables[0]}.")


def api_key() -> str:
    """The key, without the white space that a paste or a key file leaves around it."""
    values = (os.environ.get(name, "") for name in ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"))
    return next((value.strip() for value in values if value.strip()), "")


def openai_key() -> str:
    return os.environ.get("OPENAI_API_KEY", "").strip()


def _has_signed_in() -> bool:
    """Whether the SDK finds a profile or a workload identity. It is slow to load, so it is asked
    only where there is a sign of one."""
    folder = Path(os.environ.get("ANTHROPIC_CONFIG_DIR") or Path.home() / ".config/anthropic")
    chosen = os.environ.get("ANTHROPIC_PROFILE") or os.environ.get("ANTHROPIC_FEDERATION_RULE_ID")
    if not (chosen or (folder / "configs").is_dir()):
        return False
    import anthropic

    try:
        with anthropic.Anthropic() as client:
            return client.credentials is not None
    except anthropic.AnthropicError as error:
        remedy = "Mend the profile, or set ANTHROPIC_API_KEY."
        raise MachineError(f"The Anthropic profile cannot be used: {error}", remedy) from None


def _check_installed(provider: str, module: str) -> None:
    if not (find_spec(module.partition(".")[0]) and find_spec(module)):
        raise MachineError(
            f"The {provider} provider is not installed.",
            f"Install Mergewright with its extra: mergewright[{provider}].",
        )


def _check_key(key: str, variable: str, remedy: str) -> None:
    if not key:
        raise MachineError("No API key was found.", remedy)
    if not (key.isascii() and key.isprintable()):
        raise MachineError(
            "The API key holds characters that no key has.", f"Copy it to {variable} again."
        )
