"""These errors say how a request to a forge failed."""

import json
from collections.abc import Mapping
from contextlib import suppress

from worktrees.errors import OutageError, SetupError

REMEDIES = {
    200: "Check MERGEWRIGHT_FORGE__API_URL.",
    301: "Check MERGEWRIGHT_FORGE__API_URL.",
    401: "Check the token in MERGEWRIGHT_FORGE__TOKEN or GITHUB_TOKEN, or the App's id and key.",
    403: "The token needs write access to contents, issues, pull requests and commit statuses.",
}


class Refused(SetupError):
    """The forge said no, and will say so again."""

    def __init__(self, request: str, status: int, headers: Mapping[str, str], text: str) -> None:
        self.status = status
        self.text = text
        message = text
        with suppress(ValueError, KeyError, TypeError):
            message = str(json.loads(text)["message"])
        remedy = REMEDIES.get(status, "")
        needs = headers.get("x-accepted-github-permissions") or headers.get(
            "x-accepted-oauth-scopes"
        )
        if needs and status in (403, 404):
            remedy = f"The token needs: {needs}."
        said = "".join(filter(str.isprintable, " ".join(message.split())[:300])).rstrip(".")
        super().__init__(f"The forge answered {request} with HTTP {status}: {said}.", remedy)


class ForgeDown(OutageError):
    """An outage or a rate limit outlasted the retries. Trying later may work."""

    REMEDY = "Check the forge's address, or try again later."

    def __init__(self, url: str, problem: str) -> None:
        super().__init__(f"The forge at {url} is not available ({problem}).", self.REMEDY)


class OutOfRequests(Exception):
    """The ration of requests is used up."""
