"""This adapter reads JUnit XML, from $MERGEWRIGHT_JUNIT or from new files in the worktree."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from xml.etree import ElementTree

from junitparser import Error, Failure, Skipped, TestCase

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import (
    MAX_REPORT_BYTES,
    NOT_OURS,
    BadReportError,
    CommandContext,
    Results,
    Runner,
)
from worktrees.confined import Confined

_SIGNATURE = re.compile(rb"<(?:!DOCTYPE\s+)?testsuite")
_RETRIES = ("flakyFailure", "flakyError")
_STATUSES = {Failure: Status.FAILED, Error: Status.ERROR, Skipped: Status.SKIPPED}


def reports_in(tree: Path) -> dict[Path, bytes]:
    """Each JUnit file in the tree, with a digest of what it holds."""
    found, files = {}, Confined(tree)
    for name in (name for name, _ in files.walk(NOT_OURS) if name.endswith(".xml")):
        try:
            with files.open(name) as file:
                if _SIGNATURE.search(head := file.read(4096)):
                    found[tree / name] = hashlib.sha256(head + file.read(MAX_REPORT_BYTES)).digest()
        except OSError:
            found[tree / name] = b""
    return found


def read(context: CommandContext, results: Results) -> None:
    names = {case.name for case in results.cases.values()} - {""}
    for path, runner, prefix in _fresh(context):
        try:
            found = list(_cases(parse(context.read(path)), context, prefix))
        finally:
            if path not in context.old_reports:  # The next run would take its own report for old.
                context.holder(path).discard(path)
        if runner == "junit" and any(names.intersection(_endings(case.name)) for case, _ in found):
            continue  # a second account of tests that already have results
        results.runners.add(runner)
        for case, element in found:
            results.add(case)
            if any(child.tag in _RETRIES for child in element):
                results.retried.add(case.id)
            if case.status in (Status.FAILED, Status.ERROR) and "maven" in results.runners:
                results.exit_code = 1  # Maven was told to go on, and exits 0.


def _fresh(context: CommandContext) -> Iterator[tuple[Path, str, str]]:
    for runner, prefix in (("pytest", ""), ("junit", context.label)):
        for path in context.matching(context.reports, f"{runner}.xml"):
            yield path, runner, prefix
    for path, digest in sorted(reports_in(context.tree).items()):
        if context.old_reports.get(path) != digest:
            folder = path.parent.relative_to(context.tree).as_posix()
            yield path, "junit", context.label if folder == "." else f"{context.label}{folder}: "


class _NoDoctype(ElementTree.TreeBuilder):
    def doctype(self, name: str, pubid: str, system: str) -> None:
        raise BadReportError("A JUnit report has a DOCTYPE, which could define entities.")


def parse(data: bytes) -> ElementTree.Element:
    try:
        root = ElementTree.fromstring(data.lstrip(), ElementTree.XMLParser(target=_NoDoctype()))
    except (ElementTree.ParseError, LookupError) as error:
        raise BadReportError(f"A JUnit report is malformed: {error}.") from error
    if root.tag not in ("testsuites", "testsuite"):
        raise BadReportError("A JUnit report holds no test suite.")
    return root


def _cases(
    root: ElementTree.Element, context: CommandContext, prefix: str
) -> Iterator[tuple[Case, ElementTree.Element]]:
    for suite in root.iter("testsuite"):
        for element in suite.findall("testcase"):
            yield _case(element, suite.get("name", ""), context, prefix), element
    for element in root.findall("testcase") if root.tag == "testsuites" else ():
        yield _case(element, "", context, prefix), element


def outcome_of(element: ElementTree.Element) -> tuple[Status, str]:
    """The status and message of a `testcase`."""
    test = TestCase.fromelem(element)  # type: ignore[no-untyped-call]
    outcomes = {_STATUSES[type(outcome)]: outcome for outcome in test.result}
    status = next((status for status in _STATUSES.values() if status in outcomes), Status.PASSED)
    outcome = outcomes.get(status)
    message = "" if outcome is None else f"{outcome.message or ''}\n{outcome.text or ''}".strip()
    if status is Status.PASSED and element.get("status") in ("notrun", "disabled", "skipped"):
        status = Status.SKIPPED
    return status, message


def _case(element: ElementTree.Element, suite: str, context: CommandContext, prefix: str) -> Case:
    status, message = outcome_of(element)
    title, owner = element.get("name", ""), element.get("classname", "")
    # Surefire gives no name to a whole class that is skipped, or whose set-up fails.
    if not title and status is Status.PASSED:
        raise BadReportError("A JUnit report has a test with no name: the run was cut short.")
    file = str(context.relative(element.attrib["file"])) if element.get("file") else None
    group, name = owner or suite, re.split(r"[\[(]", title)[0].strip()
    file = file or _source_of(group, context, near=prefix.removeprefix(context.label))
    parts = [group, title]
    if file and file.endswith(".py"):  # pytest's own way to write an id
        module = ".".join(PurePosixPath(file).with_suffix("").parts)
        if not owner:
            parts, name = [file], ""
        elif f"{group}.".startswith(f"{module}."):
            parts = [file, *group[len(module) :].split("."), title]
    identity = prefix + "::".join(filter(None, parts))
    return Case(id=identity, status=status, file=file, name=name, message=message)


def _source_of(jvm_class: str, context: CommandContext, near: str) -> str | None:
    stem = jvm_class.partition("$")[0].replace(".", "/")
    found = (context.locate(f"{stem}.{end}", near) for end in ("java", "kt", "groovy", "scala"))
    return next(filter(None, found), None)


def _endings(name: str) -> Iterator[str]:
    """Reporters put the titles of enclosing groups before a test's own."""
    yield name.partition("/")[0]
    yield from (name[gap.end() :] for gap in re.finditer(r"^|\s|::", name[:300]))


RUNNER = Runner(read, 'export MERGEWRIGHT_JUNIT="$MERGEWRIGHT_REPORTS/junit.xml"')
