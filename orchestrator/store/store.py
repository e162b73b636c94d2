"""The store's tables, behind one connection."""

from typing import Self

from orchestrator.config.settings import Settings
from orchestrator.store.checkpoints import Checkpoints
from orchestrator.store.database import StoreError, connect
from orchestrator.store.ledger import Ledger
from orchestrator.store.memos import Memos
from orchestrator.store.owners import Owners
from orchestrator.store.runs import Runs
from orchestrator.store.schema import migrate


class Store:
    def __init__(self, settings: Settings) -> None:
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"The state folder {settings.home} cannot be made: {error.strerror}.",
                "Point MERGEWRIGHT_HOME at a folder that you can write to.",
            ) from None
        url = settings.database_url and settings.database_url.get_secret_value()
        self.database = connect(url or None, settings.home)
        try:
            migrate(self.database)
        except BaseException:
            self.database.close()
            raise
        self.runs = Runs(self.database)
        self.ledger = Ledger(self.database)
        self.checkpoints = Checkpoints(self.database)
        self.memos = Memos(self.database)
        self.owners = Owners(self.database, settings.home)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    async def claim(self, run_id: str) -> bool:
        """Become a run's owner, unless a live process is."""
        owner = (await self.runs.owners([run_id])).get(run_id)
        if await self.owners.alive(owner):
            return False
        return await self.runs.hand_over(run_id, owner, self.owners.me)

    async def release(self, run_id: str) -> None:
        await self.runs.hand_over(run_id, self.owners.me, None)

    async def is_live(self, run_id: str) -> bool:
        return await self.owners.alive((await self.runs.owners([run_id])).get(run_id))
