"""This module puts what the gate found beside the lines of a diff."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from orchestrator.gate.findings import Finding, Judgement
from orchestrator.gate.kinds import Kind
from orchestrator.insight.diff import FileDiff


class LineRemark(NamedTuple):
    label: str
    """A finding's weight, `not run` or `live mutant`."""
    text: str


def place_remarks(
    files: Sequence[FileDiff], judgement: Judgement, findings: Iterable[Finding] = ()
) -> dict[str, dict[int | None, list[LineRemark]]]:
    """By file and new line. One whose line the diff does not show stands under None."""
    shown = {file.path: {line.new for line in file.lines} for file in files}
    placed = {path: defaultdict[int | None, list[LineRemark]](list) for path in shown}
    for path, number, remark in _remarks(judgement, findings):
        if path in shown:
            placed[path][number if number in shown[path] else None].append(remark)
    return {path: dict(remarks) for path, remarks in placed.items()}


def _remarks(
    judgement: Judgement, findings: Iterable[Finding]
) -> Iterator[tuple[str, int | None, LineRemark]]:
    for each in (*judgement.findings, *findings):
        if each.file and not (each.kind == Kind.MUTANT_SURVIVED and judgement.live_mutants):
            yield each.file, each.line, LineRemark(each.weight.value, each.message)
    for mutant in judgement.live_mutants:
        said = f"The tests still pass with {mutant.edit}."
        yield mutant.file, mutant.line, LineRemark("live mutant", said)
    for idle in judgement.lines_not_run:
        for number in idle.lines:
            yield idle.file, number, LineRemark("not run", f"No test runs line {number}.")
