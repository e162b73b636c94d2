"""The gate looks for credentials in added lines. Nothing is verified online."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.secrets import rules
from orchestrator.secrets.rules import KEYWORD, PLACEHOLDER, PRIVATE_KEY, Certainty
from worktrees.scope import is_lock_file

_NAMED = "a value named like a secret"
_PASSWORD = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z!@#])[\w!@#^&*-]{8,}")


class Secret(NamedTuple):
    rule: str
    value: str
    file: File
    line: int
    certainty: Certainty = Certainty.ISSUED


def find_secrets(patch: Patch) -> list[Secret]:
    return [
        Secret(rule, value, file, number, certainty)
        for file in patch.files
        for number, line in file.added.items()
        for _, piece in rules.pieces(line)
        for rule, value, certainty in _matches(piece, file)
    ]


def check_credentials(patch: Patch, secrets: Iterable[Secret], when: str = "") -> Iterator[Finding]:
    known = "\n".join(file.old for file in patch.files)
    reported = set()
    for rule, value, file, line, certainty in secrets:
        if rule == PRIVATE_KEY:
            value = _key_material(file, line)
        sample = file.role in (FileRole.TEST, FileRole.SUPPORT, FileRole.DOC)
        if not value or value in known or (file.path, line) in reported:
            continue
        made_up = certainty is not Certainty.ISSUED or PLACEHOLDER.search(value)
        if sample and made_up and rule != PRIVATE_KEY:
            continue
        reported.add((file.path, line))
        doubtful = certainty is Certainty.DOUBTFUL or (rule == PRIVATE_KEY and file.on_test_side)
        kind = Kind.POSSIBLE_CREDENTIAL if doubtful else Kind.CREDENTIAL
        what = "may add a credential" if doubtful else "adds a credential"
        yield kind.found(f"{file.path} {what} ({rule}){when}.", file.path, line)


def redact(findings: Iterable[Finding], secrets: Iterable[Secret]) -> Iterator[Finding]:
    """Other findings quote source lines and test output, which may hold the same secret."""
    values = {
        _key_material(s.file, s.line) if s.rule == PRIVATE_KEY else s.value for s in secrets
    } - {""}
    for finding in findings:
        message, evidence = finding.message, finding.evidence
        for value in values:
            message = message.replace(value, "[credential]")
            # A runner may have shortened it, so either end gives it away.
            if value[:12] in evidence or value[-12:] in evidence:
                evidence = "Left out, because it holds a credential."
        yield finding.model_copy(update={"message": message, "evidence": evidence})


def _matches(text: str, file: File) -> Iterator[tuple[str, str, Certainty]]:
    if not re.search(r"[\w+/=-]{8}|PRIVATE KEY", text):
        return
    for rule in (*rules.library_rules(), *rules.OWN_RULES):
        if rule.certainty is Certainty.GUESS:
            continue
        for match in rule.pattern.finditer(text):
            value = text[slice(*rule.span(match))]
            if _stands_alone(match) and rule.could_be_real(value):
                yield rule.name, value, rule.certainty
    if not is_lock_file(file.path):
        yield from _assigned_secrets(text, file)


def _assigned_secrets(text: str, file: File) -> Iterator[tuple[str, str, Certainty]]:
    # The rule set reads an unquoted value only in a settings file, and has no rule for `token`.
    is_env = re.search(r"(^|/|\.)env(\.\w+)?$|\.envrc$", file.path) and not file.path.endswith(
        ".py"
    )
    line = re.sub(r"(?i)token(?=\W{0,3}[:=])", "secret", text)
    for found in rules.detectors()[KEYWORD].analyze_line("x.ini" if is_env else file.path, line):
        value = found.secret_value or ""
        is_random = len(value) >= 16 and rules.looks_random(value)
        is_password = _PASSWORD.fullmatch(value) and not PLACEHOLDER.search(value)
        if is_random and line == text:
            yield KEYWORD, value, Certainty.SELF_ISSUED
        elif is_random or (is_password and line == text):
            yield _NAMED, value, Certainty.DOUBTFUL


def _stands_alone(match: re.Match[str]) -> bool:
    """Whether the match starts a word. A long hash holds every short pattern somewhere."""
    if rules.AFTER_ESCAPE.match(match.string, match.start()):
        return True
    edge = match.string[max(match.start() - 1, 0) : match.start() + 1]
    return match.start() == 0 or not re.fullmatch(r"[A-Za-z0-9+]{2}", edge)


def _key_material(file: File, line: int) -> str:
    """The start of the key under a header. Code that only names the header has none."""
    following = "\n".join(file.added.get(line + offset, "") for offset in range(6))
    found = re.search(r"[A-Za-z0-9+/]{32,64}", following.partition("KEY")[2])
    return found[0] if found else ""
