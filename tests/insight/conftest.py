from tests.scenarios.conftest import cli, play

__all__ = ["cli", "play"]
