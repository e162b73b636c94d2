"""These settings limit the unattended work of sweeps and the bot, and say who is notified."""

from typing import Literal

from pydantic import BaseModel, Field, SecretStr

PRIORITIES = {"critical": 3.0, "p0": 3.0, "high": 2.0, "p1": 2.0, "bug": 1.0, "low": -1.0}


class SweepOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[sweep]` table of the operator's settings."""

    label: str = Field("mergewright", min_length=1, description="The label that orders a fix.")
    limit: int = Field(5, gt=0, description="Issues taken on by one sweep.")
    max_open_prs: int = Field(
        5, gt=0, description="Open pull requests of ours at which sweeps and labels start no run."
    )
    max_daily_cost: float = Field(
        25, gt=0, description="Dollars that sweeps and the bot may spend in any 24 hours."
    )
    max_attempts: int = Field(
        3, gt=0, description="Failed runs after which an issue is parked until someone changes it."
    )
    max_failures: int = Field(3, gt=0, description="Failed runs in a row that stop a sweep.")
    priorities: dict[str, float] = Field(
        PRIORITIES, description="Points by label. `priority: high` and `priority/high` are `high`."
    )
    priority_weight: float = Field(10, ge=0, description="Score for each point of priority.")
    age_weight: float = Field(1, ge=0, description="Score for each week of age, up to eight.")
    failure_weight: float = Field(10, ge=0, description="Score lost for each failed run.")
    red_branch: bool = Field(False, description="Also take on a red default branch.")
    tasks_command: str | None = Field(
        None, description="A shell line that prints more work as JSON: `id`, `title` and `body`."
    )


class BotOptions(BaseModel, frozen=True, extra="forbid"):
    """The `[bot]` table of the operator's settings."""

    name: str = Field(
        "mergewright", pattern=r"^[\w-]+$", description="Commands start with `@` and this name."
    )
    shared_account: bool = Field(
        False, description="The token's account is also a person's, whose orders and reviews count."
    )
    poll_seconds: float = Field(
        30, ge=0, description="How often `serve` looks for lost webhooks. 0 turns polling off."
    )
    verify_pulls: bool = Field(
        True,
        description="Verify each push to a pull request. Non-writers get the gate alone.",
    )
    advisory: bool = Field(
        False, description="The check tells its verdict but always passes, so it blocks nothing."
    )
    merge_method: Literal["merge", "squash", "rebase"] | None = Field(
        None, description="How `merge` merges. By default, the first that the repository allows."
    )
    mergers: tuple[str, ...] = Field(
        (),
        description="Writers who may order `merge` where the bot cannot see whom a branch's rule "
        "lets merge. `*` is all of them.",
    )
    max_batch: int = Field(
        10, gt=0, description="Pull requests that `merge` tests together. 1 tests each by itself."
    )
    max_follow_ups: int = Field(
        3, ge=0, description="Hops that failed CI may start on one of our pull requests."
    )
    notify: tuple[SecretStr, ...] = Field(
        (), description="Apprise URLs that hear of escalations and get each sweep's digest."
    )
