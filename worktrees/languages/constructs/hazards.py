"""This module finds the well-known ways in which code lays its users open to attack."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from worktrees.languages.constructs.calls import call_kinds, last
from worktrees.languages.constructs.pasting import (
    HOLE,
    is_pasted,
    pasted_strings,
    pieces_of,
    values_in,
)
from worktrees.languages.nodes import field, kind, parts, text
from worktrees.languages.parsed import ParsedFile, unquote

# Atomic groups and `[^()]` keep these two linear in the length of a string.
_QUERY = re.compile(
    r"(?s)\W*((SELECT\s.*\sFROM|INSERT\s+INTO|UPDATE\s.*\sSET|DELETE\s+FROM)\s"
    r"|(?i:(select(?>\s.*?\sfrom)|delete\s+from|update\s+\S+\s+set)\s.*\swhere\s))"
)
_VALUE_IN_QUERY = re.compile(
    rf"""(?i)([=<>]|\blike)\s*(['"]%?)?{HOLE}(?!"?\.)|\bvalues\s*\([^()]*'{HOLE}"""
)
"""A table's or a column's name cannot be a parameter, so pasting one in is usual."""
_VALUE_IN_HTML = re.compile(rf"<([a-z]\w*)(\s[^<>]*)?>[^<>{HOLE}]*{HOLE}[^<>]*</\1>")
_SHELLS = re.compile(
    r"os\.(system|popen)|subprocess\.get(status)?output|((child_process|cp)\.)?exec(Sync)?|system"
)
_ASKS_FOR_SHELL = re.compile(r"""\bshell\s*[=:]\s*[Tt]rue|["'](ba)?sh["'],[\s\[]*["']-c["']""")
_EVALUATES = {
    "python": ("eval", "exec", "yaml.unsafe_load"),
    "javascript": ("eval", "Function"),
    "typescript": ("eval", "Function"),
    "ruby": ("eval",),
}
_MARKS_AS_HTML = re.compile(r"mark_safe|template\.HTML|document\.write|.*\.insertAdjacentHTML")
_ADDS_BREAKS = re.compile(r"""(?i)(replace(All)?|gsub) .*\\n.*, ["']<br ?/?>(\\n)?["']""")
_HOLDS_HTML = re.compile(r"__html|.*\.(inner|outer)HTML")
_MADE_SAFE = re.compile(r"(?i)(?<!un)escape|saniti[sz]e|purify|\bquote|^(_|gettext\w*)\(")
_TRUSTS_ANYONE = re.compile(
    r"(verify|check_hostname|rejectUnauthorized|strictSSL)=[Ff]alse|InsecureSkipVerify=true"
)
_CONNECTS = re.compile(
    r"(?i)\b(get|post|put|patch|delete|head|send)\(|url|http|request|session|client|jwt"
)
_LOGS = re.compile(
    r"(?i)print(f|ln)?|puts|(.*\.)?_?(log(ger|ging)?|console|slog)\.\w+|fmt\.Print\w*"
)
_SECRET = re.compile(
    r"(?i)(\w+\.)*(?!_?(has|is|use|needs?|requires?|masked|redacted)_)(\w+_)?"
    r"(passw(or)?d|secret(_?key)?|api_?key|(auth|access|bearer|refresh)_?token)"
)
_SETS_MODE = re.compile(r"(?i)chmod(Sync)?|WriteFile(Sync)?|OpenFile")
_SETTINGS = ("pair", "keyword_argument", "keyed_element", "augmented_assignment_expression")
_AS_HTML = "A value is used as HTML without escaping."


class Hazard(NamedTuple):
    node: Node
    what: str


def find_hazards(file: ParsedFile) -> Iterator[Hazard]:
    pasted = list(pasted_strings(file))
    markup = [node for node, outline in pasted if _VALUE_IN_HTML.search(outline)]
    raw = [node for node in markup if _has_raw_value(file, [node])]
    # Much markup is made of other markup, so only the odd one out says anything.
    if len(raw) == 1 and len(markup) > 1:
        yield Hazard(raw[0], _AS_HTML)
    for node, outline in pasted:
        if _QUERY.match(outline) and _VALUE_IN_QUERY.search(outline):
            yield Hazard(node, "A value is pasted into an SQL query, and not given as a parameter.")
    for call in file.find(*call_kinds(file)):
        if what := _danger_of_call(file, call):
            yield Hazard(call, what)
    for node in file.find(*_SETTINGS, *file.kinds.assignments):
        if what := _danger_of_setting(file, node):
            yield Hazard(node, what)


def _danger_of_call(file: ParsedFile, call: Node) -> str:
    if kind(field(call, "function")) in file.kinds.calls:
        return ""  # It has the dotted name of the call whose result it calls.
    name, given = file.dotted(call), file.arguments(call)
    if name in _EVALUATES.get(file.language, ()):
        code = given if name == "Function" else given[:1]
        is_own = any(each.name == name and not each.owner for each in file.symbols)
        return "A value is run as code." if _values(file, code) and not is_own else ""
    heads = ", ".join(text(node)[:100] for node in given)
    if _SHELLS.fullmatch(name) or _ASKS_FOR_SHELL.search(heads):
        words = (w for n in given for w in (parts(n) if n.type in file.kinds.sequences else [n]))
        if _has_raw_value(file, [word for word in words if is_pasted(pieces_of(file, word))]):
            return "A value is pasted into a command without quoting."
    if _MARKS_AS_HTML.fullmatch(name) and _has_raw_value(file, given):
        return _AS_HTML
    if _ADDS_BREAKS.fullmatch(f"{last(name)} {heads}") and not _MADE_SAFE.search(text(call)):
        return _AS_HTML  # with tags in it, the text can no longer be escaped
    if _LOGS.fullmatch(name) and any(map(_SECRET.fullmatch, _shown(file, given))):
        return "A secret is written to a log or the terminal."
    return "A file is made writable by everyone." if _is_open_to_all(file, name, given) else ""


def _danger_of_setting(file: ParsedFile, node: Node) -> str:
    sides = parts(node)
    if len(sides) < 2:
        return ""
    target, value = unquote(text(sides[0])), sides[-1]
    if _TRUSTS_ANYONE.fullmatch(f"{last(target)}={text(value)[:6]}"):
        # Many things that have nothing to do with trust have an option called `verify`.
        call = node.parent.parent if node.type == "keyword_argument" and node.parent else node
        if last(target) != "verify" or _CONNECTS.search(text(call)):
            return "A certificate or a signature is not checked."
    return _AS_HTML if _HOLDS_HTML.fullmatch(target) and _has_raw_value(file, [value]) else ""


def _is_open_to_all(file: ParsedFile, name: str, given: list[Node]) -> bool:
    modes = (text(node) for node in given if node.type in file.kinds.numbers)
    return bool(_SETS_MODE.fullmatch(last(name))) and any(m in ("0o777", "0777") for m in modes)


def _values(file: ParsedFile, nodes: Sequence[Node]) -> list[Node]:
    """What is passed whole, or pasted whole into a string."""
    return [value for node in nodes for value in values_in(pieces_of(file, node))]


def _shown(file: ParsedFile, given: Sequence[Node]) -> list[str]:
    """Constants too, since a secret may be one."""
    return [text(p) for node in given for p in pieces_of(file, node) if isinstance(p, Node)]


def _has_raw_value(file: ParsedFile, nodes: Sequence[Node]) -> bool:
    return not all(_MADE_SAFE.search(text(value)) for value in _values(file, nodes))
