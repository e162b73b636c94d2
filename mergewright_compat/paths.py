"""This module keeps the released `is_plain_file`. The product uses `Confined`."""

from pathlib import Path


def is_plain_file(path: Path) -> bool:
    """False for a FIFO or a device, and for anything reached through a symbolic link."""
    return path.is_file() and path.resolve() == path
