import pytest

from tests.agents.rig import rigged


@pytest.fixture
async def rig(request, monkeypatch, home):
    async with rigged(request, monkeypatch, home) as rig:
        yield rig
