"""This module finds code that raises errors, and code that catches or discards them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from worktrees.languages.constructs.calls import calls, is_call, last, squeezed
from worktrees.languages.nodes import field, find, kind, parts, text, walk
from worktrees.languages.parsed import ParsedFile

MAY_RAISE = re.compile(
    r"(?i)raise|throw|err|fail|exit|abort|panic|bail|fatal|reject|\?|return +-?[1E]"
)
"""A line without any of this holds nothing that `raises` finds, which saves walking the tree."""
_EVERYTHING = re.compile(r"\b((Base|Runtime)?Exception|StandardError|Throwable)\b")
_LOGS = re.compile(
    r"(?i)(.*\.)?_*(log|logger|logging|console|warnings|traceback|slog|std(err|out)|err|out)\..*"
    r"|(.*\.)?_*(e?print\w*|puts|warn|debug|log\w*|echo)"
)
_STOPS = re.compile(r"(?i)_?(raise|fail\w*|exit|abort|panic|bail|fatal\w*|reject|\w*throw\w*)")
_HARMLESS = re.compile(
    r"dict|list|set|tuple|str|repr|int|float|Decimal|sleep|resolve|Ok|Some|new|default|empty\w*|of"
)
_MAKES_ERROR = re.compile(r"Err|(errors|fmt)\.(New|Errorf|Wrap\w*|Join)")
_DEFAULT = re.compile(
    r"""None|null(ptr)?|NULL|nil|undefined|NaN|[Ff]alse|[Tt]rue|-?[01](\.0)?|b?""|\[\]|\(\)"""
    r"|[\w.\[\]]*\{\}|_?(?i:default|fallback)\w*|(dict|list|set|Decimal)\(\"?0?\"?\)|vec!\[\]"
    r"|\w+(::|\.)(new|default|empty\w*)\(\)|"
)
_RUST_DISCARDS = ("ok", "unwrap_or", "unwrap_or_default", "unwrap_or_else")
_NAMES = ("identifier", "shorthand_property_identifier")


class ErrorHandler(NamedTuple):
    node: Node
    guarded: Node | None
    """The code whose errors it gets."""
    body: Node | None
    caught: str = ""
    """The types that it names, if any."""
    bound: str = ""
    """The name that the error gets."""

    @property
    def catches_all(self) -> bool:
        return not self.caught or bool(_EVERYTHING.search(self.caught))


def find_handlers(file: ParsedFile) -> Iterator[ErrorHandler]:
    for node in file.find("except_clause", "catch_clause", "rescue"):
        yield _clause(node)
    for node in file.find("rescue_modifier"):
        yield ErrorHandler(node, field(node, "body"), field(node, "handler"))
    for node in file.find("with_statement"):
        for name, call in calls(file, parts(node)[0]):
            if last(name) == "suppress":
                yield ErrorHandler(call, field(node, "body"), None, text(field(call, "arguments")))
    for node in file.find("call_expression"):
        yield from _by_call(file, node)
    for node in file.find("match_arm") if file.language == "rust" else ():
        if found := re.fullmatch(r"Err\((\w+|\.\.)\)", squeezed(field(node, "pattern"))):
            matched = field(node.parent.parent, "value") if node.parent else None
            yield ErrorHandler(node, matched, field(node, "value"), "", found[1])
    for node in file.find("if_statement") if file.language == "go" else ():
        if found := re.fullmatch(r"(err|\w+Err)!=nil", squeezed(field(node, "condition"))):
            body = field(node, "consequence")
            yield ErrorHandler(
                node, field(node, "initializer") or node.prev_named_sibling, body, "", found[1]
            )


def passes_on(file: ParsedFile, handler: ErrorHandler) -> bool:
    """Whether the handler raises, hands the error to other code, or does other work instead."""
    if any(raises(file, handler.body)):
        return True
    if file.language == "go" and re.search(r"return.+,false\W*$", squeezed(handler.body)):
        return True  # the second result says that there is no first

    def is_log(node: Node) -> bool:
        return is_call(file, node) and bool(_LOGS.fullmatch(file.dotted(node)))

    for node in walk(handler.body, is_log):
        if node.type in _NAMES and text(node) == handler.bound != "_":
            return True
        if is_call(file, node) and not _HARMLESS.fullmatch(last(file.dotted(node))):
            return True
    return False


def logs(file: ParsedFile, handler: ErrorHandler) -> bool:
    return any(_LOGS.fullmatch(name) for name, _ in calls(file, handler.body))


def raises(file: ParsedFile, root: Node | None) -> Iterator[Node]:
    """The places that raise an error, return one, or end the program."""
    for node in walk(root):
        if is_call(file, node):
            name = file.dotted(node)
            if _STOPS.fullmatch(last(name)) or _MAKES_ERROR.fullmatch(name):
                yield node
        elif node.type in (*file.kinds.raises, "try_expression") or _returns_error(file, node):
            yield node


def defaults(file: ParsedFile) -> Iterator[tuple[Node, str]]:
    """The places that carry on with an empty value or with none, and that value as written."""
    for node in file.find(*file.kinds.returns):
        values = parts(node)
        if values and values[0].type in ("expression_list", "argument_list"):
            values = parts(values[0])
        written = [re.sub(r"^Ok\((.*)\)$", r"\1", squeezed(each)) for each in values] or [""]
        if all(map(_DEFAULT.fullmatch, written)):
            yield node, written[0]
    for node in file.find("pass_statement", "continue_statement", "next"):
        yield node, ""
    for node in file.find(*file.kinds.assignments):
        written_value = squeezed(field(node, file.kinds.assignments[node.type][1]))
        if written_value and _DEFAULT.fullmatch(written_value):
            yield node, written_value
    for node in file.find("call_expression") if file.language == "rust" else ():
        if last(file.dotted(node)) in _RUST_DISCARDS:
            yield node, ""


def discards(file: ParsedFile) -> Iterator[tuple[Node, str]]:
    """Go's and Rust's calls whose last result goes to `_` or to `.ok();`, with the callee."""
    for node in file.find(*file.kinds.assignments) if file.language in ("go", "rust") else ():
        target, value = (field(node, name) for name in file.kinds.assignments[node.type])
        if value and squeezed(target).rpartition(",")[2] == "_":
            call = file.unwrap(value)
            yield from [(node, file.dotted(call))] if is_call(file, call) else []
    for node in file.find("expression_statement") if file.language == "rust" else ():
        if (name := file.dotted(file.unwrap(node))).endswith(".ok"):
            yield node, name.removesuffix(".ok")


def unawaited(file: ParsedFile) -> Iterator[Node]:
    """Each `forEach` of an async function, which drops the promises."""
    for call in file.find("call_expression"):
        given = file.arguments(call) if file.dotted(call).endswith(".forEach") else []
        if given and given[0].children[:1] and given[0].children[0].type == "async":
            yield call


def checked_calls(file: ParsedFile) -> Iterator[str]:
    """The callees whose error Go or Rust code takes notice of."""
    for node in file.find("short_var_declaration", "assignment_statement", "return_statement"):
        if node.type == "return_statement" or re.search(r"[eE]rr$", text(field(node, "left"))):
            yield from (name for name, _ in calls(file, node))
    for node in file.find("try_expression"):
        yield from (name for name, _ in calls(file, node))
    for node in file.find("call_expression") if file.language == "rust" else ():
        before, _, method = file.dotted(node).rpartition(".")
        yield from [before] if method in ("unwrap", "expect") else []


def _clause(node: Node) -> ErrorHandler:
    """Python's `except`, Ruby's `rescue`, and `catch` in JavaScript and Java."""
    guarded = field(node.parent, "body") or next(iter(parts(node.parent)), None)
    if node.type == "rescue":
        bound = text(field(node, "variable")).lstrip("=> ")
        return ErrorHandler(
            node, guarded, field(node, "body"), text(field(node, "exceptions")), bound
        )
    *head, body = parts(node) or [node]
    if node.type == "except_clause":
        caught, _, bound = " ".join(map(text, head)).partition(" as ")
        return ErrorHandler(node, guarded, body, caught, bound.strip())
    if head and head[0].type == "catch_formal_parameter":
        caught = text(next(find(head[0], "catch_type"), None))
        return ErrorHandler(node, guarded, body, caught, text(field(head[0], "name")))
    names = find(field(node, "parameter"), "identifier", "shorthand_property_identifier_pattern")
    return ErrorHandler(node, guarded, body, "", text(next(names, None)))


def _by_call(file: ParsedFile, call: Node) -> Iterator[ErrorHandler]:
    """A promise's `.catch(…)`, and Go's `recover()`."""
    callee, given = field(call, "function"), file.arguments(call)
    if text(field(callee, "property")) == "catch" and given:
        place, guarded = field(call, "arguments") or call, field(callee, "object")
        if given[0].type in file.kinds.functions:
            taken = field(given[0], "parameter") or field(given[0], "parameters")
            bound = text(next(find(taken, "identifier"), None))
            yield ErrorHandler(place, guarded, field(given[0], "body"), "", bound)
        elif re.fullmatch(r"(_\.)?(noop|ignore\w*)", text(given[0])):
            yield ErrorHandler(place, guarded, None)
    elif file.language == "go" and text(callee) == "recover":
        around = call.parent
        while around and around.type not in ("if_statement", "func_literal", "block"):
            around = around.parent
        holder = call.parent.parent if call.parent else None
        bound = text(field(holder, "left")) if kind(around) == "if_statement" else ""
        if kind(around) == "if_statement":
            yield ErrorHandler(call, None, field(around, "consequence"), "", bound)
        elif text(field(holder, "left")) in ("", "_"):
            yield ErrorHandler(call, None, None)


def _returns_error(file: ParsedFile, node: Node) -> bool:
    if node.type != "return_statement" or file.language not in ("go", "c"):
        return False
    error = r"(\w+\.)?([eE]rr\w*|\w+Err)|&?[\w.]*Error\{.*\}|-1|-?E[A-Z_]+"
    return bool(re.fullmatch(rf"return(.*,)?({error});?", squeezed(node)))
