"""These functions each make one small model call. A run goes on if the answer is unusable."""

import json
from collections.abc import Sequence
from typing import TypeVar

from pydantic import Field

from agents.briefs import Objection
from agents.loop.events import Advised
from agents.loop.model_call import ask_aside
from agents.loop.session import Session
from agents.prompting import render
from agents.tools.forms import Form, Text, Texts, schema_of, strictly

T = TypeVar("T", bound=Form)

_MOST_LESSONS = 3
_LONGEST_LESSON = 300


class Reflection(Form, frozen=True):
    kind: str = Field(description="The kind of failure, in two or three words.")
    evidence: Text = Field(description="The few lines that show it.")
    hypothesis: Text = Field(description="The likeliest reason why the attempt failed.")
    strategy: Text = Field(description="What to do differently, starting with the first step.")


class Relation(Form, frozen=True):
    related: bool
    confidence: float = Field(ge=0, le=1)


class Lessons(Form, frozen=True):
    lessons: Texts


class Choice(Form, frozen=True):
    candidate: int = Field(description="The number of the best candidate.")


async def reflect(
    session: Session, goal: str, summary: str, objections: Sequence[Objection]
) -> Reflection | None:
    prompt = render("reflection", goal=goal, summary=summary, objections=objections)
    return await _advise(session, "reflection", prompt, Reflection)


async def classify(session: Session, goal: str, message: str) -> Relation | None:
    """Whether a person's message belongs to the goal."""
    prompt = render("classification", goal=goal, message=message)
    return await _advise(session, "classifier", prompt, Relation)


async def lessons(session: Session, issue: str, summary: str, diff: str) -> tuple[str, ...]:
    prompt = render("lessons", issue=issue, summary=summary, diff=diff, most=_MOST_LESSONS)
    answer = await _advise(session, "lessons", prompt, Lessons)
    lines = (" ".join(lesson.split()) for lesson in (answer.lessons if answer else ()))
    return tuple(line for line in lines if 0 < len(line) <= _LONGEST_LESSON)[:_MOST_LESSONS]


async def pick(
    session: Session, issue: str, diffs: Sequence[str], disagreements: Sequence[str] = ()
) -> int | None:
    """The index of the best of several changes. `disagreements` are calls on which they differ."""
    prompt = render("pick", issue=issue, diffs=diffs, disagreements=disagreements)
    answer = await _advise(session, "picker", prompt, Choice)
    return answer.candidate - 1 if answer and 1 <= answer.candidate <= len(diffs) else None


async def _advise(session: Session, role: str, prompt: str, form: type[T]) -> T | None:
    async def ask() -> Advised:
        tool = {"name": "answer", "description": "Give your answer."}
        tools = [strictly(tool | {"input_schema": schema_of(form)})]
        asked = await ask_aside(session, role, prompt, tools)
        return Advised(role=role, prompt=prompt, answer=asked)

    asked = (await session.journal.step(role, Advised, ask)).answer
    if not asked.whole:
        return None
    # A tool call cannot be forced, so an answer may come as JSON in prose.
    braced = asked.text[asked.text.find("{") : asked.text.rfind("}") + 1]
    try:
        return form.model_validate(asked.calls[0]["input"] if asked.calls else json.loads(braced))
    except ValueError:
        return None
