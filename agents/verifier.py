"""The verifier tries to break a change, and gives a verdict with evidence."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from agents.briefs import Assignment, Objection
from agents.contract import WHOLE_REPOSITORY
from agents.loop.conversation import Conversation
from agents.loop.role import Closing, Proofread, Role
from agents.loop.session import Session
from agents.outcome import Outcome
from agents.prompting import render
from agents.tools.artifacts import Artifacts
from agents.tools.bash import BASH
from agents.tools.edit import edit_tool
from agents.tools.forms import AnyCase, Form, Label, Text, Texts
from agents.tools.tool import Tool
from agents.tools.view import VIEW

# What git prints for a file that is binary or too large to compare.
_ONLY_NAMED = re.compile(r"^Binary files .* differ$", re.MULTILINE)


class ReviewBrief(BaseModel, frozen=True, extra="forbid"):
    assignment: Assignment
    diff: str
    base: str = ""
    """The commit that the diff starts from, so that the verifier can run the old code."""
    contracts: dict[str, str] = {}
    """Goals, by contract id."""
    questions: tuple[Objection, ...] = ()
    notes: tuple[Objection, ...] = ()
    proof: tuple[str, ...] = ()
    claim: str = ""
    """A non-fix to check, such as "already fixed", with its evidence."""
    focus: Literal["correctness", "security"] = "correctness"
    blocked_before: tuple[Objection, ...] = ()
    """The blocking issues of earlier reviews, each with what became of its command."""
    disputes: tuple[str, ...] = ()
    """Why workers hold some of those to be mistaken."""


def _asking_for(*fields: str) -> ConfigDict:
    """Ask for fields whose absence is not an error, but weighed by whoever reads the verdict."""
    return ConfigDict(frozen=True, json_schema_extra={"required": list(fields)})


class BlockingIssue(Form):
    model_config = _asking_for("contract", "summary", "evidence")
    contract: str = Field("", description="The id of the contract whose owner must fix it.")
    summary: Text = Field(description="What is wrong, and where.")
    evidence: Text = Field("", description="The command or input, what it gave, and what is right.")
    command: Text = Field(
        "",
        description="A bash line that exits non-zero while the fault is there, and 0 once it is "
        "mended. It runs at the root of a clean copy, without any file of yours.",
    )


class Answer(Form):
    model_config = _asking_for("finding", "evidence")
    finding: str = Field(description="The question's kind, exactly as given.")
    evidence: Text = Field("", description="What you ran or read that shows it is no fault here.")


class AcceptanceAnswer(Form):
    model_config = _asking_for("item", "met", "evidence")
    item: Label = Field(description="The item's number.")
    met: bool
    evidence: Text = ""


class Verdict(Form):
    model_config = _asking_for("verdict", "blocking_issues", "evidence", "confidence")
    verdict: Annotated[Literal["pass", "revise", "needs_human"], AnyCase]
    blocking_issues: tuple[BlockingIssue, ...] = ()
    answers: tuple[Answer, ...] = ()
    evidence: Text = Field("", description="What you ran and saw.")
    confidence: float = Field(ge=0, le=1, description="How likely your verdict is to be right.")
    acceptance: tuple[AcceptanceAnswer, ...] = ()
    remarks: Texts = Field(
        (), description="What does not block, but a maintainer should know. One sentence each."
    )


async def review(
    session: Session,
    brief: ReviewBrief,
    *,
    tools: Sequence[Tool] = (),
    proofread: Proofread[Verdict] | None = None,
) -> Outcome[Verdict]:
    diff = await Artifacts(session.artifacts).fit(brief.diff, limit=150_000)
    whole = diff == brief.diff and not _ONLY_NAMED.search(diff)
    role = Role(
        system=render("verifier"),
        assignment=brief.assignment,
        task=render("verifier_task", brief=brief, diff=diff, whole=whole),
        goal=f"Try to break the change ({brief.focus})." if brief.diff else "Check the claim.",
        findings=tuple(f"{item.kind}: {item.message}" for item in brief.questions),
        tools=(BASH, VIEW, edit_tool(WHOLE_REPOSITORY), *tools),
        closing=Closing(
            "submit_verdict",
            "Hand in your verdict. This ends your work.",
            Verdict,
            proofread=proofread,
        ),
    )
    return await Conversation(session, role).run()
