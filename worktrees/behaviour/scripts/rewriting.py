"""`rewrite_tests` sends a test file's calls through a watcher, and makes its assertions only look.

`hooks/start.cjs` defines what the new text calls.
"""

import json
import re
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from worktrees.languages.javascript.declarations import FUNCTIONS
from worktrees.languages.javascript.tests import MODIFIERS
from worktrees.languages.nodes import field, kind, parts, text
from worktrees.languages.parsed import ParsedFile

_TEST = re.compile(rf"(\w+\.)?(it|test|specify|tape){MODIFIERS}")
_GROUP = re.compile(rf"(test\.)?(describe|suite|context){MODIFIERS}")
_HOOK = re.compile(r"(?:test\.)?(before|after)Each")
_HOISTED = re.compile(r"(jest|vi)\.(\w*[mM]ock(Module)?|hoisted)|require|import|eval|super\b.*")
_OF_TWO = re.compile(r"\w*[eE]qu(als?|ivalent)|(not)?[sS]ame|is|not|isNot|match|doesNotMatch")
_RAISING = re.compile(r"[tT]hrow|[rR]eject")
_OF_CONTEXT = re.compile(
    rf"{_OF_TWO.pattern}|ok|notOk|true|false|pass|fail|error|ifError|throws|doesNotThrow|assert.*"
)
_RUNS_TEST = re.compile(r"end|plan|teardown|after|capture\w*|intercept|mock\..*|skip|comment")
_TOOLS = {
    *("jest", "vi", "expect", "mock", "sinon", "console", "process", "Object", "Array", "JSON"),
    *("Math", "Reflect", "Promise", "Symbol", "String", "Number", "Date", "setTimeout"),
}
_TOOL_MODULE = re.compile(r"node:.*|(fs|os|path|util|child_process|vitest)(/promises)?(:.*)?")
_DIRECTIVE = re.compile(r"""["']use """)
_CHAINED = {
    "call_expression": "function",
    "member_expression": "object",
    "subscript_expression": "object",
}
_CONSTANTS = {"string", "number", "true", "false", "null", "undefined", "regex", "spread_element"}

Wording = list[str | int]
"""An expression's text. A number stands for a watched call in it, as that was last made."""


def rewrite_tests(code: ParsedFile) -> tuple[str, list[dict[str, object]]]:
    """The new text, and its sites: the places that it names by number."""
    rewriter = ScriptRewriter(code)
    pending = [code.root]
    while pending:
        pending += reversed(rewriter.visit(pending.pop()))
    return rewriter.new_text(), [rewriter.describe(*site) for site in rewriter.sites]


