"""The worker takes one contract, and changes files until that contract is met."""

from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, Field

from agents.advice import Reflection
from agents.briefs import Assignment, Objection
from agents.contract import Contract
from agents.loop.conversation import Conversation
from agents.loop.role import Closing, Proofread, Role
from agents.loop.session import Session
from agents.outcome import Outcome
from agents.prompting import render
from agents.tools.bash import BASH
from agents.tools.edit import edit_tool
from agents.tools.forms import AnyCase, Form, Text
from agents.tools.tool import Tool
from agents.tools.view import VIEW


class WorkOrder(BaseModel, frozen=True, extra="forbid"):
    assignment: Assignment
    contract: Contract
    hop: int
    objections: tuple[Objection, ...] = ()
    reflection: Reflection | None = None
    earlier: str = ""
    """The last hop's summary."""
    dependencies: dict[str, str] = {}
    """What the finished contracts that this one depends on reported."""
    diagnose: bool = False
    diff: str = ""
    """What the earlier hops have changed."""
    blocked_before: tuple[Objection, ...] = ()
    """The blocking issues of earlier reviews that are not among `objections`."""


class WorkReport(Form, frozen=True):
    status: Annotated[Literal["done", "blocked", "already_fixed", "cannot_reproduce"], AnyCase]
    summary: Text = Field(
        description="For the maintainer: the cause, what you changed and why, and anything left "
        "undone. It becomes the commit message's body, so write plain paragraphs and lists. If "
        "blocked, the question or decision that would unblock you."
    )
    evidence: Text = Field("", description="The commands that show it, and what they printed.")
    title: str = Field("", description="A commit subject in the imperative, under 70 characters.")
    dispute: Text = Field(
        "",
        description="Only if a reviewer's blocking issue or its command is wrong: your evidence.",
    )


async def work(
    session: Session,
    order: WorkOrder,
    *,
    tools: Sequence[Tool] = (),
    proofread: Proofread[WorkReport] | None = None,
) -> Outcome[WorkReport]:
    contract = order.contract
    role = Role(
        system=render("worker"),
        assignment=order.assignment,
        task=render("worker_task", order=order),
        goal=f"Diagnose, changing nothing: {contract.goal}" if order.diagnose else contract.goal,
        findings=tuple(f"{item.kind}: {item.message}" for item in order.objections),
        tools=(BASH, VIEW, edit_tool(() if order.diagnose else contract.scope), *tools),
        allowed=contract.tools,
        closing=Closing(
            "finish",
            "End your work and report. The files are taken as they stand.",
            WorkReport,
            proofread=proofread,
        ),
    )
    return await Conversation(session, role).run()


def render_order(order: WorkOrder) -> str:
    """The whole order as one text, for an agent that has tools and a loop of its own."""
    return render("outside_worker", order=order, assignment=order.assignment)
