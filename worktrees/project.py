"""`Project` says how a repository is installed, built and tested."""

from typing import Annotated, NamedTuple

from pydantic import BaseModel, BeforeValidator, Field

Strings = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: (value,) if isinstance(value, str) else value)
]
"""A list that may be written as one string."""


class PolicyRule(NamedTuple):
    """The weight of one kind of finding: under a glob, or everywhere if that is empty."""

    glob: str
    kind: str
    weight: str


class Project(BaseModel, frozen=True, extra="forbid"):
    """The commands and paths that a repository's `mergewright.toml` may set."""

    setup: str = Field("", description="Installs dependencies. The only command with a network.")
    format: str = Field("", description="Runs on a worker's change before the gate.")
    build: str = Field("", description="Runs before `check`.")
    check: Strings = Field((), description="The test command, or one for each workspace.")
    lint: Strings = Field((), description="Further commands that must not turn red.")
    services: Strings = Field((), description="Start what tests need, inside the sandbox.")
    tests: Strings = Field((), description="Globs of test files, beside the usual names.")
    protected: Strings = Field((), description="Globs that only a person may approve changes to.")
    ignored_files: Strings = Field(
        (), description="Git-ignored files of the checkout that commands may read, such as `.env`."
    )
    max_diff_lines: int = Field(1500, gt=0, description="A larger change goes to a person.")
    check_slack: int = Field(
        30,
        gt=0,
        description="A change's check counts as hung after ten times the base's time and this "
        "many seconds.",
    )
    policy: tuple[PolicyRule, ...] = Field(
        (), description="A table that sets the weight of [kinds of finding](findings.md#policy)."
    )