class ScriptRewriter:
    def __init__(self, code: ParsedFile) -> None:
        self.code = code
        self.sites: list[tuple[Node, bool]] = []
        """Each with whether an assertion expects it to throw."""
        self._calls: dict[int, int] = {}
        self._edits: list[tuple[tuple[int, int], int, str]] = []
        self._contexts = {"t"}
        """What tests call their first parameter."""
        self._asserts = {"assert"} | {n.bound for n in code.imports if _is_assert(n.full)}
        self._tools = _TOOLS | {n.bound for n in code.imports if _TOOL_MODULE.fullmatch(n.full)}
        self._tools |= {text(field(each, "name")) for each in code.find("function_declaration")}
        self._tools |= {each.name for each in code.symbols if each.kind == "function"}

    def visit(self, node: Node) -> Sequence[Node]:
        """Returns the nodes to visit next."""
        if node.type == "decorator":
            return ()
        if node.type in _CHAINED and (looked_at := self._assertion(node)) is not None:
            return looked_at
        if node.type == "await_expression" and self.code.dotted(parts(node)[0]) != "import":
            self._around(parts(node)[0], f"wait({self._site(node)},")
        elif node.type in ("call_expression", "new_expression"):
            name = self.code.dotted(node)
            if _HOISTED.fullmatch(name) and kind(_callee(node)) != "call_expression":
                return ()
            if kind(field(node, "arguments")) == "arguments" and not self._declaration(node, name):
                self._call(node, name)
        return parts(node)

    def _declaration(self, call: Node, name: str) -> bool:
        given = self.code.arguments(call)
        body = next((each for each in given if each.type in FUNCTIONS), None)
        if (hook := _HOOK.fullmatch(name)) and given:
            self._around(given[0], f'hook("{hook[1]}",')
        elif body and _GROUP.fullmatch(name):
            self._around(body, "group(")
        elif body and _TEST.fullmatch(name):
            self._around(body, "test(")
            first = [field(body, "parameter"), *parts(field(body, "parameters"))[:1]]
            names = {text(field(each, "pattern") or each) for each in first if each}
            self._contexts |= set() if ".each" in name else names
            for limit in given[given.index(body) + 1 :]:
                self._close(limit.end_byte, limit.end_byte, "*1000" * (limit.type == "number"))
        else:
            return bool(_TEST.fullmatch(name) or _GROUP.fullmatch(name)) and "." not in name
        return True

    def _call(self, node: Node, name: str) -> None:
        callee, (head, _, rest) = _callee(node), name.partition(".")
        is_tool = head in self._tools or (head in self._contexts and _RUNS_TEST.fullmatch(rest))
        if not callee or is_tool or any(_is_optional(link) for link in _links(node)):
            return
        owner, member = field(callee, "object"), field(callee, "property")
        is_method = owner and kind(member) == "property_identifier"
        if node.type == "new_expression":
            self._open(node.start_byte, callee.start_byte, f"make({self._site(node)},")
            self._close(callee.end_byte, callee.end_byte, ")")
        elif owner and is_method:
            self._open(owner.start_byte, owner.start_byte, f"on({self._site(node)},")
            self._close(owner.end_byte, callee.end_byte, f',"{text(member)}")')
        elif callee.type in ("identifier", "call_expression"):
            self._around(callee, f"call({self._site(node)},")
        else:
            return
        self._calls[node.id] = len(self.sites) - 1

    def _assertion(self, node: Node) -> list[Node] | None:
        """If this is a whole assertion, only the values that it looks at are kept."""
        links = list(_links(node))
        names = [_name(link) for link in reversed(links) if link.type != "call_expression"]
        calls = [self.code.arguments(n) for n in reversed(links) if n.type == "call_expression"]
        head, method = names[0], ".".join(names[1:])
        if head == "expect" and calls and len(links) > 3 and names[1:2] != ["extend"]:
            is_bare = links[-2].type == "call_expression" or names[1] == "soft"
            if not is_bare:
                return None
            values = [*calls[0][:1], *(each for given in calls[1:] for each in given[:1])]
        elif "should" in names[1:-1]:
            values = [next(parts(n)[0] for n in links if n in links[:-1] and _name(n) == "should")]
        elif len(calls) == 1 and node.type == "call_expression" and self._asserts_by(head, method):
            values = calls[0][: 2 if _OF_TWO.fullmatch(names[-1]) else 1]
        else:
            return None
        raising = bool(_RAISING.search(".".join(names)))
        values = [each for each in values[: 1 if raising else None] if each.type not in _CONSTANTS]
        starts = [*(each.start_byte for each in values), node.end_byte]
        numbers = [*(f"{self._site(each, raising)}," for each in values), ")"]
        self._open(node.start_byte, starts[0], f"see({numbers[0]}")
        for each, start, number in zip(values, starts[1:], numbers[1:], strict=True):
            self._close(each.end_byte, start, f",{number}")
        return values

    def _asserts_by(self, head: str, method: str) -> bool:
        on_context = head in self._contexts and _OF_CONTEXT.fullmatch(method)
        return head in self._asserts or bool(on_context)

    def _site(self, node: Node, raising: bool = False) -> int:
        self.sites.append((node, raising))
        return len(self.sites) - 1

    def _around(self, node: Node, opening: str) -> None:
        self._open(node.start_byte, node.start_byte, opening)
        self._close(node.end_byte, node.end_byte, ")")

    # At one offset, inner nodes close first, and then outer nodes open first.
    def _open(self, start: int, end: int, new: str) -> None:
        self._edits.append(((start, len(self._edits) + 1), end, f" __mergewright.{new}"))

    def _close(self, start: int, end: int, new: str) -> None:
        self._edits.append(((start, -len(self._edits) - 1), end, new))

    def new_text(self) -> str:
        """Comments and directives stay first, since runners and compilers look for them there."""
        top = [n for n in parts(self.code.root) if n.type != "hash_bang_line"] or [self.code.root]
        first = next((each for each in top if not _DIRECTIVE.match(text(each))), top[0])
        watch = f"globalThis.process.mergewrightWatch({json.dumps(self.code.path)}, globalThis)"
        heads = [(top[0], "\n// @ts-nocheck\n"), (first, f"var __mergewright = {watch};\n")]
        done, pieces = 0, []
        for (offset, _), end, new in sorted(
            [*(((n.start_byte, 0), n.start_byte, new) for n, new in heads), *self._edits]
        ):
            pieces += [self.code.data[done:offset].decode(), new]
            done = end
        return "".join([*pieces, self.code.data[done:].decode()])

    def describe(self, node: Node, raising: bool) -> dict[str, object]:
        site: dict[str, object] = {"text": self._wording(node), "raising": raising}
        if node.id in self._calls and (callee := _callee(node)):
            new: Wording = ["new "] if node.type == "new_expression" else []
            site["callee"] = new + self._wording(callee)
            site["owner"] = _variable(field(callee, "object"))
            site["given"] = [
                {"text": self._wording(each), "name": _variable(each)}
                for each in self.code.arguments(node)
            ]
        return site

    def _wording(self, root: Node) -> Wording:
        found: Wording = []
        done, pending = root.start_byte, [root]
        while pending:
            node = pending.pop()
            if node.id in self._calls:
                found += [self.code.data[done : node.start_byte].decode(), self._calls[node.id]]
                done = node.end_byte
            elif node.type not in FUNCTIONS:
                pending += reversed(node.named_children)
        found.append(self.code.data[done : root.end_byte].decode())
        return [re.sub(r"\s*\n\s*", " ", p) if isinstance(p, str) else p for p in found if p != ""]


def _callee(call: Node) -> Node | None:
    return field(call, "function") or field(call, "constructor")


def _links(node: Node | None) -> Iterator[Node]:
    """A chain of calls and members, from the whole of it down to its first name."""
    while node:
        yield node
        node = field(node, _CHAINED[node.type]) if node.type in _CHAINED else None


def _name(link: Node) -> str:
    if link.type in _CHAINED:
        return text(field(link, "property") or field(link, "index")).strip("'\"")
    return "" if link.child_count else text(link)


def _variable(node: Node | None) -> str:
    return text(node) if kind(node) == "identifier" else ""


def _is_optional(link: Node) -> bool:
    return any(child.type in ("optional_chain", "?.") for child in link.children)


def _is_assert(imported: str) -> bool:
    return bool(re.fullmatch(r"(node:)?assert(/strict)?(:\w+|:\*)?", imported))
