"""This module says how much one assertion claims."""

import re
from enum import Enum

from tree_sitter import Node

from worktrees.languages.constructs.calls import ancestors, calls, last, squeezed
from worktrees.languages.nodes import field, find, kind, parts, text
from worktrees.languages.parsed import ParsedFile
from worktrees.languages.parsing import parse


class Weakness(Enum):
    """Each value follows the name of a test."""

    NOTHING = "asserts nothing"
    TAUTOLOGY = "asserts only what is always true"
    PRESENCE = "asserts only a type, or that there is a result"
    SWALLOWED = "catches its own failure"
    MOCKED = "replaces the code that it tests with a mock"
    ISOLATED = "runs only its own helpers or mocks, and none of the project's code"


_NOTHING = re.compile(r"None|null|undefined|nil|NULL")
_CONSTANT = re.compile(r"""[Tt]rue|[\d.]+|"[^"{]*"|(not|!)[Ff]alse""")
_TYPE_TESTS = re.compile(
    r"isinstance|issubclass|callable|hasattr|isArray|is_some|is_ok|is_a\?|kind_of\?|respond_to\?"
)
_TYPE_OF = re.compile(
    r"(type\(.*\)(\.__name__)?|typeof.*|.*\.(__class__|class)|reflect\.TypeOf\(.*)"
)
_ERROR_TYPE = re.compile(r"(Error|Exception)(\.class)?\W*$")
_SIZE = re.compile(r"len\(.*\)|.*\.(length|size|len|count)(\(\))?")
_ANSWER = re.compile(r"(?i)(^|_)(is|has|can|should|was)|ok|valid|match|found|equal|success|ed$")
# Matchers are compared in lower case, without underscores, and without `assert` or `to`.
_PRESENT = re.compile(
    r"(be)?(defined|(an?)?instanceof|typeof|(a)?kindof|a|an)|is(instance|type|defined|array|string"
    r"|number|object|function)|not(be)?(none|null|nil|undefined|empty)|isnot(none|null|empty)"
    r"|(not|doesnot)(throw|reject|raise|panic)\w*|nothingraised|exists?|respondto|implements"
)
_TRUE = re.compile(r"|ok|true|istrue|(be)?truthy|that")
_SAME = re.compile(r"be|is|eql?|same|(be)?(deep|strict|deepstrict)?equals?(to)?")
_DIFFERENT = re.compile(r"ne|isnot|not(be|(deep|strict)?equal)?")
_FILLER = re.compile(r"\b(t|self|require|expect|should|to|resolves|assertions?)\b|\.")


def weakness(file: ParsedFile, check: Node) -> Weakness | None:
    """None if the assertion says something about a value."""
    if check.type == "assert_statement":
        return _of_claim(file, parts(check)[0], check)
    if check.type == "macro_invocation":
        return _of_macro(file, check)
    name = file.dotted(check)
    if file.language == "go" and re.fullmatch(r"\w+\.(Error|Fatal|Fail)(f|Now)?", name):
        return None if name.startswith(("assert", "require")) else _of_guard(file, check)
    matcher, given = _matcher(file, check)
    if re.search("instance|kindof", matcher) and any(_ERROR_TYPE.search(text(g)) for g in given):
        return None
    if _PRESENT.fullmatch(matcher) or (matcher == "noerror" and _drops_result(check)):
        return Weakness.PRESENCE
    if matcher in ("pass", "assertions", "hasassertions", "plan") or name == "expect":
        return Weakness.TAUTOLOGY
    if given and _TRUE.fullmatch(matcher):
        return _of_claim(file, given[0], check)
    operators = {"begreaterthanorequal": ">=", "greaterequal": ">=", "begreaterthan": ">"}
    operator = "==" if _SAME.fullmatch(matcher) else "!=" if _DIFFERENT.fullmatch(matcher) else ""
    if len(given) > 1:
        return _of_comparison(operator or operators.get(matcher, ""), *map(squeezed, given[:2]))
    return None


def _matcher(file: ParsedFile, check: Node) -> tuple[str, list[Node]]:
    """What is claimed and of what, alike for `expect(a).toBe(b)` and `assertEqual(a, b)`."""
    name = file.dotted(check)
    chain = [c for _, c in calls(file, check) if c.start_byte == check.start_byte]
    given = [each for call in reversed(chain) for each in file.arguments(call)]
    if file.language == "ruby" and re.fullmatch(r"to|not_to|to_not", last(name)) and given:
        inner = given.pop()
        name = ("" if last(name) == "to" else "not.") + file.dotted(inner)
        given += file.arguments(inner)
    name = re.sub(r"(?<![a-z])(assertThat\.|[aA]ssert(ions)?|to(?=[A-Z]))", "", name)
    name = _FILLER.sub("", name.replace("refute", "not")).replace("_", "").lower()
    return name, [each for each in given if text(each) != "t"]


