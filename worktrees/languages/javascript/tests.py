"""This module finds tests as Jest, Vitest, Mocha, tape, AVA and `node:test` declare them."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.nodes import field, find, kind, text
from worktrees.languages.parsed import ParsedFile, within
from worktrees.languages.values import DeclaredTest

MODIFIERS = (
    r"(\.(each|for|only|skip|todo|concurrent|sequential|serial|failing|fails|fixme|skipIf|runIf))*"
)
_TEST = re.compile(rf"([xf]?it|x?test|specify|Deno\.test){MODIFIERS}")
_GROUP = re.compile(rf"(test\.)?([xf]?describe|suite|context){MODIFIERS}")
_ASSERTION = re.compile(
    r"(.*\.)?(_*(assert|expect|should)\w*(\..+)?|fail)|(t|st|test)\.(is|not|ok|true|false|truthy"
    r"|falsy|like|same|regex|snapshot|match|error|rejects|throws\w*|(not|doesNot)[A-Z]\w*"
    r"|\w*[eE]quals?)|(strict|deep|deepStrict)Equal|equal|ok|throws|rejects"
)
_MATCHER = re.compile(r"expect\.(any\w*|\w+(Containing|Matching)|closeTo|extend|not)\b")


def find_tests(file: ParsedFile) -> Iterator[DeclaredTest]:
    pending = [(file.root, "")]
    while pending:
        node, owner = pending.pop()
        if node.type == "call_expression" and (given := file.arguments(node)):
            callee, title = file.dotted(node), given[0]
            run = next((each for each in given[1:] if each.type in file.kinds.functions), None)
            is_titled = title.type in ("string", "template_string")
            name = text(title)[1:-1] if is_titled else text(title)
            if _TEST.fullmatch(callee) and (run or is_titled):
                exact = is_titled and not re.search(r"\$\{|\\|\.(each|for)\b", name + callee)
                body = field(run, "body")
                whole = node.parent if kind(node.parent) == "expression_statement" else None
                checks = tuple(_assertions(file, body))
                yield DeclaredTest(name, owner, node, (whole or node,), body, checks, exact)
                continue
            if run and _GROUP.fullmatch(callee):
                owner = within(owner, name)
        pending += ((child, owner) for child in reversed(node.named_children))


def _assertions(file: ParsedFile, body: Node | None) -> Iterator[Node]:
    seen = set()
    for node in find(body, "call_expression", "member_expression"):
        name = file.dotted(node)
        is_check = node.type == "call_expression" or ".should." in name
        if node.id not in seen and is_check and _ASSERTION.fullmatch(name):
            yield from [] if _MATCHER.match(text(node)) else [node]
            link: Node | None = node
            while link and link.type in file.kinds.chains:
                seen.add(link.id)
                link = field(link, file.kinds.chains[link.type][0])
