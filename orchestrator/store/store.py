"""`Store` gives access to all the tables through one database connection."""

from pathlib import Path
from typing import Self

from orchestrator.config.settings import Settings
from orchestrator.store.charges import Charges
from orchestrator.store.checkpoints import Checkpoints
from orchestrator.store.database import Database, StoreError
from orchestrator.store.memos import Memos
from orchestrator.store.owners import Owners
from orchestrator.store.rulings import Rulings
from orchestrator.store.runs import Runs
from orchestrator.store.schema import migrate
from orchestrator.store.sqlite import Sqlite
from orchestrator.store.titles import Titles


class Store:
    def __init__(self, settings: Settings) -> None:
        try:
            settings.home.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(
                f"The state folder {settings.home} cannot be made: {error.strerror}.",
                "Point MERGEWRIGHT_HOME at a folder that you can write to.",
            ) from None
        self.database = _connect(settings)
        try:
            migrate(self.database)
        except BaseException:
            self.database.close()
            raise
        self.runs = Runs(self.database)
        self.rulings = Rulings(self.database)
        self.titles = Titles(self.database)
        self.ledger = Charges(self.database)
        self.memos = Memos(self.database)
        # All who share a file must see each other's locks, whatever their homes.
        folder = self.database.path.parent if isinstance(self.database, Sqlite) else settings.home
        self.owners = Owners(self.database, folder)
        self.checkpoints = Checkpoints(self.database, self.owners.me)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.database.close()

    async def claim(self, run_id: str) -> bool:
        """Become a run's owner, unless another live process is."""
        owner = (await self.runs.owners([run_id])).get(run_id)
        if owner != self.owners.me and await self.owners.alive(owner):
            return False
        return await self.runs.hand_over(run_id, owner, self.owners.me)

    async def release(self, run_id: str) -> None:
        await self.runs.hand_over(run_id, self.owners.me, None)

    async def is_live(self, run_id: str) -> bool:
        return await self.owners.alive((await self.runs.owners([run_id])).get(run_id))


def _connect(settings: Settings) -> Database:
    url = settings.database_url.get_secret_value().strip() if settings.database_url else ""
    if not url:
        return Sqlite(settings.home / "state.db")
    if url.startswith("sqlite:///"):
        return Sqlite(Path(url.removeprefix("sqlite:///")).resolve())
    if url.startswith(("postgresql://", "postgres://", "postgresql+psycopg://")):
        from orchestrator.store.postgres import Postgres

        return Postgres(url, settings.database_patience)
    raise StoreError(
        "The database URL is of an unknown kind.",
        "Write postgresql://user:password@host/name, or unset it to use SQLite.",
    )
