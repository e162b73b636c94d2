import pytest

from worktrees.git.mirror import Mirror
from worktrees.pool.pool import Pool
from worktrees.project import Project
from worktrees.sandbox.options import SandboxOptions


@pytest.fixture
def open_pool(home):
    async def open_pool(source, *, trusted=True, sandbox=None, **project):
        mirror = await Mirror.open(str(getattr(source, "path", source)), home)
        base, options = await mirror.resolve(None), SandboxOptions(**sandbox or {})
        return await Pool.open(mirror, base, Project(**project), options, trusted=trusted)

    return open_pool


@pytest.fixture(
    params=[pytest.param(True, marks=pytest.mark.needs("bwrap")), False],
    ids=["bubblewrap", "no-sandbox"],
)
def either(request):
    """Sandbox options, with and without bubblewrap."""
    return {"enabled": request.param}


@pytest.fixture
def sh():
    async def sh(worktree, command, **options):
        done = await worktree.run(command, timeout=60, **options)
        assert done.exit_code == 0, done.output
        return done.output.strip()

    return sh
