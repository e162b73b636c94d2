import pytest

pytestmark = pytest.mark.needs("bwrap")

XML = """<testsuites><testsuite name="s">
<testcase classname="A" name="ok"/><testcase name="bad"><failure message="no"/></testcase>
</testsuite></testsuites>"""
FILES = {
    "old.xml": XML,
    "bomb.txt": '<!DOCTYPE testsuite [<!ENTITY a "a"><!ENTITY b "&a;&a;">]><testsuite name="&b;"/>',
}


async def test_junit_from_each_workspace_keeps_its_own_ids(check, statuses):
    commands = ('cp old.xml "$MERGEWRIGHT_JUNIT"', "mkdir out; cp old.xml out/new.xml", "exit 3")
    report = await check(FILES, commands)
    assert statuses(report) == {
        "check 1: A::ok": "passed",
        "check 1: s::bad": "failed",
        "check 2: out: A::ok": "passed",
        "check 2: out: s::bad": "failed",
    }
    assert (report.runner, report.unnamed) == ("junit", (("exit 3", 3),))


async def test_a_committed_report_never_counts(check, statuses):
    report = await check(FILES, "touch old.xml; exit 7")
    assert (statuses(report), report.runner, report.exit_code) == ({}, None, 7)


@pytest.mark.parametrize(
    ("command", "problem"),
    [
        ('cp bomb.txt "$MERGEWRIGHT_JUNIT"', "DOCTYPE"),
        ('head -c 50 old.xml > "$MERGEWRIGHT_JUNIT"', "malformed"),
        ('truncate -s 1G "$MERGEWRIGHT_JUNIT"', "larger than"),
        ('ln -s "$PWD/old.xml" "$MERGEWRIGHT_JUNIT"', "not a plain file"),
        ("mkfifo new.xml", "not a plain file"),
        ('echo [ > "$MERGEWRIGHT_REPORTS/pytest.1.jsonl"', "could not be read"),
        ("yes | head -c 20000000", "printed more"),
    ],
)
async def test_bad_reports_and_floods_are_not_complete(check, command, problem):
    report = await check(FILES, command)
    assert not report.complete
    assert problem in report.problem
    assert len(report.output) <= 30_000


async def test_a_hang_is_cut_off(check):
    report = await check(FILES, 'cp old.xml "$MERGEWRIGHT_JUNIT"; sleep 600', timeout=0.3)
    assert (report.timed_out, report.complete) == (True, False)


async def test_the_check_does_not_start_without_its_services(check):
    report = await check(FILES, "echo tested", services=("false",))
    assert "`services`" in report.problem
    assert "tested" not in report.output
