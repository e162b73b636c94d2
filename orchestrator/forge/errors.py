"""These errors say how a request to a forge failed."""

import json
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from worktrees.errors import OutageError, SetupError

REMEDIES = {
    200: "Check MERGEWRIGHT_FORGE__API_URL.",
    301: "Check MERGEWRIGHT_FORGE__API_URL.",
    401: "Check the token in MERGEWRIGHT_FORGE__TOKEN or GITHUB_TOKEN, or the App's id and key.",
    403: "The token needs write access to contents, issues, pull requests and commit statuses.",
}
ACTIONS_BARRED = "GitHub Actions is not permitted to create"
ALLOW_ACTIONS = (
    'Turn on "Allow GitHub Actions to create and approve pull requests" under Settings, Actions, '
    "General, for the repository and its organisation, or give the Action an App's id and key."
)


class Refused(SetupError):
    """The forge said no, and will say so again."""

    def __init__(self, request: str, status: int, headers: Mapping[str, str], text: str) -> None:
        self.status = status
        self.text = text
        message = text
        with suppress(ValueError, KeyError, TypeError):
            answer = json.loads(text)
            message = str(answer["message"])
            if isinstance(errors := answer.get("errors"), list) and errors:
                message = f"{message.rstrip('.')}: {'; '.join(map(_reason, errors))}"
        remedy = REMEDIES.get(status, "")
        needs = headers.get("x-accepted-github-permissions") or headers.get(
            "x-accepted-oauth-scopes"
        )
        if needs and status in (403, 404):
            remedy = f"The token needs: {needs}."
        if ACTIONS_BARRED in message:
            remedy = ALLOW_ACTIONS
        said = "".join(filter(str.isprintable, " ".join(message.split())[:600])).rstrip(".")
        super().__init__(f"The forge answered {request} with HTTP {status}: {said}.", remedy)


def _reason(error: Any) -> str:
    """An entry of `errors` is a sentence, or holds one, or names a field and a code."""
    if not isinstance(error, dict):
        return str(error)
    named = (str(error[key]) for key in ("resource", "field", "code") if error.get(key))
    return str(error.get("message") or " ".join(named))


class ForgeDown(OutageError):
    """An outage or a rate limit outlasted the retries. Trying later may work."""

    REMEDY = "Check the forge's address, or try again later."

    def __init__(self, url: str, problem: str) -> None:
        super().__init__(f"The forge at {url} is not available ({problem}).", self.REMEDY)


class NoSuchThread(SetupError):
    """The issue or pull request never was, or has been deleted."""


class OutOfRequests(Exception):
    """The ration of requests is used up."""
