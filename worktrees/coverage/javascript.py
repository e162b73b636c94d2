"""`instrument` puts a counter before each changed statement of a script, and moves no line."""

from collections.abc import Iterator

from tree_sitter import Node

from worktrees.coverage.points import ChangedFile, Point
from worktrees.languages.nodes import field, line, text

_LISTS = ("program", "statement_block", "switch_case", "switch_default")


def instrument(file: ChangedFile, first: int) -> tuple[str, list[Point]]:
    """The new text, and its points. They are numbered from `first`."""
    assert file.code
    scope = "globalThis" if file.code.language == "javascript" else "(globalThis as any)"
    points: list[Point] = []
    inserts: list[tuple[int, int, str]] = []
    for node, point, before, after in _places(file):
        hit = f"{scope}.process.mergewrightHit({first + len(points)}, {scope})"
        points.append(point)
        # At one offset, inner nodes close first, and then outer nodes open first.
        size = 2 * (node.end_byte - node.start_byte) + (point.branch != "else")
        inserts.append((node.start_byte, 2 * len(file.code.data) + 2 - size, before % {"hit": hit}))
        inserts.append((node.end_byte, size - 2 * len(file.code.data) - 2, after % {"hit": hit}))
    data, done, pieces = file.code.data, 0, []
    for offset, _, added in sorted(inserts, key=lambda insert: insert[:2]):
        pieces += [data[done:offset].decode(), added]
        done = offset
    return "".join([*pieces, data[done:].decode()]), points


def _places(file: ChangedFile) -> Iterator[tuple[Node, Point, str, str]]:
    assert file.code
    for node in file.statements:
        holder = node.parent.type if node.parent else ""
        if holder == "labeled_statement" or text(node).startswith("super("):
            continue  # nothing may come between a label and its loop, or before `super`
        around = (";%(hit)s;", "") if holder in _LISTS else ("{%(hit)s;", "}")
        yield node, Point(line(node)), *around
        if node.type == "if_statement":
            yield from _ways(node)
    for node in file.code.find("ternary_expression", "arrow_function"):
        for name in ("consequence", "alternative", "body"):
            part = field(node, name)
            if part and part.type != "statement_block" and file.alters(part):
                yield part, Point(line(part), f"{part.start_point[1]}"), "(%(hit)s, ", ")"


def _ways(condition: Node) -> Iterator[tuple[Node, Point, str, str]]:
    column, otherwise = condition.start_point[1], field(condition, "alternative")
    if then := field(condition, "consequence"):
        yield then, Point(line(condition), f"{column} true"), "{%(hit)s;", "}"
    if otherwise:
        yield (
            otherwise.named_children[-1],
            Point(line(condition), f"{column} false"),
            "{%(hit)s;",
            "}",
        )
    else:
        yield condition, Point(line(condition), "else"), "", " else {%(hit)s}"
