"""Redaction removes secrets from text: the operator's own, and those that the rules find.

The gate asks whether a credential is surely there. Here a doubtful one goes too.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, partial
from typing import Any, Protocol, TypeVar

from pydantic import BaseModel

from orchestrator.secrets import rules
from orchestrator.secrets.known import MARK, Known, known

T = TypeVar("T")

_WORD = re.compile(r"[\w+/=.~-]{12,}", re.ASCII)
_WORD_REST = re.compile(r"[\w+/=.~-]*", re.ASCII)
_RANDOM = re.compile(r"\d[A-Za-z]|[A-Za-z0-9]{20}")
_KEY_BLOCK = re.compile(r"BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?:(?!-END ).){0,8000}", re.DOTALL)
_KEY_LINE = re.compile(r"[A-Za-z0-9/](?:[A-Za-z0-9+/]{31,}=*|[A-Za-z0-9+/]+=+$)", re.MULTILINE)


def redact(text: str) -> str:
    """Keeps every line in its place, so that a diff stays a diff.

    Each way out calls this, before it shortens or escapes the text.
    """
    return _without_credentials(known.hide(text))


def redact_value(value: T, clean: Callable[[str], str] = redact) -> T:
    """A copy of a model or of JSON, with each text in it redacted."""
    if value is None or type(value) in (bool, int, float) or value == ():  # Most of a record.
        return value
    result: Any = value
    within = partial(redact_value, clean=clean)
    if type(value) is str:
        result = clean(result)
    elif isinstance(value, BaseModel):
        result = value.model_copy(update={name: within(each) for name, each in value})
    elif isinstance(value, dict):
        result = {within(name): within(each) for name, each in value.items()}
    elif isinstance(value, list | tuple):
        result = type(value)(map(within, value))
    return result  # type: ignore[no-any-return]


class HasSecrets(Protocol):
    def secret_values(self) -> Iterable[str]: ...


class Redactor:
    """Also takes out `more`, which only its holder treats as secrets."""

    def __init__(self, settings: HasSecrets, *more: str) -> None:
        known.add(settings.secret_values())
        self._more = Known()
        self._more.add(more)

    def text(self, text: str) -> str:
        return redact(self._more.hide(text))

    def value(self, value: T) -> T:
        return redact_value(value, self.text)


@lru_cache(maxsize=4096)  # A live page shows the same transcript again and again.
def _without_credentials(text: str) -> str:
    text = _KEY_BLOCK.sub(lambda block: _KEY_LINE.sub(MARK, block[0]), text)
    return "\n".join(map(_clean_line, text.split("\n")))


def _clean_line(line: str) -> str:
    spans = {(at + a, at + b) for at, piece in rules.pieces(line) for a, b in _spans(piece)}
    pieces, done = [], 0
    for start, end in sorted(spans):
        if start >= done:
            pieces += [line[done:start], MARK]
        # A rule may match only as much of a token as it takes to know it.
        rest = _WORD_REST.match(line, end)
        done = max(done, rest.end() if rest else end)
    return "".join(pieces) + line[done:]


def _spans(text: str) -> Iterator[tuple[int, int]]:
    yield from _matched(rules.OWN_RULES, text)
    if not ("://" in text and "@" in text) and not any(map(_RANDOM.search, _WORD.findall(text))):
        return
    yield from _matched(rules.library_rules(), text)
    for value in rules.named_values(text):
        if _WORD.fullmatch(value) and _RANDOM.search(value) and re.search(r"\d", value):
            yield text.index(value), text.index(value) + len(value)


def _matched(chosen: Iterable[rules.Rule], text: str) -> Iterator[tuple[int, int]]:
    for rule in chosen:
        if rule.name != rules.PRIVATE_KEY:  # That rule matches the header, which is no secret.
            yield from map(rule.span, rule.pattern.finditer(text))
