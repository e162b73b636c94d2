"""These rules find secrets in text: detect-secrets supplies most, and ours add what it misses.

The redactor removes whatever a rule matches. The gate weighs a match by the rule's certainty.
"""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from typing import Any, NamedTuple

PRIVATE_KEY = "Private Key"
KEYWORD = "Secret Keyword"
PLACEHOLDER = re.compile(r"example|dummy|fake|placeholder|your|(.)\1{7}", re.IGNORECASE)
AFTER_ESCAPE = re.compile(
    r"(?<=\\[nrt])|(?<=%[0-9A-Fa-f]{2})|(?<=\\x[0-9A-Fa-f]{2})|(?<=\\u[0-9A-Fa-f]{4})"
    r"|(?<=\[m)|(?<=[\[;]\dm)|(?<=[\[;]\d\dm)|(?<=[\[;]\d\d\dm)"
)
"""An escape or a colour code ends in a letter or digit, which is no part of the next word."""
_WINDOW, _OVERLAP = 1000, 250


class Certainty(Enum):
    ISSUED = auto()
    """A vendor's own format."""
    SELF_ISSUED = auto()
    """Anyone can make one up for a test or an example."""
    DOUBTFUL = auto()
    """Some values of this shape are public."""
    GUESS = auto()
    """Enough to hide a value, and too little to hold up a change."""


class Rule(NamedTuple):
    name: str
    pattern: re.Pattern[str]
    certainty: Certainty

    def span(self, match: re.Match[str]) -> tuple[int, int]:
        """Where the secret lies in a match."""
        if self in OWN_RULES:
            return match.span(1)
        last = match.lastindex or 0
        # A short group is a token's prefix. A long one, or one in a URL, is the secret.
        group = last if len(match[last]) >= 20 or match[0].startswith("://") else 0
        secret = match[group].strip(" \t=:\"'")
        start = match.string.index(secret, match.start(group))
        return start, start + len(secret)

    def could_be_real(self, value: str) -> bool:
        """Whether a match is more than a stand-in, such as a prefix with a few words after it."""
        if self.name == "JSON Web Token":
            return bool(detectors()[self.name].is_formally_valid(value))
        if self.certainty is not Certainty.ISSUED or self.name == "Artifactory Credentials":
            return looks_random(value)
        if self in OWN_RULES and not (re.search(r"[A-Za-z\d]{16}", value) or looks_random(value)):
            return False
        return not re.search(r"x{8}", value, re.IGNORECASE)


def _key(prefix: str, rest: str) -> str:
    """A pattern for a key that starts a word. Looking ahead first makes the search quick."""
    return rf"(?={prefix})(?:(?<![A-Za-z0-9_])|{AFTER_ESCAPE.pattern})({prefix}{rest})"


# Each pattern's group is the secret.
OWN_RULES = tuple(
    Rule(name, re.compile(pattern), certainty)
    for name, pattern, certainty in (
        ("Anthropic API Key", _key("sk-ant-", r"[\w-]{8,}"), Certainty.ISSUED),
        ("OpenAI API Key", _key("sk-", r"(?:proj|svcacct|admin)-[\w-]{20,}"), Certainty.ISSUED),
        ("API Key", _key("sk-", r"\w{32,}"), Certainty.ISSUED),
        ("GitHub Fine-grained Token", _key("github_pat_", r"\w{20,}"), Certainty.ISSUED),
        ("Google API Key", _key("AIza", r"[\w-]{35,}"), Certainty.ISSUED),
        ("Hugging Face Token", _key("hf_", r"[A-Za-z0-9]{34,}"), Certainty.ISSUED),
        ("npm Token", _key("npm_", r"[A-Za-z0-9]{34,}"), Certainty.ISSUED),
        (
            "Authorization Header",
            r"(?i)authorization: *(?:bearer|basic|token) +([\w+/=.~-]{20,})",
            Certainty.SELF_ISSUED,
        ),
        ("a token in a URL", r"https?://([\w-]{20,})(?::x-oauth-basic)?@", Certainty.DOUBTFUL),
        (
            "a value after a secret's name",
            r"(?i)(?:api.?key|token|secret|password)(?:=|: )['\"]?"
            r"((?=[^\s\d]{0,99}\d)[a-z\d+/=!@#%^&*-]{10,})(?=[\s'\"]|$)",
            Certainty.GUESS,
        ),
    )
)


@cache
def library_rules() -> tuple[Rule, ...]:
    """Apart from our own, because detect-secrets is slow to import."""
    self_issued = ("JSON Web Token", "Basic Auth Credentials")
    return tuple(
        Rule(name, pattern, Certainty.SELF_ISSUED if name in self_issued else Certainty.ISSUED)
        for name, detector in detectors().items()
        for pattern in getattr(detector, "denylist", ())
    )


@cache
def detectors() -> dict[str, Any]:
    from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

    classes: dict[str, Any] = get_mapping_from_secret_type_to_class()
    return {name: each() for name, each in sorted(classes.items()) if "Public IP" not in name}


def named_values(text: str) -> list[str]:
    """The values, quoted or not, that follow a name such as `password`."""
    from detect_secrets.plugins.keyword import CONFIG_DENYLIST_REGEX_TO_GROUP

    find = detectors()[KEYWORD].analyze_string
    return [*find(text), *find(text, CONFIG_DENYLIST_REGEX_TO_GROUP)]


def pieces(line: str) -> Iterator[tuple[int, str]]:
    """A line in overlapping pieces, each with its offset, because some rules backtrack."""
    for start in range(0, max(len(line) - _OVERLAP, 1), _WINDOW - _OVERLAP):
        yield start, line[start : start + _WINDOW]


def looks_random(value: str) -> bool:
    from detect_secrets.filters import heuristic

    if not re.fullmatch(r"[\w+/=.~!@#^&*-]{12,}", value) or PLACEHOLDER.search(value):
        return False
    if heuristic.is_sequential_string(value):
        return False
    # Words and paths rarely alternate between letters and digits.
    switches = len(re.findall(r"[A-Za-z]\d|\d[A-Za-z]", value))
    entropy = detectors()["Base64 High Entropy String"].calculate_shannon_entropy(value)
    return switches >= 3 and bool(entropy > 3.2)
