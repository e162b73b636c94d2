"""This rule finds changes after which a failure no longer reaches anyone."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.rules.ride_along.edits import AUXILIARY, CodeEdit, brought
from worktrees.languages.constructs import handlers
from worktrees.languages.constructs.calls import ancestors, calls, function_name, squeezed
from worktrees.languages.constructs.handlers import ErrorHandler
from worktrees.languages.nodes import field, find, line, text
from worktrees.languages.parsed import ParsedFile

_TIDIES_UP = re.compile(r"(?i)close|clean|dispose|destroy|shutdown|teardown|unlink|__del__|^drop$")
_SELDOM_FAILS = re.compile(r"(.*\.)?(Fprint\w*|Write(String|Byte|Rune)?|Remove\w*|Set\w*Deadline)")
_ASKS = re.compile(r"^_*(is|has|can|try|safe|maybe|supports)([A-Z_]|$)|(?i:exists|available)$|\?$")


def check_errors(edits: Sequence[CodeEdit]) -> Iterator[Finding]:
    asked = "\n".join(
        written
        for edit in edits
        if edit.file.on_test_side or edit.file.inline_tests_changed
        for test in edit.new.tests
        if edit.touches(test.node) and (written := squeezed(test.node))
    )
    sources = [e for e in edits if not e.file.on_test_side and not AUXILIARY.search(e.file.path)]
    found: dict[tuple[str, str], Finding] = {}

    def report(edit: CodeEdit, node: Node, what: str) -> None:
        name = function_name(edit.new, node)
        if edit.is_product(node):
            message = f"{f'`{name}`' if name else 'This code'} {what}."
            finding = edit.found(Kind.ERROR_SWALLOWED, message, node)
            found.setdefault((edit.file.path, name), finding)

    for edit, handler in brought(sources, _catch_alls, lambda h: h.node, _shape):
        if _hides_failure(edit, handler):
            how = "only logs it" if handlers.logs(edit.new, handler) else "tells nobody"
            report(edit, handler.node, f"now carries on after any error, and {how}")
    for edit, node in brought(sources, handlers.unawaited, lambda n: n, lambda n: n.type):
        if not any(find(node, "try_statement")):
            report(edit, node, "does not wait for its async `forEach`, or hear of its errors")
    for edit in sources:
        for node in _softened(edit, sources, asked):
            report(edit, node, "no longer raises an error here, and no test asks for that")
        for node, callee in _unchecked(edit):
            report(edit, node, f"now discards the error from `{callee}`")
        for node, callee in _never_reported(edit):
            report(edit, node, f"discards the error from `{callee}`, and always returns a nil one")
    yield from found.values()


def _catch_alls(file: ParsedFile) -> Iterator[ErrorHandler]:
    every = handlers.find_handlers(file)
    return (each for each in every if each.catches_all and not handlers.passes_on(file, each))


def _shape(handler: ErrorHandler) -> object:
    return handler.node.type


def _hides_failure(edit: CodeEdit, handler: ErrorHandler) -> bool:
    """Tidying up may fail quietly, as may a probe. New code may log an error and go on."""
    name = function_name(edit.new, handler.node)
    called = [callee for callee, _ in calls(edit.new, handler.guarded)]
    if _TIDIES_UP.search(name) or (called and all(map(_TIDIES_UP.search, called))):
        return False
    was_there = any(symbol.name == name for symbol in edit.old.symbols)
    if not was_there and _ASKS.search(name):
        return False
    if edit.new.language in ("go", "rust") and not was_there and handler.guarded:
        return False
    if not handlers.logs(edit.new, handler):
        return True
    old = {each.strip() for each in edit.file.old.split("\n")}
    guarded = (each.strip() for each in text(handler.guarded).split("\n"))
    return was_there and (not handler.guarded or any(len(g) > 8 and g in old for g in guarded))


def _softened(edit: CodeEdit, sources: Sequence[CodeEdit], asked: str) -> Iterator[Node]:
    """Defaults that stand in the very hunk from which a raise went."""
    lines = edit.file.old.split("\n")
    removed = (each for h in edit.file.hunks for each in lines[h.old.start : h.old.stop])
    if not any(map(handlers.MAY_RAISE.search, removed)):
        return
    old = list(handlers.raises(edit.old, edit.old.root))
    hunks = [h for h in edit.file.hunks if any(line(node) - 1 in h.old for node in old)]
    if not hunks:
        return
    new = list(handlers.raises(edit.new, edit.new.root))
    kept = {
        squeezed(node)
        for each in sources
        for node in handlers.raises(each.new, each.new.root)
        if line(node) in each.file.added
    }
    lost = Counter(function_name(edit.old, node) for node in old)
    lost.subtract(function_name(edit.new, node) for node in new)
    for hunk in (h for h in hunks if not any(line(node) - 1 in h.new for node in new)):
        gone = [n for n in old if line(n) - 1 in hunk.old and squeezed(n) not in kept]
        names = {function_name(edit.old, node) for node in gone}
        for node, value in handlers.defaults(edit.new):
            # A default takes the raise's place only if little else came with it.
            if line(node) - 1 in hunk.new and len(hunk.new) <= 4:
                name = function_name(edit.new, node)
                if name in names and lost[name] > 0 and not _is_asked(name, value, asked):
                    yield node


def _is_asked(name: str, value: str, tests: str) -> bool:
    """Whether a new or edited test expects the default. With no value, any that calls will do."""
    if not value:
        return f"{name}(" in tests
    spelled = {"null": "Null", "undefined": "Undefined", "None": "None", "nil": "(?i:nil)"}
    return bool(
        re.search(rf"(?<![\d.,]){re.escape(value)}(?![\d.])|{spelled.get(value, '(?!)')}", tests)
    )


def _never_reported(edit: CodeEdit) -> Iterator[tuple[Node, str]]:
    """New `_ = call()` in a Go function that promises an error, and has no way to give one."""
    for node, callee in handlers.discards(edit.new) if edit.new.language == "go" else ():
        is_whole = re.fullmatch("[_,]+", squeezed(field(node, "left")))
        is_minor = _TIDIES_UP.search(callee) or _SELDOM_FAILS.fullmatch(callee)
        if is_whole and not is_minor and edit.touches(node) and text(node) not in edit.file.old:
            around = next((a for a in ancestors(node) if a.type in edit.new.kinds.functions), None)
            results = map(squeezed, find(around, "return_statement"))
            promises = re.search(r"\berror\)?$", text(field(around, "result")))
            if promises and all(re.fullmatch("return(.*,)?nil", each) for each in results):
                yield node, callee


def _unchecked(edit: CodeEdit) -> Iterator[tuple[Node, str]]:
    """Calls whose error was checked before the change, and goes to `_` now."""
    dropped = [each for each in handlers.discards(edit.new) if edit.touches(each[0])]
    if dropped:
        lost = Counter(handlers.checked_calls(edit.old))
        lost.subtract(handlers.checked_calls(edit.new))
        yield from (
            each for each in dropped if lost[each[1]] > 0 and not _TIDIES_UP.search(each[1])
        )
