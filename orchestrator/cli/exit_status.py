"""Every command exits with one of these statuses."""

from enum import IntEnum


class Exit(IntEnum):
    OK = 0
    FAILED = 1
    SETUP = 2
    NEEDS_PERSON = 3
    BUG = 70
    """EX_SOFTWARE in sysexits.h."""
