"""`Pages` renders self-contained HTML, whose inline style and script are allowed by hash."""

import base64
import hashlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from orchestrator.gate.findings import Judgement
from orchestrator.gate.summary import (
    describe_change,
    describe_counts,
    describe_exercise,
    lacks_proof,
    without_proof,
)
from orchestrator.insight import wording
from orchestrator.insight.remarks import place_remarks
from orchestrator.insight.ruling_story import RulingStory
from orchestrator.insight.story import Story
from orchestrator.insight.timeline import lay_out


@dataclass(frozen=True)
class Pages:
    packages: tuple[str, ...] = ("orchestrator.insight",)
    """Those whose `templates` folders are searched."""
    styles: tuple[str, ...] = ("base.css", "story.css")
    scripts: tuple[str, ...] = ()

    @cached_property
    def policy(self) -> str:
        """The Content-Security-Policy, as far as a `meta` element can carry it."""
        policy = (
            f"default-src 'none'; img-src data:; base-uri 'none'; style-src {_hash(self._style)}"
        )
        if not self.scripts:
            return f"{policy}; form-action 'none'"
        return f"{policy}; form-action 'self'; connect-src 'self'; script-src {_hash(self._script)}"

    def render(self, template: str, **values: Any) -> str:
        inline = {"policy": self.policy, "style": self._style, "script": self._script}
        return self._environment.get_template(template).render(**inline, **values)

    @cached_property
    def _style(self) -> Markup:
        return self._joined(self.styles)

    @cached_property
    def _script(self) -> Markup:
        return self._joined(self.scripts)

    def _joined(self, names: tuple[str, ...]) -> Markup:
        return Markup("\n".join(self._environment.get_template(name).render() for name in names))

    @cached_property
    def _environment(self) -> Environment:
        environment = Environment(
            loader=ChoiceLoader([PackageLoader(package) for package in self.packages]),
            autoescape=True,
            undefined=StrictUndefined,
            finalize=_as_text,
            trim_blocks=True,
            lstrip_blocks=True,
        )
        for name in ("ago", "clock", "counted", "dollars", "duration", "repo_name", "spaced"):
            environment.filters[name] = getattr(wording, name)
        environment.globals.update(
            lay_out=lay_out,
            without_proof=without_proof,
            describe_evidence=_evidence,
            describe_exercise=describe_exercise,
            place_remarks=place_remarks,
        )
        return environment


def export(story: Story | RulingStory) -> str:
    """One page with no script, that loads nothing."""
    if isinstance(story, RulingStory):
        return Pages().render("ruling.html", story=story, frame="page.html")
    return Pages().render("export.html", story=story)


def _evidence(judgement: Judgement) -> dict[str, str]:
    proof = f"none: {without_proof(judgement)}" if lacks_proof(judgement) else ""
    said = {
        "Change": describe_change(judgement),
        "Proof": "\n".join(judgement.proof.fail_to_pass) or proof,
        "Tests": describe_counts(judgement),
    }
    return {label: text for label, text in said.items() if text} | describe_exercise(judgement)


def _as_text(value: object) -> object:
    return wording.visible(value) if type(value) is str else value


def _hash(source: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(source.encode()).digest()).decode()}'"
