"""A contract says what a worker must do, and within which limits."""

from pydantic import BaseModel

WHOLE_REPOSITORY = ("**",)


class Budget(BaseModel, frozen=True, extra="forbid"):
    """Hard limits on one hop. None leaves only the run's own limit."""

    steps: int = 100
    tool_calls: int | None = None
    tokens: int | None = None
    cost: float | None = None


class Contract(BaseModel, frozen=True, extra="forbid"):
    """One piece of an issue, held by one worker."""

    id: str
    goal: str
    owner: str
    deadline: float
    """Seconds of agent time, commands included, over all hops."""
    max_hops: int
    scope: tuple[str, ...] = WHOLE_REPOSITORY
    depends_on: tuple[str, ...] = ()
    tools: tuple[str, ...] | None = None
    """The tools that the owner may call. None allows all that its role has."""
    budget: Budget = Budget()
    expected_output: str = (
        "The change, in the worktree, and if it alters behaviour, a test that fails without it."
    )
    done_condition: str = "Any new tests pass, and no test that passed before is red or gone."
