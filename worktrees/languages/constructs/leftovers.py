"""This module finds what an author used while working: debug output, and code in comments."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors, call_kinds, function_name
from worktrees.languages.nodes import field, text, walk
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.parsing import parse

_SCRIPT = r"console\.(log|debug|dir|table|trace|info|time(End)?)"
_PRINTS = {
    "python": r"print|(pprint\.)?pp(rint)?|sys\.std(out|err)\.write|traceback\.print_stack",
    "javascript": _SCRIPT,
    "typescript": _SCRIPT,
    "go": r"print(ln)?|(fmt|log)\.Print(f|ln)?|debug\.PrintStack",
    "rust": r"e?print(ln)?",
    "java": r"System\.(out|err)\.print(f|ln)?|Thread\.dumpStack",
    "ruby": r"pp?|puts|print|(STD(ERR|OUT)|\$std(err|out))\.puts",
    "c": r"printf|puts",
}
_OTHER_OUTPUT = re.compile(r"console\.(error|warn)|process\.std(err|out)\.write|fmt\.Fp.*|fprintf")
_DEBUGGERS = {
    "python": r"breakpoint|(.*\.)?(set_trace|post_mortem)|(icecream\.)?ic|IPython\.embed",
    "go": r"spew\.Dump|runtime\.Breakpoint",
    "rust": r"dbg",
    "ruby": r"binding\.(pry|irb|break)|byebug|debugger",
}
_DEBUG_TEXT = re.compile(
    r"""["'`](\\n|\W){0,6}((?i:debug|dbg)\b|XXX|HERE\b|(?i:(got )?here\d?)\W*["'`]|>>>+ ?\w)"""
    r"""|\{[\w.]+ ?=\}"""
)
_ON_REQUEST = re.compile(r"(?i)debug|verbose|trace|__main__|quiet|\blog|\bdev\b|NODE_ENV")
_SPEAKS = re.compile(
    r"(?i)^_*(main|cli|run|cmd)|print|show|display|log|report|usage|help|dump|debug|warn|output"
)
_REPORTS_SUCCESS = re.compile(rb"\s*(return ([Tt]rue|nil)|Ok\(\(\)\));?[\s}]*")
_WRAPPED = {
    "go": "package p\nfunc f() {\n%s\n}",
    "rust": "fn f() {\n%s\n}",
    "java": "class A { void f() {\n%s\n} }",
    "c": "void f() {\n%s\n}",
}


def debugger_calls(file: ParsedFile) -> Iterator[Node]:
    pattern = re.compile(_DEBUGGERS.get(file.language, "(?!)"))
    yield from file.find("debugger_statement")
    yield from (c for c in file.find(*call_kinds(file)) if pattern.fullmatch(file.dotted(c)))
    for name in file.find("identifier") if file.language == "ruby" else ():
        if name.parent and name.parent.type in file.kinds.blocks and pattern.fullmatch(text(name)):
            yield name


def prints(file: ParsedFile) -> Iterator[Node]:
    """The calls that write to the terminal. Those for errors count only if they say "debug"."""
    pattern = re.compile(_PRINTS.get(file.language, "(?!)"))
    for call in file.find(*call_kinds(file)):
        name = file.dotted(call)
        if pattern.fullmatch(name) or (_OTHER_OUTPUT.fullmatch(name) and says_debug(call)):
            yield call


def says_debug(call: Node) -> bool:
    return bool(_DEBUG_TEXT.search(text(call)))


def is_on_request(call: Node) -> bool:
    """Whether it runs only under a switch such as `if verbose`."""
    return any(_ON_REQUEST.search(text(field(each, "condition"))) for each in ancestors(call))


def is_meant_for_users(file: ParsedFile, call: Node) -> bool:
    """Whether it names a stream, or stands in a function whose job is output."""
    has_stream = re.search(r"\bfile ?=(?! ?sys\.std)", text(call))
    decorated = (each for each in ancestors(call) if each.type == "decorated_definition")
    is_command = any("command" in text(each.children[0]) for each in decorated)
    return bool(has_stream or is_command or _SPEAKS.search(function_name(file, call)))


def comment_lines(comment: Node) -> list[str]:
    """Its lines, without the marks that make them a comment."""
    written = text(comment).rstrip()
    if written.startswith("/*"):
        return written[2:].removesuffix("*/").split("\n")
    return [re.sub(r"^(#|//)", "", written)]


def unfinished(file: ParsedFile) -> Iterator[Node]:
    """Each `TODO` after which a function only reports success: it gives `true`, or no error."""
    for comment in file.comments:
        if re.match(r"\W*(TODO|FIXME)\b", text(comment)):
            around = (each for each in ancestors(comment) if each.type in file.kinds.functions)
            if function := next(around, None):
                rest = file.data[comment.end_byte : function.end_byte]
                if _REPORTS_SUCCESS.fullmatch(rest):
                    yield comment


def is_documentation(comment: Node) -> bool:
    return text(comment).startswith(("/**", "///", "//!", "/*!", "#:", "#!", "//\t"))


def reads_as_code(file: ParsedFile, written: str) -> bool:
    """Whether the text parses as statements, of which one calls, assigns or returns."""
    if not re.search(r"\w\(|\S = \S|:=", written):
        return False
    trial = parse(file.path, _WRAPPED.get(file.language, "%s") % written + "\n")
    if trial is None or trial.problem:
        return False
    acts = {*call_kinds(file), *file.kinds.assignments, *file.kinds.returns}
    return any(node.type in acts for node in walk(trial.root))
