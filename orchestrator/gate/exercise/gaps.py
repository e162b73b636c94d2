"""These functions turn lines that never ran and mutants that lived into findings."""

from collections.abc import Iterable, Iterator, Sequence

from orchestrator.gate.exercise.mutation import MutantTrial
from orchestrator.gate.exercise.reach import Reach
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from worktrees.coverage.points import ChangedFile
from worktrees.languages.nodes import field, last_line, line

_LOOPS = ("for_statement", "for_in_statement", "enhanced_for_statement", "for_expression")
MIN_UNRUN = 4
"""Statements. Fewer are no substantial part, whatever their share."""
MIN_MUTANTS = 3
"""Of fewer, one mutant that changes nothing would be "most"."""


def check_coverage(reach: Reach, files: Sequence[ChangedFile]) -> Iterator[Finding]:
    """A question for a function or a loop that never runs, or a third of the changed statements."""
    lines = {file.path: reach.lines(file.path) for file in files}
    unrun = {path: [n for n, ran in found.items() if not ran] for path, found in lines.items()}
    missed, total = sum(map(len, unrun.values())), sum(map(len, lines.values()))
    substantial = missed >= MIN_UNRUN and 3 * missed >= total
    for file in files:
        numbers, half = sorted(unrun[file.path]), reach.half_taken(file.path)
        idle = list(_idle_functions(file, lines[file.path]))
        if numbers and (substantial or idle or _has_idle_loop(file, lines[file.path])):
            named = f", in {', '.join(f'`{name}`' for name in idle[:3])}" if idle else ""
            what = f"No test runs the change at {_places(file, numbers)}{named}."
            yield Kind.UNTESTED_CODE.found(what, file.path, numbers[0], _text(file, numbers))
        elif numbers or half:
            said = [f"runs {_places(file, numbers)}"] if numbers else []
            said += [f"takes every branch at {_places(file, half)}"] if half else []
            what = f"No test {', and none '.join(said)}."
            both = sorted({*numbers, *half})
            yield Kind.UNTESTED_LINE.found(what, file.path, both[0], _text(file, both))


def check_mutants(planned: Sequence[MutantTrial], *, proving: bool) -> Iterator[Finding]:
    tried = [each for each in planned if each.killed is not None]
    alive = [each.mutant for each in tried if not each.killed]
    if proving and len(tried) >= MIN_MUTANTS and 2 * len(alive) > len(tried):
        what = f"The tests still pass with {len(alive)} of {len(tried)} faults put into the change."
        shown = "\n".join(f"{m.file.path}:{m.line} {m.description}" for m in alive[:10])
        found = Kind.WEAK_TEST.found(what, alive[0].file.path, alive[0].line, shown)
        yield found.model_copy(update={"files": tuple(each.file.path for each in alive)})
        return
    for mutant in alive:
        what = (
            f"The tests still pass with {mutant.description} at {mutant.file.path}:{mutant.line}."
        )
        yield Kind.MUTANT_SURVIVED.found(what, mutant.file.path, mutant.line)


def _idle_functions(file: ChangedFile, lines: dict[int, bool]) -> Iterator[str]:
    """Those with two changed statements or more, of which none ran."""
    for symbol in file.code.symbols if file.code else ():
        body = range(line(symbol.node) + 1, last_line(symbol.node) + 1)
        ran = [lines[number] for number in body if number in lines]
        if symbol.kind == "function" and len(ran) > 1 and not any(ran):
            yield symbol.name


def _has_idle_loop(file: ChangedFile, lines: dict[int, bool]) -> bool:
    """Whether the tests come to a new loop, but only with nothing for it to do."""
    for loop in file.code.find(*_LOOPS) if file.code else ():
        body = range(line(loop) + 1, last_line(field(loop, "body") or loop) + 1)
        ran = [lines[number] for number in body if number in lines]
        if lines.get(line(loop)) and ran and not any(ran):
            return True
    return False


def _places(file: ChangedFile, numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - 6} more" if len(numbers) > 6 else ""
    return f"{file.path}:{', '.join(map(str, numbers[:6]))}{more}"


def _text(file: ChangedFile, numbers: Iterable[int]) -> str:
    lines = file.content.decode(errors="replace").split("\n")
    return "\n".join(lines[n - 1].rstrip()[:200] for n in list(numbers)[:10] if 0 < n <= len(lines))
