import shutil
from contextlib import ExitStack

import pytest

from tests.durability.machines import Machine
from tests.scenarios.conftest import cli, play
from tests.servers.postgres import PostgresServer

__all__ = ["cli", "play"]


@pytest.fixture
def machines(tmp_path, repo, play):
    """Makes a machine with a home of that name, and these settings."""
    with ExitStack() as made:
        yield lambda name, **settings: made.enter_context(
            Machine(tmp_path / name, repo, play.server.url, **settings)
        )


@pytest.fixture
def machine(machines):
    """Has the same home as `cli`."""
    return machines("home")


@pytest.fixture(scope="session")
def postgres():
    if not shutil.which("initdb"):
        pytest.skip("not installed: initdb")
    with PostgresServer() as server:
        yield server


@pytest.fixture
def url(postgres):
    postgres.start()
    return postgres.new_database()
