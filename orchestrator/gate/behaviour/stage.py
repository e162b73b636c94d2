"""This module compares a change with its base, and turns the differences into findings."""

from collections.abc import Collection, Iterator, Sequence

from orchestrator.gate.behaviour import languages, planning
from orchestrator.gate.behaviour.contrast import Contrast, contrast
from orchestrator.gate.behaviour.intent import DifferenceGroup
from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.threads import in_background
from orchestrator.gate.rules.credentials import find_secrets
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.check_runner import named
from orchestrator.gate.running.comparison import Comparison
from orchestrator.gate.summary import describe_difference
from worktrees.behaviour.probe import InputRecord
from worktrees.checks.report import Case
from worktrees.progress import stage

MAX_DIFFERENCES = 10
MAX_FINDINGS = 3


@stage("comparing behaviour")
async def compare_behaviour(
    results: Comparison,
    files: Sequence[File],
    reaching: Sequence[Case] | None,
    runners: Sequence[Collection[str]],
    seconds: float,
) -> None:
    """Adds to the results.

    `reaching` are the tests that run the change, if that is known, and `runners` has their ids
    for each changed line and branch.
    """
    trial, known = results.trial, languages.comparable(files)
    if not trial or not files:
        return
    # A new file can change what old calls do, as a plug-in that is found by its folder does.
    is_reached = any(case.id in trial.predecessors for case in reaching or ())
    is_reached |= bool(results.proof) and not results.is_feature
    if why := await in_background(obstacle, trial.patch, known, is_reached):
        results.unmeasured.append(f"behaviour: {why}")
        return
    if rest := [file.path for file in files if file not in known and file.is_program]:
        results.unmeasured.append(f"behaviour of {rest[0]}: only one language is compared")
    proving = results.proof or results.calling_new_names
    if reaching is None or (not reaching and any(map(planning.changes_values, known))):
        reaching = list(filter(is_green, named(trial.after)))
    tests = languages.choose_tests(known, proving, reaching, runners)
    old, new = trial.versions.old_source, trial.versions.candidate
    seen = Contrast(untried="no test runs the change")
    if tests:
        seen = await contrast(
            trial.runs, old, new, known, tests, seconds, proving=proving, suite=trial.suite_seconds
        )
    if seen.untried:
        results.unmeasured.append(f"behaviour: {seen.untried}")
    if not seen.compared:
        return
    groups = seen.groups
    results.inputs_compared = len(seen.compared)
    results.differences = tuple(dict.fromkeys(g.worded() for g in groups))[:MAX_DIFFERENCES]
    results.findings += _findings(groups, planning.changed_lines(known))
    whole = len(known) == len(files) and _all_ran(known, seen.compared)
    results.alike = whole and not groups and not seen.untried


def obstacle(patch: Patch, known: Sequence[File], is_reached: bool = False) -> str:
    """Why these files cannot be compared, if they cannot."""
    if not known:
        return languages.NONE_KNOWN
    if not is_reached and all(file.is_new for file in known):
        return "all the code is new"
    # No redaction would recognise one that has been varied.
    return "the change may hold a credential" if find_secrets(patch) else ""


def _all_ran(files: Sequence[File], compared: Sequence[InputRecord]) -> bool:
    """A test as it is written is input enough only for a function that takes none."""
    lines = {line for record in compared for line in record.lines}
    varied = {line for record in compared if record.varied for line in record.lines}
    return all(
        (varied if planning.takes_input(symbol) else lines).intersection(
            f"{file.path}:{number}" for number in symbol.lines
        )
        for file in files
        for symbol in planning.edited_functions(file)
    )


def _findings(groups: Sequence[DifferenceGroup], changed: frozenset[str]) -> Iterator[Finding]:
    """The last one's evidence has those that get no finding, so that the verifier sees them."""
    distinct: dict[str, DifferenceGroup] = {}
    for group in groups:
        if group.is_asked:
            distinct.setdefault(describe_difference(group.worded()), group)
    asked = list(distinct.values())[:MAX_DIFFERENCES]
    rest = [
        f"No test shows this either: {describe_difference(each.worded())}"
        for each in asked[MAX_FINDINGS:]
    ]
    for number, each in enumerate(asked[:MAX_FINDINGS], 1):
        file, _, line = min(each.members[0].new.path & changed, default="").rpartition(":")
        difference = each.worded()
        made = f"The call is made as in {difference.test}."
        yield Kind.BEHAVIOUR_CHANGED.found(
            f"No test shows this difference: {describe_difference(difference).rstrip('.')}.",
            file or None,
            int(line) if line else None,
            "\n".join([made, *(rest if number == MAX_FINDINGS else ())]),
        )