def _of_claim(file: ParsedFile, claim: Node, check: Node) -> Weakness | None:
    claim = file.unwrap(claim)
    written = squeezed(claim)
    if _CONSTANT.fullmatch(written) or (claim.type == "tuple" and parts(claim)):
        return Weakness.TAUTOLOGY
    if claim.type in (*file.kinds.operations, "instanceof_expression") and len(parts(claim)) == 2:
        left, right = parts(claim)
        operator = "".join(text(each) for each in claim.children if not each.is_named)
        operator = operator.replace(" ", "")
        if operator not in ("and", "&&", "or", "||"):
            return _of_comparison(operator, squeezed(left), squeezed(right))
        sides = [_of_claim(file, side, check) for side in (left, right)]
        if operator in ("and", "&&"):
            return sides[0] and sides[1]
        return Weakness.TAUTOLOGY if Weakness.TAUTOLOGY in sides else sides[0] or sides[1]
    if claim.type in file.kinds.calls:
        is_weak = _TYPE_TESTS.fullmatch(last(file.dotted(claim))) or _SIZE.fullmatch(written)
        return Weakness.PRESENCE if is_weak and not _ERROR_TYPE.search(written) else None
    is_result = claim.type == "identifier" and _holds_result(file, written, check)
    return Weakness.PRESENCE if is_result else None


def _of_comparison(operator: str, left: str, right: str) -> Weakness | None:
    equal = operator in ("==", "===", "is")
    if equal and (left == right or (_CONSTANT.fullmatch(left) and _CONSTANT.fullmatch(right))):
        return Weakness.TAUTOLOGY
    if _SIZE.fullmatch(left) and (operator, right) in ((">=", "0"), (">", "-1")):
        return Weakness.TAUTOLOGY
    if _SIZE.fullmatch(left) and (operator, right) in ((">", "0"), (">=", "1"), ("!=", "0")):
        return Weakness.PRESENCE
    if operator in ("!=", "!==", "isnot") and any(map(_NOTHING.fullmatch, (left, right))):
        return Weakness.PRESENCE
    is_typed = operator == "instanceof" or (equal and any(map(_TYPE_OF.fullmatch, (left, right))))
    return Weakness.PRESENCE if is_typed and not _ERROR_TYPE.search(right) else None


def _holds_result(file: ParsedFile, name: str, check: Node) -> bool:
    """Whether the variable was set from a call, and neither is named like a yes or a no."""
    around = next((each for each in ancestors(check) if each.type in file.kinds.functions), None)
    for node in find(around, *file.kinds.assignments):
        target, value = (field(node, each) for each in file.kinds.assignments[node.type])
        if value and text(target) == name and not file.operation(value)[0]:
            called = [last(callee) for callee, _ in calls(file, value)]
            return bool(called) and not any(map(_ANSWER.search, (name, called[0])))
    return False


def _of_macro(file: ParsedFile, check: Node) -> Weakness | None:
    """Rust's grammar leaves a macro's arguments as tokens, so they are parsed again as a call."""
    name, written = last(file.dotted(check)), text(parts(check)[-1])
    again = parse(file.path, f"fn f() {{ {name}({written[1:-1]}); }}")
    if again is None or again.problem or not (found := again.find("call_expression")):
        return None
    return weakness(again, found[0])


def _of_guard(file: ParsedFile, failure: Node) -> Weakness | None:
    """A Go test states the opposite of its claim, in the condition above `t.Error`."""
    guard = next((each for each in ancestors(failure) if each.type == "if_statement"), None)
    operator, sides = file.operation(field(guard, "condition") or failure)
    if len(sides) != 2:
        is_false = squeezed(field(guard, "condition")) == "false"
        return Weakness.TAUTOLOGY if is_false else None
    left, right = map(squeezed, sides)
    if re.fullmatch(r"\w*[eE]rr\w*", left) and right == "nil":
        return Weakness.PRESENCE if operator == "!=" and _drops_result(failure) else None
    if (operator, right) == ("==", "nil") and "recover()" in (left, _initial(guard)):
        return None  # It must panic, which says as much as that it must raise.
    if (operator, right) == ("==", '""'):
        return Weakness.PRESENCE
    return _of_comparison({"==": "!=", "!=": "==", "<": ">="}.get(operator, ""), left, right)


def _initial(guard: Node | None) -> str:
    """The value in `if name := value; …`."""
    return squeezed(field(field(guard, "initializer"), "right"))


def _drops_result(check: Node) -> bool:
    """Whether the call that gave the error also gave a value. If not, the error says it all."""
    around = next((a for a in ancestors(check) if kind(a) == "function_declaration"), None)
    targets = (
        field(n, "left") for n in find(around, "short_var_declaration", "assignment_statement")
    )
    return any(re.fullmatch(r".+,\w*[eE]rr", squeezed(target)) for target in targets)
