"""This module writes a verdict for any CI: as the bot's Markdown, and as SARIF 2.1.0."""

import json
import os
from importlib.metadata import version
from pathlib import Path
from typing import Any
from urllib.parse import quote

from orchestrator.api.opening import TextOrPath
from orchestrator.api.results import VerifyResult
from orchestrator.bot import wording
from orchestrator.changes.verify import Verification
from orchestrator.gate.findings import Finding, Weight
from orchestrator.gate.kinds import Kind
from orchestrator.gate.policy import SETTINGS_FILE
from worktrees.errors import InputError
from worktrees.files import as_typed

_OF_THE_RUN = {"verdict", "base", "commit", "quick"}
_LEVELS = {
    Weight.VETO: "error",
    Weight.HOLD: "error",
    Weight.QUESTION: "warning",
    Weight.NOTE: "note",
}


def writable(name: TextOrPath) -> Path:
    """Found out before the tests run, and not after."""
    path = as_typed(os.fspath(name))
    there = path.exists() or path.parent.is_dir()
    if path.is_dir() or not (there and os.access(path if path.exists() else path.parent, os.W_OK)):
        raise InputError(f"Cannot write to {path}.", "Name a file in a folder that is yours.")
    return path


def markdown(result: VerifyResult) -> str:
    found = Verification(
        base=result.base,
        commit=result.commit,
        judgement=result,
        review=result.review,
        cost=result.cost,
    )
    return wording.verdict(result.commit, found) + "\n"


def sarif(result: VerifyResult) -> str:
    """A question that the verifier has answered is a note. What blocks its review is an error."""
    review, results = result.review, []
    for finding in result.findings:
        level = "note" if review and review.answer_to(finding) else _LEVELS[finding.weight]
        facts = {"weight": finding.weight, "evidence": finding.evidence}
        results.append(_result(finding.kind, level, finding.message, finding, facts))
    for blocker in review.blockers if review else ():
        facts = {"evidence": blocker.evidence}
        results.append(_result("verifier", "error", blocker.summary, None, facts))
    rules = [_rule(name) for name in dict.fromkeys(each["ruleId"] for each in results)]
    run = {
        "tool": {
            "driver": {"name": "Mergewright", "version": version("mergewright"), "rules": rules}
        },
        "results": results,
        "properties": result.model_dump(mode="json", include=_OF_THE_RUN, exclude_none=True),
    }
    return json.dumps({"version": "2.1.0", "runs": [run]}, indent=2) + "\n"


def _rule(name: str) -> dict[str, Any]:
    rule = {"id": name, "shortDescription": {"text": name.replace("_", " ").capitalize()}}
    if name in set(Kind):
        kind = Kind[name.upper()]
        rule["help"] = {"text": f"{kind.advice} See {kind.anchor} in Mergewright's manual."}
    return rule


def _result(
    rule: str, level: str, text: str, at: Finding | None, facts: dict[str, str]
) -> dict[str, Any]:
    # Code scanning refuses a result with no place, so the settings file stands for the project.
    file, line = (at.file, at.line) if at and at.file else (SETTINGS_FILE, None)
    place = {
        "artifactLocation": {"uri": quote(file, errors="surrogateescape")},
        "region": {"startLine": line or 1},
    }
    return {
        "ruleId": rule,
        "level": level,
        "message": {"text": text.replace("](", "] (")},  # Or a test's name could be a link.
        "locations": [{"physicalLocation": place}],
        "properties": facts,
    }
