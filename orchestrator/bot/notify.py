"""The notifier sends notifications to people outside the forge, through apprise."""

import asyncio
import logging
from collections.abc import Sequence

from pydantic import SecretStr

from orchestrator.secrets.redaction import redact
from worktrees.errors import MachineError

log = logging.getLogger(__name__)


class Notifier:
    def __init__(self, urls: Sequence[SecretStr]) -> None:
        self._apprise = None
        if not urls:
            return
        try:
            import apprise
        except ImportError:
            remedy = "Install `mergewright[notify]`, or empty `bot.notify`."
            raise MachineError("Notifications need apprise.", remedy) from None
        self._apprise = apprise.Apprise()
        for number, url in enumerate(urls, 1):
            if not self._apprise.add(url.get_secret_value()):
                # The URL holds a secret, so it is named by its place.
                raise MachineError(
                    f"Entry {number} of `bot.notify` is no apprise URL.", "Correct it."
                )

    async def send(self, title: str, body: str) -> None:
        """A notification that fails stops no work."""
        if self._apprise and not await asyncio.to_thread(
            self._apprise.notify, body=redact(body), title=redact(title), body_format="text"
        ):
            log.warning("A notification could not be sent: %s", title)
