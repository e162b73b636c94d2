"""These functions word a judgement alike for the terminal, pages and pull requests."""

from orchestrator.gate.findings import ChangeKind, Decision, Difference, Judgement, QuickRun
from orchestrator.gate.kinds import Kind

MAX_LISTED = 5
_CHANGES = {
    ChangeKind.FIX: "a test fails without it and passes with it",
    ChangeKind.FEATURE: "it adds names, and no test shows old behaviour changing",
    ChangeKind.REFACTOR: "the source changed, and no test tells old from new",
    ChangeKind.INERT: "nothing that runs has changed",
    ChangeKind.TESTS: "only tests changed",
    ChangeKind.DEPENDENCIES: "it changes what is installed",
}


def describe_change(judgement: Judgement) -> str:
    """The kind and what it means, or nothing if the gate could not tell."""
    return f"{judgement.change}: {_CHANGES[judgement.change]}" if judgement.change else ""


def describe_counts(judgement: Judgement) -> str:
    ran, passed = judgement.tests_run, judgement.tests_passed
    if passed is None or not (ran or judgement.tests_skipped):
        return f"{ran} ran"
    if passed == ran and not judgement.tests_skipped:
        return f"{ran} ran, and all passed"
    counts = {"failed": ran - passed, "skipped": judgement.tests_skipped}
    return ", ".join([f"{passed} passed", *(f"{n} {word}" for word, n in counts.items() if n)])


def describe_quick(quick: QuickRun) -> str:
    if quick.fallback:
        return f"every test ran, because {quick.fallback}"
    said = f"only the tests that reach the change ran, with {quick.left_out} left out"
    return said + "; the map of this base was made first, and is kept" * quick.made_map


def describe_exercise(judgement: Judgement, *, examples: bool = True) -> dict[str, str]:
    """Lines by their label, for what was measured and for what could not be."""
    said = {"Quick": describe_quick(judgement.quick)} if judgement.quick else {}
    if (lines := judgement.coverage) and lines.changed:
        said["Coverage"] = f"{lines.run} of {lines.changed} changed lines ran"
    if mutants := judgement.mutants:
        said["Mutants"] = f"{mutants.killed} of {mutants.tried} killed"
    if count := judgement.inputs_compared:
        inputs = f"{count} input{'s' * (count != 1)}"
        said["Behaviour"] = (
            f"{inputs} compared" if judgement.differences else f"no difference in {inputs}"
        )
        if (kinds := len(judgement.differences or ())) > MAX_LISTED:
            said["Behaviour"] += f", and {MAX_LISTED} of {kinds} differences listed"
        for difference, shown in list_differences(judgement) if examples else ():
            said["Behaviour"] += f"\n{describe_difference(difference)}   {shown}"
    if judgement.unmeasured:
        said["Not tried"] = "; ".join(judgement.unmeasured)
    return said


def describe_difference(difference: Difference) -> str:
    return f"{difference.call}   {difference.before} → {difference.after}"


def list_differences(judgement: Judgement) -> list[tuple[Difference, str]]:
    """As many as fit a screen, each with whether a test shows it."""
    return [
        (
            each,
            f"shown by {each.test.partition('[')[0].rpartition('::')[2]}"
            if each.intended
            else "no test shows this",
        )
        for each in (judgement.differences or ())[:MAX_LISTED]
    ]


def lacks_proof(judgement: Judgement) -> bool:
    """Whether there is no proof of a change that was asked for it."""
    exempt = judgement.change in (ChangeKind.INERT, ChangeKind.TESTS, ChangeKind.DEPENDENCIES)
    exempt |= (
        judgement.change is ChangeKind.REFACTOR
        and judgement.decision is Decision.ACCEPTED
        and bool(judgement.mutants)
    )
    asked = not exempt or any(finding.kind is Kind.UNPROVEN for finding in judgement.findings)
    return asked and not judgement.proof.fail_to_pass


def without_proof(judgement: Judgement) -> str:
    """What the tests do show, where none proves the change."""
    kinds = {finding.kind for finding in judgement.findings}
    if Kind.MISSING_NAME_ONLY in kinds:
        return "new tests pass, and fail without the change only because its names are new"
    if Kind.UNCHECKED in kinds:
        return "no test was run"
    return "no test fails before the change and passes after"
