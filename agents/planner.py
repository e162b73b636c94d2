"""The planner turns an issue into contracts, and code checks what it proposes."""

import re
from collections.abc import Sequence
from functools import partial
from graphlib import CycleError, TopologicalSorter
from itertools import combinations

from pydantic import Field, field_validator

from agents.briefs import Assignment
from agents.contract import WHOLE_REPOSITORY
from agents.loop.conversation import Conversation
from agents.loop.role import Closing, Role
from agents.loop.session import Session
from agents.outcome import Outcome
from agents.prompting import render
from agents.tools.bash import BASH
from agents.tools.forms import Form, Text, Texts
from agents.tools.tool import ToolError
from agents.tools.view import VIEW
from worktrees.scope import is_lock_file, matches

# An id ends up in a header, a ref, a path and a URL.
_SAFE_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,47}")
_WILDCARD = re.compile(r"\*+|\?")


class PlannedContract(Form, frozen=True):
    id: str = Field(description="A short name of letters, digits and hyphens, such as fix-parser.")
    goal: Text = Field(description="The behaviour that must hold when this contract is done.")
    scope: Texts = Field(
        WHOLE_REPOSITORY, description="Gitignore-style globs of all files that it may change."
    )
    depends_on: Texts = Field((), description="Ids of contracts whose changes it builds on.")

    @field_validator("scope")
    @classmethod
    def _empty_means_everything(cls, scope: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(glob.strip() for glob in scope if glob.strip()) or WHOLE_REPOSITORY


class Plan(Form, frozen=True):
    contracts: tuple[PlannedContract, ...]
    acceptance: Texts = Field(
        (), description="The issue's separate, checkable demands, if it makes several."
    )


async def plan(
    session: Session,
    assignment: Assignment,
    *,
    max_contracts: int,
    files: Sequence[str],
    setback: str = "",
) -> Outcome[Plan]:
    check = partial(check_plan, max_contracts=max_contracts, files=files)
    role = Role(
        system=render("planner"),
        assignment=assignment,
        task=render(
            "planner_task", assignment=assignment, max_contracts=max_contracts, setback=setback
        ),
        goal="Submit a plan for the issue, in as few steps as you can.",
        tools=(BASH, VIEW),
        closing=Closing("submit_plan", "Hand in the plan. This ends your work.", Plan, check),
    )
    return await Conversation(session, role).run()


def check_plan(plan: Plan, *, max_contracts: int, files: Sequence[str]) -> None:
    """Raises ToolError with what the planner must change."""
    contracts = plan.contracts
    if not 1 <= len(contracts) <= max_contracts:
        raise ToolError(f"A plan has 1 to {max_contracts} contracts; this has {len(contracts)}.")
    ids = [contract.id for contract in contracts]
    if len({name.lower() for name in ids}) < len(ids):
        raise ToolError("Two contracts have the same id.")
    for contract in contracts:
        _check_contract(contract, ids)
    before = _ancestors(contracts)
    for one, other in combinations(contracts, 2):
        parallel = one.id not in before[other.id] and other.id not in before[one.id]
        if parallel and (path := _shared_path(one.scope, other.scope, files)):
            raise ToolError(
                f"{one.id} and {other.id} would run in parallel, yet their scopes overlap: both "
                f"cover {path}. Merge them, narrow the scopes, or make one depend on the other."
            )


def _check_contract(contract: PlannedContract, ids: list[str]) -> None:
    if not _SAFE_ID.fullmatch(contract.id):
        raise ToolError(f"The id {contract.id!r} must be 1 to 48 letters, digits, - or _.")
    if not contract.goal.strip():
        raise ToolError(f"{contract.id} has no goal.")
    if unknown := [name for name in contract.depends_on if name not in ids]:
        raise ToolError(f"{contract.id} depends on {unknown[0]!r}, which is not in the plan.")
    for glob in contract.scope:
        if ".." in glob.split("/"):
            raise ToolError(f"The scope {glob!r} leads out of the repository.")
        try:
            matches([glob], "x")
        except (ValueError, re.error):
            raise ToolError(f"The scope {glob!r} is not a valid glob.") from None


def _ancestors(contracts: Sequence[PlannedContract]) -> dict[str, set[str]]:
    graph = {contract.id: contract.depends_on for contract in contracts}
    before: dict[str, set[str]] = {}
    try:
        for name in TopologicalSorter(graph).static_order():
            before[name] = set(graph[name]).union(*(before[parent] for parent in graph[name]))
    except CycleError as cycle:
        raise ToolError(f"The dependencies form a cycle: {' -> '.join(cycle.args[1])}.") from None
    return before


def _shared_path(one: Sequence[str], other: Sequence[str], files: Sequence[str]) -> str | None:
    # Scopes also cover files that do not exist yet, so each glob adds an example of itself.
    globs = (glob for glob in (*one, *other) if not glob.startswith("!"))
    examples = (_WILDCARD.sub("x", glob).removeprefix("./").lstrip("/") for glob in globs)
    paths = (*files, *(path + "x" * path.endswith("/") for path in examples))
    shared = (path for path in paths if matches(one, path) and matches(other, path))
    return next((path for path in shared if not is_lock_file(path)), None)
