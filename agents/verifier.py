"""The verifier tries to break a change, and gives a verdict with evidence."""

import re
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field

from agents.briefs import Assignment, Objection
from agents.contract import WHOLE_REPOSITORY
from agents.loop.conversation import Conversation
from agents.loop.role import Closing, Role
from agents.loop.session import Session
from agents.outcome import Outcome
from agents.prompting import render
from agents.tools.artifacts import Artifacts
from agents.tools.bash import BASH
from agents.tools.edit import edit_tool
from agents.tools.forms import AnyCase, Form, Text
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


def _asking_for(*fields: str) -> ConfigDict:
    """Ask for fields whose absence is not an error, but weighed by whoever reads the verdict."""
    return ConfigDict(frozen=True, json_schema_extra={"required": list(fields)})


class BlockingIssue(Form):
    model_config = _asking_for("contract", "summary", "evidence")
    contract: str = Field("", description="The id of the contract whose owner must fix it.")
    summary: Text = Field(description="What is wrong, and where.")
    evidence: Text = Field("", description="The command or input, what it gave, and what is right.")


class Answer(Form):
    model_config = _asking_for("finding", "evidence")
    finding: str = Field(description="The question's kind, exactly as given.")
    evidence: Text = Field("", description="What you ran or read that shows it is no fault here.")


class AcceptanceAnswer(Form):
    model_config = _asking_for("item", "met", "evidence")
    item: str = Field(description="The item's text, exactly as given.")
    met: bool
    evidence: Text = ""


class Verdict(Form):
    model_config = _asking_for("verdict", "blocking_issues", "evidence", "confidence")
    verdict: Annotated[Literal["pass", "revise", "needs_human"], AnyCase]
    blocking_issues: tuple[BlockingIssue, ...] = ()
    answers: tuple[Answer, ...] = ()
    evidence: Text = Field("", description="What you ran and saw, then any lesser remarks.")
    confidence: float = Field(ge=0, le=1, description="How likely your verdict is to be right.")
    acceptance: tuple[AcceptanceAnswer, ...] = ()


async def review(session: Session, brief: ReviewBrief) -> Outcome[Verdict]:
    diff = await Artifacts(session.artifacts).fit(brief.diff, limit=150_000)
    whole = diff == brief.diff and not _ONLY_NAMED.search(diff)
    role = Role(
        system=render("verifier"),
        assignment=brief.assignment,
        task=render("verifier_task", brief=brief, diff=diff, whole=whole),
        goal=f"Try to break the change ({brief.focus})." if brief.diff else "Check the claim.",
        findings=tuple(f"{item.kind}: {item.message}" for item in brief.questions),
        tools=(BASH, VIEW, edit_tool(WHOLE_REPOSITORY)),
        closing=Closing("submit_verdict", "Hand in your verdict. This ends your work.", Verdict),
    )
    return await Conversation(session, role).run()
