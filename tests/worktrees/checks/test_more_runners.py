"""Each runner on its real toolchain: it is detected, names its results, and gives proof."""

import pytest

from orchestrator.gate.findings import Weight
from tests.gate.bench import Bench
from tests.repos import Repo
from tests.worktrees.checks.projects import SAMPLES, each
from worktrees.checks.detect import detect
from worktrees.git.mirror import Mirror
from worktrees.project import Project

pytestmark = [pytest.mark.needs("bwrap"), pytest.mark.timeout(600)]


@pytest.mark.parametrize("name", each())
async def test_a_fix_is_proved_with_the_detected_check(tmp_path, home, name):
    sample = SAMPLES[name]
    mirror = await Mirror.open(str(Repo(tmp_path / "seen", sample.version(3)).path), home)
    project = await detect(mirror, await mirror.resolve(None), Project())
    commands = project.model_dump(include={"check", "build"})
    bench = await Bench.open(tmp_path, sample.version(3), sandbox=True, **commands)

    judgement = await bench.judge(sample.version(2, sample.new_test))

    assert [each for each in judgement.findings if each.weight is not Weight.NOTE] == []
    assert sample.new_id in judgement.proof.fail_to_pass
    assert sample.old_id not in judgement.proof.fail_to_pass


LEAVING = {
    "rspec": '  it("leaves") { exit 0 }\n',
    "ruby": "  def test_leaves\n    exit! 0\n  end\n",
    "test-unit": "  def test_leaves\n    exit 0\n  end\n",
    "phpunit": "  function testLeaves() { exit(0); }\n",
    "bun": '  it("leaves", () => process.exit(0));\n',
    "mvn": "  @Test public void leaves() { System.exit(0); }\n",
    "cargo-nextest": "does not compile",
}


@pytest.mark.parametrize("name", each(*LEAVING))
async def test_a_run_that_breaks_off_is_not_complete(check, name):
    report = await check(SAMPLES[name].version(2, LEAVING[name]))
    assert not report.complete, report.output


@pytest.mark.parametrize("name", each("ava", "prove"))
async def test_a_file_that_leaves_early_is_red(check, name):
    more = {"ava": 'test("leaves", () => process.exit(0));', "prove": "exit 0;\n"}[name]
    report = await check(SAMPLES[name].version(2, more))
    assert any(case.status in ("failed", "error") for case in report.cases.values()), report


@pytest.mark.needs("ctest")
async def test_ctest_fails_a_test_for_what_it_prints(check, statuses):
    tests = """add_test(says echo "Fail 2")
    set_tests_properties(says PROPERTIES PASS_REGULAR_EXPRESSION "Fail 0")
    add_test(after true)"""
    report = await check({"CTestTestfile.cmake": tests}, "ctest")
    assert statuses(report) == {"says": "failed", "after": "passed"}


@pytest.mark.needs("ctest")
async def test_ctest_is_not_complete_where_it_stops_at_a_failure(check):
    files = {"CTestTestfile.cmake": "add_test(first false)\nadd_test(after true)"}
    assert not (await check(files, "ctest --stop-on-failure")).complete


@pytest.mark.needs("phpunit")
async def test_phpunit_goes_on_though_its_settings_say_to_stop(check, statuses):
    sample = SAMPLES["phpunit"]
    files = sample.version(
        3, f"{sample.new_test}function testLast() {{ $this->assertTrue(true); }}"
    )
    files["phpunit.xml"] = files["phpunit.xml"].replace(" ", ' stopOnFailure="true" ', 1)
    report = await check(files, "phpunit; ! ls -A | grep mergewright")
    assert (list(statuses(report).values()), report.exit_code) == (
        ["passed", "failed", "passed"],
        0,
    )


TAP = """TAP version 14
1..4
    ok 1 - inner
    not ok 2 - other
    1..2
not ok 1 - outer # time=3ms
  ---
  output: |
    ok 9 - only quoted
  ...
ok 2 - same
ok 3 same
not ok 4 - later # TODO not yet
ok 1 - second stream # SKIP
1..1
"""


async def test_any_tap_stream_is_read(check, statuses):
    report = await check({"out": TAP.replace("\n", "\r\n")}, "cat out")
    assert statuses(report) == {
        "outer::inner": "passed",
        "outer::other": "failed",
        "outer": "failed",
        "same": "passed",
        "same [2]": "passed",
        "later": "skipped",
        "second stream": "skipped",
    }
    assert "only quoted" in report.cases["outer"].message


@pytest.mark.parametrize(
    ("text", "problem"), [("1..2\nok 1", "1 of 2"), ("1..1\nok 1\nBail out!", "bailed out")]
)
async def test_a_short_tap_stream_is_not_complete(check, text, problem):
    assert problem in (await check({"out": text}, "cat out")).problem


async def test_a_tap_title_keeps_its_id_from_run_to_run(check):
    script = """echo 1..3; for n in 1 2; do echo "ok $n - made $(mktemp)"; done
    printf 'ok 3 - HASH(0x55d0%x) is in a/tmp/b' $RANDOM$RANDOM"""
    report = await check({"run": script}, "bash run")
    assert list(report.cases) == ["made …", "made … [2]", "HASH(…) is in a/tmp/b"]


async def test_a_stray_ok_is_no_test(check):
    assert (await check({"out": "ok\nok 1 file copied\n"}, "cat out")).runner is None


async def test_surefire_may_leave_a_class_nameless_and_run_a_test_again(check, statuses):
    xml = """<testsuite><testcase name="" classname="a.Off"><skipped/></testcase>
    <testcase name="t" classname="a.On"><flakyFailure/></testcase></testsuite>"""
    report = await check({"xml": xml, "src/a/On.java": ""}, 'cp xml "$MERGEWRIGHT_JUNIT"')
    assert statuses(report) == {"a.Off": "skipped", "a.On::t": "passed"}
    assert (report.cases["a.On::t"].file, report.retried) == ("src/a/On.java", ("a.On::t",))
