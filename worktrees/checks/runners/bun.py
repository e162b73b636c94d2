"""This adapter reads the JUnit report of `bun test`."""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree.ElementTree import Element

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import CommandContext, Results, Runner
from worktrees.checks.runners import junit

_BUN = r"""
[[ ${1-} == test && ! " $* " =~ \ (-h|--help)\  ]] || exec "$real" "$@"
shift
args=()
while (($#)); do
    case $1 in
        --reporter | --reporter-outfile) shift ;;
        --reporter=* | --reporter-outfile=* | --bail | --bail=*) ;;
        *) args+=("$1") ;;
    esac
    shift
done
report=$MERGEWRIGHT_REPORTS/bun.$$.$RANDOM
pwd -P > "$report.folder"
export MERGEWRIGHT_TESTING=1
exec "$real" test --reporter=junit --reporter-outfile="$report.xml" "${args[@]}"
"""
_UNLOADED = "(unhandled error)"
_NO_TESTS = re.compile(r"^(No tests found!|error: 0 test files matching)", re.MULTILINE)


def read(context: CommandContext, results: Results) -> None:
    for start in context.matching(context.reports, "bun.*.folder"):
        results.runners.add("bun")
        folder = context.relative(context.read(start).decode(errors="replace").strip())
        if not context.is_file(report := start.with_suffix(".xml")):
            if not _NO_TESTS.search(context.printed):
                results.problems.append("bun stopped before the end of its run.")
            continue
        seen: Counter[str] = Counter()
        for suite in junit.parse(context.read(report)):
            file = str(folder / suite.get("name", ""))
            for titles, element in _tests(suite, ()):
                status, message = junit.outcome_of(element)
                if titles == (_UNLOADED,):
                    results.add(Case(id=file, status=Status.ERROR, file=file, message=message))
                    continue
                seen[title := "::".join((file, *titles))] += 1
                test = title + (f" [{seen[title]}]" if seen[title] > 1 else "")
                results.add(
                    Case(id=test, status=status, file=file, name=titles[-1], message=message)
                )


def _tests(suite: Element, groups: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Element]]:
    for child in suite:
        titles = (*groups, child.get("name", ""))
        if child.tag == "testsuite":
            yield from _tests(child, titles)
        elif child.tag == "testcase":
            yield titles, child


RUNNER = Runner(read, shims={"bun": _BUN})
