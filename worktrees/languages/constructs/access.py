"""This module finds the conditions under which code refuses someone access."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors, call_kinds
from worktrees.languages.constructs.handlers import raises
from worktrees.languages.nodes import find, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.running_form import RunningForm, running_form

MAX_REFUSAL = 300
"""Characters. A longer statement has some other job."""
_UNLESS = ("unless", "unless_modifier")
_DENIES = re.compile(
    r"Permission(Error|Denied)|Unauthori[sz]ed|Forbidden|(Access|Authori[sz]ation)(Denied|Error)"
    r"|UNAUTHORI[SZ]ED|FORBIDDEN|\b40[13]\b"
)
_LEADS_OUT = re.compile(
    r"""["']\.\./?["']|Path\(\w+\)\.name !=|\b(basename|Base)\(\w+\) !=|IsLocal\("""
    r"|is_relative_to|commonpath"
)


class AccessCheck(NamedTuple):
    owner: str
    name: str
    """Of the symbol that holds it, if any."""
    form: RunningForm


def access_checks(file: ParsedFile) -> Iterator[AccessCheck]:
    symbols = None
    for node in file.find(*file.kinds.conditionals, *_UNLESS):
        condition, branch, _ = file.branches(node)
        if condition and branch and (_refuses(file, branch) or _confines(file, condition, branch)):
            symbols = symbols or {each.node: (each.owner, each.name) for each in file.symbols}
            home = next(filter(None, map(symbols.get, ancestors(node))), ("", ""))
            yield AccessCheck(*home, running_form(file, [file.unwrap(condition)]))


def _confines(file: ParsedFile, condition: Node, branch: Node) -> bool:
    """Whether it refuses a path that would lead out of a folder."""
    return bool(_LEADS_OUT.search(text(condition))) and any(raises(file, branch))


def _refuses(file: ParsedFile, branch: Node) -> bool:
    """Catching such an error, or naming one in a comment, refuses nobody."""
    kinds = file.kinds
    if any(find(branch, *kinds.conditionals, *_UNLESS)) or not _DENIES.search(text(branch)):
        return False  # An inner condition is the one that decides.
    acts = [text(each) for each in find(branch, *kinds.raises, *kinds.returns, *call_kinds(file))]
    acts += (text(each) for each in find(branch, *kinds.assignments) if "status" in text(each))
    return any(len(each) < MAX_REFUSAL and _DENIES.search(each) for each in acts)
