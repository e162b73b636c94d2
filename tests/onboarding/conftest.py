from tests.scenarios.conftest import cli, play  # noqa: F401
