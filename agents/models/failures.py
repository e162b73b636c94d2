"""This module sorts a service's errors by who must act, in the same way for every provider."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from agents.models.model import Fault, ModelError

IN_A_STREAM = 200
"""The status of an error that arrives after the reply has begun."""

# Gateways and clouds word these in their own ways, and give them no code.
_NEEDS_RESTART = re.compile(
    r"(prompt|input) is too long|context[ _]?(length|limit|size|window)|maximum model length"
    r"|bound to a different conversation",
    re.IGNORECASE,
)
_ACCOUNT = re.compile(
    r"credit balance|(usage|spend)[ _]limit|data retention|insufficient_quota|billing|budget"
    r"|organization|workspace|region|inference_geo|cmek_|_attestation_|_confirmation_|api[ _]key",
    re.IGNORECASE,
)
_MODEL_ID = re.compile(
    r"(invalid|unknown|unsupported|no such) model|model_not_found|on-demand throughput"
    r"|model\b.{0,120}\b(is invalid|not found|does not exist|is not available|is pinned)"
    r"|not a valid model|does not support tools|tool choice requires",
    re.IGNORECASE,
)
_SPENT = ("enforced_spend_limit_reached", "contract_spend_limit_reached", "insufficient_quota")


class Outage(Exception):
    """A failure that waiting may cure."""

    def __init__(self, message: str, retry_after: float = 0.0) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Unreachable(Outage):
    """The connection failed, so the service itself has said nothing."""

    def __init__(self, cause: BaseException) -> None:
        super().__init__(f"The model's service could not be reached ({cause}).")


@dataclass(frozen=True)
class Variables:
    """What a remedy tells the user to check."""

    key: str
    address: str


ANTHROPIC = Variables("ANTHROPIC_API_KEY, or your other credentials", "ANTHROPIC_BASE_URL")
OPENAI = Variables("OPENAI_API_KEY", "OPENAI_BASE_URL")


def sort_failure(
    status: int, said: str, code: str | None, headers: Mapping[str, str], variables: Variables
) -> Outage | ModelError:
    said = " ".join(said.split())[:500]
    answered = "broke off its reply" if status == IN_A_STREAM else f"answered {status}"
    message = f"The model's service {answered}: {said}"
    if request_id := headers.get("request-id") or headers.get("x-request-id"):
        message += f" (request {request_id})"
    words = f"{code} {said}"
    if status == 413 or (status != 429 and _NEEDS_RESTART.search(words)):
        return ModelError(Fault.HISTORY, message)
    if remedy := _remedy(status, code, words, variables):
        return ModelError(Fault.SETUP, f"{message} {remedy}")
    if status in (IN_A_STREAM, 408, 409, 429) or status >= 500:
        return Outage(message, _retry_after(headers))
    return ModelError(Fault.SERVICE, message)


def _remedy(status: int, code: str | None, words: str, variables: Variables) -> str:
    if status == 401:
        return f"Check {variables.key}."
    if status == 403:
        return "Check that your credentials may use this model."
    if status == 404 or (status == 400 and _MODEL_ID.search(words)):
        return f"Check the model's id, and {variables.address} if you set it."
    if status == 402 or code in _SPENT or (status == 400 and _ACCOUNT.search(words)):
        return "Check your account."
    return ""


def _retry_after(headers: Mapping[str, str]) -> float:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        value = headers.get(name, "")
        if value.replace(".", "", 1).isdecimal():
            return float(value) * unit
    return 0.0
