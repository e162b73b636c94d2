"""Credentials in added lines, by the rules of detect-secrets. Nothing is verified online."""

import re
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any, NamedTuple

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import Role
from worktrees.scope import is_lock_file

_PRIVATE_KEY = "Private Key"
_KEYWORD, _DOUBTFUL = "Secret Keyword", "a value named like a secret"
# Anyone can make these up for a test or an example; no vendor issues them.
_SELF_ISSUED = {"JSON Web Token", "Basic Auth Credentials", _KEYWORD, _DOUBTFUL}
_PASSWORD = re.compile(r"(?=.*\d)(?=.*[a-z])(?=.*[A-Z!@#])[\w!@#^&*-]{8,}")
_WINDOW, _OVERLAP = 1000, 250  # some rules backtrack, so a long line is read in pieces
_PLACEHOLDER = re.compile(r"example|dummy|fake|placeholder|your|(.)\1{7}", re.IGNORECASE)


class Secret(NamedTuple):
    rule: str
    value: str
    file: File
    line: int


def find_secrets(patch: Patch) -> list[Secret]:
    return [
        Secret(rule, value, file, number)
        for file in patch.files
        if not _is_binary(file)
        for number, line in file.added.items()
        for start in range(0, len(line), _WINDOW - _OVERLAP)
        for rule, value in _matches(line[start : start + _WINDOW], file)
    ]


def check_credentials(patch: Patch, secrets: Iterable[Secret], when: str = "") -> Iterator[Finding]:
    known = "\n".join(file.old for file in patch.files)
    reported = set()
    for rule, value, file, line in secrets:
        if rule == _PRIVATE_KEY:
            value = _key_material(file, line)
        sample = file.role in (Role.TEST, Role.SUPPORT, Role.DOC)
        if not value or value in known or (file.path, line) in reported:
            continue
        if sample and rule != _PRIVATE_KEY and (rule in _SELF_ISSUED or _PLACEHOLDER.search(value)):
            continue
        reported.add((file.path, line))
        doubtful = rule == _DOUBTFUL or (rule == _PRIVATE_KEY and file.on_test_side)
        kind = Kind.POSSIBLE_CREDENTIAL if doubtful else Kind.CREDENTIAL
        what = "may add a credential" if doubtful else "adds a credential"
        yield kind.found(f"{file.path} {what} ({rule}){when}.", file.path, line)


def redact(findings: Iterable[Finding], secrets: Iterable[Secret]) -> Iterator[Finding]:
    """Other findings quote source lines and test output, which may hold the same secret."""
    values = {
        _key_material(s.file, s.line) if s.rule == _PRIVATE_KEY else s.value for s in secrets
    } - {""}
    for finding in findings:
        message, evidence = finding.message, finding.evidence
        for value in values:
            message = message.replace(value, "[credential]")
            # A runner may have shortened it, so either end gives it away.
            if value[:12] in evidence or value[-12:] in evidence:
                evidence = "Left out, because it holds a credential."
        yield finding.model_copy(update={"message": message, "evidence": evidence})


def _is_binary(file: File) -> bool:
    return "\0" in file.new and "\ufffd" in file.new


@cache
def _plugins() -> dict[str, Any]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    classes: dict[str, Any] = get_mapping_from_secret_type_to_class()
    return {rule: plugin() for rule, plugin in sorted(classes.items()) if "Public IP" not in rule}


def _matches(text: str, file: File) -> Iterator[tuple[str, str]]:
    if not re.search(r"[\w+/=-]{8}|PRIVATE KEY", text):
        return
    for rule, plugin in _plugins().items():
        for pattern in getattr(plugin, "denylist", ()):
            for match in pattern.finditer(text):
                value = match[1] if rule == "Basic Auth Credentials" else match[0].strip(" =:\"'")
                if _stands_alone(match) and _is_plausible(rule, value):
                    yield rule, value
    if not is_lock_file(file.path):
        yield from _assigned_secrets(text, file)


def _assigned_secrets(text: str, file: File) -> Iterator[tuple[str, str]]:
    # The rule set reads an unquoted value only in a settings file, and has no rule for `token`.
    is_env = re.search(r"(^|/|\.)env(\.\w+)?$|\.envrc$", file.path) and not file.new_tree
    line = re.sub(r"(?i)token(?=\W{0,3}[:=])", "secret", text)
    for found in _plugins()[_KEYWORD].analyze_line("x.ini" if is_env else file.path, line):
        value = found.secret_value or ""
        if len(value) >= 16 and _looks_random(value):
            yield _KEYWORD if line == text else _DOUBTFUL, value
        elif line == text and _PASSWORD.fullmatch(value) and not _PLACEHOLDER.search(value):
            yield _DOUBTFUL, value


def _stands_alone(match: re.Match[str]) -> bool:
    """Whether the match starts a word. A long hash holds every short pattern somewhere."""
    edge = match.string[max(match.start() - 1, 0) : match.start() + 1]
    return match.start() == 0 or not re.fullmatch(r"[A-Za-z0-9+]{2}", edge)


def _is_plausible(rule: str, value: str) -> bool:
    if rule == "JSON Web Token":
        return bool(_plugins()[rule].is_formally_valid(value))
    if rule in ("Basic Auth Credentials", "Artifactory Credentials"):
        return _looks_random(value)
    return not re.search(r"x{8}", value, re.IGNORECASE)


def _looks_random(value: str) -> bool:
    from detect_secrets.filters import heuristic

    if not re.fullmatch(r"[\w+/=.~!@#^&*-]{12,}", value) or _PLACEHOLDER.search(value):
        return False
    if heuristic.is_sequential_string(value):
        return False
    # Words and paths rarely alternate between letters and digits.
    switches = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value))
    entropy = _plugins()["Base64 High Entropy String"].calculate_shannon_entropy(value)
    return switches >= 3 and bool(entropy > 3.2)


def _key_material(file: File, line: int) -> str:
    """The start of the key under a header. Code that only names the header has none."""
    following = "\n".join(file.added.get(line + offset, "") for offset in range(6))
    found = re.search(r"[A-Za-z0-9+/]{32,64}", following.partition("KEY")[2])
    return found[0] if found else ""
