"""This module finds the well-known ways in which code lays its users open to attack."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from worktrees.languages.constructs.calls import call_kinds, last
from worktrees.languages.constructs.pasting import HOLE, pasted, pasted_strings
from worktrees.languages.nodes import field, find, kind, parts, text
from worktrees.languages.parsed import ParsedFile

_QUERY = re.compile(
    r"(?s)^\W*(SELECT\s.*\sFROM|INSERT\s+INTO|UPDATE\s.*\sSET|DELETE\s+FROM)\s"
    r"|(?i:^\W*select\s.*\sfrom\s.*\swhere\s)"
)
_VALUE_IN_QUERY = re.compile(rf"(?i)([=<>]|\blike)\s*('%?)?{HOLE}|\bvalues\s*\([^)]*'{HOLE}")
"""A table's or a column's name cannot be a parameter, so pasting one in is usual."""
_SHELLS = re.compile(
    r"os\.(system|popen)|subprocess\.get(status)?output|((child_process|cp)\.)?exec(Sync)?|system"
)
_ASKS_FOR_SHELL = re.compile(r"""\bshell\s*[=:]\s*[Tt]rue|["'](ba)?sh["'],\s*["']-c["']""")
_EVALUATES = re.compile(r"eval|yaml\.unsafe_load")
_MARKS_AS_HTML = re.compile(r"mark_safe|template\.HTML|document\.write|.*\.insertAdjacentHTML")
_ESCAPES = re.compile(r"(?i)escape|saniti[sz]e|purify|\bquote")
_TRUSTS_ANYONE = re.compile(
    r"(verify|check_hostname|rejectUnauthorized|strictSSL)[=:][Ff]alse|InsecureSkipVerify[=:]true"
)
_LOGS = re.compile(
    r"(?i)print(f|ln)?|puts|(.*\.)?_?(log(ger|ging)?|console|slog)\.\w+|fmt\.Print\w*"
)
_SECRET = re.compile(
    r"(?i)(\w+\.)*(\w+_)?(passw(or)?d|secret(_?key)?|api_?key|(auth|access|bearer|refresh)_?token)"
)
_SETS_MODE = re.compile(r"(?i)chmod(Sync)?|WriteFile(Sync)?|OpenFile")
_DENIES = re.compile(
    r"Permission(Error|Denied)|Unauthori[sz]ed|Forbidden|(Access|Authori[sz]ation)(Denied|Error)"
    r"|\b40[13]\b"
)


class Hazard(NamedTuple):
    node: Node
    what: str


def find_hazards(file: ParsedFile) -> Iterator[Hazard]:
    for node, outline in pasted_strings(file):
        if _QUERY.search(outline) and _VALUE_IN_QUERY.search(outline):
            yield Hazard(node, "A value is pasted into an SQL query, and not given as a parameter.")
    for call in file.find(*call_kinds(file)):
        if what := _danger_of_call(file, call):
            yield Hazard(call, what)
    for node in file.find("pair", "keyword_argument", "keyed_element", *file.kinds.assignments):
        if what := _danger_of_setting(file, node):
            yield Hazard(node, what)


def access_checks(file: ParsedFile) -> Iterator[Node]:
    """The conditions under which the code refuses someone access."""
    for node in file.find(*file.kinds.conditionals):
        condition, refusal, _ = file.branches(node)
        direct = (each for each in parts(refusal) or [refusal] if len(text(each)) < 300)
        decides = not any(find(refusal, *file.kinds.conditionals))
        if condition and decides and any(_DENIES.search(text(each)) for each in direct):
            yield condition


def _danger_of_call(file: ParsedFile, call: Node) -> str:
    name, given = file.dotted(call), file.arguments(call)
    values = [node for node in given if file.value(node) is None]
    rest = " ".join(text(node)[:100] for node in given)
    runs_shell = _SHELLS.fullmatch(name) or _ASKS_FOR_SHELL.search(rest)
    if runs_shell and any(pasted(file, v) and not _ESCAPES.search(text(v)) for v in values):
        return "A value is pasted into a command without quoting."
    if _EVALUATES.fullmatch(name) and values and given[0] in values:
        return "A value is run as code."
    if _MARKS_AS_HTML.fullmatch(name) and values and not _ESCAPES.search(text(call)):
        return "A value is used as HTML without escaping."
    if _LOGS.fullmatch(name) and any(map(_SECRET.fullmatch, _shown(file, values))):
        return "A secret is written to a log or the terminal."
    return "A file is made writable by everyone." if _is_open_to_all(file, name, given) else ""


def _danger_of_setting(file: ParsedFile, node: Node) -> str:
    sides = parts(node)
    if len(sides) < 2:
        return ""
    name, value = last(text(sides[0])), sides[-1]
    if len(text(value)) < 6 and _TRUSTS_ANYONE.fullmatch(f"{name}={text(value)}"):
        in_client = name != "verify" or node.type == "keyword_argument"
        return "The server's certificate is no longer checked." if in_client else ""
    in_markup = name == "html" and node.parent and kind(node.parent.parent) == "jsx_expression"
    is_html = in_markup or name in ("__html", "innerHTML", "outerHTML")
    if is_html and file.value(value) is None and not _ESCAPES.search(text(value)):
        return "A value is used as HTML without escaping."
    return ""


def _is_open_to_all(file: ParsedFile, name: str, given: list[Node]) -> bool:
    modes = (text(node) for node in given if node.type in file.kinds.numbers)
    return bool(_SETS_MODE.fullmatch(last(name))) and any(m in ("0o777", "0777") for m in modes)


def _shown(file: ParsedFile, values: list[Node]) -> Iterator[str]:
    """What is passed whole, or pasted whole into a string."""
    for value in values:
        yield text(value)
        holes = (part for part in parts(value) if part.type in file.kinds.interpolations)
        yield from (
            text(field(hole, "expression") or parts(hole)[0]) for hole in holes if parts(hole)
        )
