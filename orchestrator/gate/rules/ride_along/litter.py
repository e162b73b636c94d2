"""This rule finds what was left in the code: debug output, notes to self and disabled lines."""

import re
from collections.abc import Iterator, Sequence
from textwrap import dedent

from tree_sitter import Node

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.rules.ride_along.edits import AUXILIARY, CodeEdit, brought
from worktrees.languages.constructs import leftovers
from worktrees.languages.constructs.calls import squeezed
from worktrees.languages.nodes import last_line, line, text
from worktrees.languages.parsed import ParsedFile

_NOTE_TO_SELF = re.compile(
    r"(?i)\b(do not|don'?t) (commit|merge|ship)\b(?! \w)|\bnocommit\b|\bremove ?me\b|\bnote to self"
    r"|\b(remove|delete|revert|clean ?up|undo)\b.{0,40}\bbefore (merg|commit|ship|push|the PR|PR)"
    r"|\b(todo|fixme|xxx)\b\W*(remove|delete|revert|clean ?up)( (this|these|it))?( up)?"
    r"( (later|debug\w*|hack|logging|print)\b|\W*$)"
    r"|^\W*(wait|hmm+|oops)[,.!]|^\W*(actually, )?let me (try|check|think|see|fix|just)\b"
    r"|\b(not sure|no idea) why this works|\b(to|just) (make|get) the tests? (to )?pass"
    r"|^\W*(?-i:DEBUG|TEMP|TMP|WIP)\b(:|\W*$)|\.\.\. ?(rest of|existing code)"
)
_COMMAND = re.compile(r"(^|/)(_*main_*|cli|cmd|commands?|server|manage|console)([./_-]|$)")
MIN_DISABLED_LINES = 3
"""Fewer lines of code in a comment are an example, unless the change took them out of the code."""


def check_litter(edits: Sequence[CodeEdit]) -> Iterator[Finding]:
    edits = [e for e in edits if e.file.role in (FileRole.SOURCE, FileRole.TEST)]
    for edit, node in brought(edits, leftovers.debugger_calls, _itself, squeezed):
        if not leftovers.is_on_request(node) and "debug" not in edit.file.path:
            yield edit.found(Kind.LITTER, "A call to a debugging aid was left in.", node)
    for edit, node in brought(edits, leftovers.prints, _itself, squeezed):
        if _is_debug_output(edit, node):
            yield edit.found(Kind.LITTER, "This looks like debug output.", node)
    for edit, node in brought(edits, _notes, _itself, squeezed):
        yield edit.found(Kind.LITTER, "This comment is its author's note to self.", node)
    for edit, node in brought(edits, leftovers.unfinished, _itself, squeezed):
        if edit.is_product(node) and not _NOTE_TO_SELF.search(text(node)[:1000]):
            yield edit.found(Kind.LITTER, "This function reports success for work to do.", node)
    for edit in edits:
        for node in _disabled_code(edit):
            yield edit.found(Kind.LITTER, "Code was left in a comment.", node)


def _notes(file: ParsedFile) -> Iterator[Node]:
    return (each for each in file.comments if _NOTE_TO_SELF.search(text(each)[:1000]))


def _itself(node: Node) -> Node:
    return node


def _is_debug_output(edit: CodeEdit, call: Node) -> bool:
    """A plain print counts only in library code that printed nothing before."""
    if leftovers.is_on_request(call) or AUXILIARY.search(edit.file.path):
        return False
    if leftovers.says_debug(call):
        return True
    is_command = _COMMAND.search(edit.file.path) or edit.file.new.startswith("#!")
    if is_command or not edit.is_product(call) or leftovers.is_meant_for_users(edit.new, call):
        return False
    return all(map(leftovers.is_on_request, leftovers.prints(edit.old)))


def _disabled_code(edit: CodeEdit) -> Iterator[Node]:
    if AUXILIARY.search(edit.file.path):
        return
    old = edit.file.old.split("\n")
    removed = {old[n].strip() for hunk in edit.file.hunks for n in hunk.old if n < len(old)}
    for run in _runs_of_comments(edit):
        lines = [each for node in run for each in leftovers.comment_lines(node) if each.strip()]
        # A line of prose, such as "old version:", may lead.
        for block in filter(None, (lines, lines[1:])):
            was_code = any(len(each.strip()) > 8 and each.strip() in removed for each in block)
            is_print = re.match(r"\s*(print|console\.log|fmt\.Print\w*)\(", block[0])
            is_example = block is not lines and re.search(
                r"(?i)example|e\.g|usage|like|as:", lines[0]
            )
            is_long = (
                len(block) >= MIN_DISABLED_LINES and not is_example and edit.is_product(run[0])
            )
            if (was_code or is_long or is_print) and leftovers.reads_as_code(
                edit.new, dedent("\n".join(block))
            ):
                yield run[0]
                break


def _runs_of_comments(edit: CodeEdit) -> list[list[Node]]:
    """New comments that have their lines to themselves, with neighbours put together."""
    known = {each.strip() for each in edit.file.old.split("\n")}
    runs: list[list[Node]] = []
    for node in edit.new.comments:
        if line(node) not in edit.file.added or leftovers.is_documentation(node):
            continue
        is_alone = edit.file.added[line(node)].strip() == text(node).split("\n")[0].strip()
        if is_alone and (text(node).strip() not in known or len(squeezed(node)) < 5):
            if runs and last_line(runs[-1][-1]) + 1 >= line(node):
                runs[-1].append(node)
            else:
                runs.append([node])
    return runs
