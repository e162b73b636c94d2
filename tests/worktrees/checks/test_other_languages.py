import json
import shutil
from pathlib import Path

import pytest

pytestmark = pytest.mark.needs("bwrap")

SUITE = """
const assert = require("node:assert");
describe("sum", () => {
  it("breaks", () => assert.equal(1, 2));
  it("adds", () => {});
  it.skip("waits", () => {});
});
"""
NODE_IMPORT = 'const { describe, it } = require("node:test");\n'
SCRIPTS = [
    pytest.param("node --test --test-reporter tap", marks=pytest.mark.needs("npm")),
    pytest.param("jest --bail", marks=pytest.mark.needs("npm", "jest")),
    pytest.param("vitest --globals --bail 1", marks=pytest.mark.needs("npm", "vitest")),
]
RUST = """
/// ```
/// assert_eq!(calc::two(), 2);
/// ```
pub fn two() -> u8 { 2 }
mod inner;
"""
CRATE = {
    "Cargo.toml": '[workspace]\nmembers = ["calc"]\nresolver = "2"\n',
    "calc/Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
}


def package(script, tests):
    head = NODE_IMPORT if script.startswith("node") else ""
    manifest = json.dumps({"scripts": {"test": script}})
    return {"web/package.json": manifest} | {f"web/{n}": head + t for n, t in tests.items()}


def go_tests(name, *functions, imports='"testing"'):
    return f"package {name}\nimport ({imports})\n" + "\n".join(functions) + "\n"


def warm_go():
    """Compiling the standard library takes most of a minute, so .ci/tools has done it once."""
    warm = Path(shutil.which("go")).resolve().parent.parent / "warm-cache"
    return (f'[ ! -d {warm} ] || (mkdir -p "$GOCACHE" && cp -rn {warm}/. "$GOCACHE")',)


def until_reported(command, words):
    """Ends the run as a timeout would, but at a point that does not depend on the clock."""
    return f'{command} & until grep -qs "{words}" "$MERGEWRIGHT_REPORTS"/*; do sleep 0.1; done'


@pytest.mark.parametrize("script", SCRIPTS)
async def test_javascript_behind_npm(check, statuses, script):
    tests = {"a.test.js": SUITE, "b.test.js": 'require("./missing");', "c.test.js": SUITE}
    only = ["web/a.test.js", "web/b.test.js"]
    report = await check(package(script, tests), only=only)
    assert statuses(report) == {
        "web/a.test.js::sum::breaks": "failed",
        "web/a.test.js::sum::adds": "passed",
        "web/a.test.js::sum::waits": "skipped",
        "web/b.test.js": "error",
    }, report.output
    assert "missing" in report.cases["web/b.test.js"].message
    assert (report.runner, report.selected, report.exit_code) == (script.split()[0], True, 1)


@pytest.mark.needs("tape")
async def test_tape(check, statuses):
    head = f'const test = require("{Path(shutil.which("tape")).resolve().parents[1]}");\n'
    files = {
        "a.js": head
        + 'test("sum", (t) => { t.test("breaks", (u) => u.end(u.equal(1, 2))); t.end() });'
        'test.skip("waits", () => {});',
        "b.js": head + 'test("leaves", () => process.exit(0));',
    }
    assert statuses(await check(files, "tape a.js")) == {
        "a.js::sum::breaks": "failed",
        "a.js::sum": "passed",
        "a.js::waits": "skipped",
    }
    assert statuses(await check(files, "node b.js"), complete=False) == {"b.js::leaves": "failed"}


@pytest.mark.needs("npm", "mocha")
async def test_mocha(check, statuses):
    tests = {"test/a.js": SUITE, "test/b.js": 'require("./missing");'}
    report = await check(package("mocha --bail --exit -R dot && echo went on", tests))
    assert statuses(report) == {
        "web/test/a.js::sum::breaks": "failed",
        "web/test/a.js::sum::adds": "passed",
        "web/test/a.js::sum::waits": "skipped",
        "web/test/b.js": "error",
    }, report.output
    assert (report.runner, report.exit_code, report.output[-8:]) == ("mocha", 1, "went on\n")


@pytest.mark.parametrize(
    "script", [*SCRIPTS[:2], pytest.param("mocha *.js", marks=pytest.mark.needs("npm", "mocha"))]
)
async def test_process_exit_zero_is_not_complete(check, script):
    report = await check(package(script, {"a.test.js": 'it("leaves", () => process.exit(0));'}))
    assert not report.complete


@pytest.mark.needs("go")
async def test_go(check, statuses):
    files = {
        "go.mod": "module example.invalid/m\ngo 1.20\n",
        "a/a_test.go": go_tests(
            "a",
            'func TestBad(t *testing.T) { t.Run("x", func(t *testing.T) { t.Fatal("no") }) }',
            "func TestOk(t *testing.T) {}",
            "func TestSkip(t *testing.T) { t.Skip() }",
        ),
        "b/b_test.go": go_tests("b", "func TestB(t *testing.T) { missing() }"),
        "c/c_test.go": go_tests(
            "c",
            "func TestMain(m *testing.M) { os.Exit(0) }",
            "func TestC(t *testing.T) {}",
            imports='"os"; "testing"',
        ),
        "d/d.go": "package d\n",
    }
    report = await check(files, "go test -vet=off -failfast ./...", services=warm_go())
    assert statuses(report, complete=False) == {
        "a/a_test.go::TestBad": "failed",
        "a/a_test.go::TestBad/x": "failed",
        "a/a_test.go::TestOk": "passed",
        "a/a_test.go::TestSkip": "skipped",
        "b": "error",
    }, report.output
    assert report.problem == "The tests of example.invalid/m/c stopped before their end."
    assert "undefined: missing" in report.cases["b"].message
    narrowed = await check(files, "go test -vet=off ./a", services=warm_go(), names=["TestOk"])
    assert (statuses(narrowed), narrowed.selected) == ({"a/a_test.go::TestOk": "passed"}, True)


@pytest.mark.needs("cargo")
async def test_cargo(check, statuses):
    files = CRATE | {
        "calc/src/lib.rs": RUST,
        "calc/src/inner.rs": '#[test] fn bad() { panic!("no") }\n#[test] #[ignore] fn later() {}',
        "calc/tests/api.rs": "#[test] #[should_panic] fn ok() { panic!() }",
    }
    report = await check(files)
    assert statuses(report) == {
        "calc/src/lib.rs::inner::bad": "failed",
        "calc/src/lib.rs::inner::later": "skipped",
        "calc/tests/api.rs::ok": "passed",
        "calc/src/lib.rs::two (doc test 1)": "passed",
    }, report.output
    bad = report.cases["calc/src/lib.rs::inner::bad"]
    assert (bad.file, bad.name, "panicked" in bad.message) == ("calc/src/inner.rs", "bad", True)
    narrowed = await check(files, "cargo test --lib", names=["later"])
    assert (list(statuses(narrowed)), narrowed.selected) == (
        ["calc/src/lib.rs::inner::later"],
        True,
    )


@pytest.mark.needs("cargo")
@pytest.mark.parametrize(
    ("body", "cases"), [("std::process::exit(0)", {}), ("gone()", {"calc/src/lib.rs": "error"})]
)
async def test_rust_that_exits_or_does_not_compile_is_not_complete(check, statuses, body, cases):
    report = await check(CRATE | {"calc/src/lib.rs": f"#[test] fn a() {{ {body} }}"})
    assert statuses(report, complete=False) == cases


@pytest.mark.parametrize(
    ("command", "place"),
    [
        pytest.param(command, place, marks=pytest.mark.needs(command.split()[0]))
        for command, place in [
            ("node --test", "a.test.js::sum::spins"),
            ("mocha a.test.js", "a.test.js::sum::spins"),
            ("jest", "a.test.js::sum::spins"),
            ("vitest --globals", "a.test.js"),
        ]
    ],
)
async def test_a_javascript_test_that_loops_is_named(check, command, place):
    suite = 'describe("sum", () => { it("adds", () => {}); it("spins", () => { for (;;); }) });'
    files = {"package.json": "{}", "a.test.js": NODE_IMPORT * command.startswith("node") + suite}
    report = await check(files, until_reported(command, place))
    assert (report.timed_out, report.problem.endswith(f", in {place}.")) == (False, True), report


@pytest.mark.needs("go")
async def test_go_names_the_test_that_hangs(check):
    tests = go_tests(
        "a",
        "func TestWaits(t *testing.T) { t.Parallel() }",
        'func TestZ(t *testing.T) { t.Run("spins", func(*testing.T) { for {} }) }',
    )
    files = {"go.mod": "module example.invalid/m\ngo 1.20\n", "a_test.go": tests}
    report = await check(files, until_reported("go test -vet=off", "spins"), services=warm_go())
    assert report.problem.endswith("its run, in a_test.go::TestZ/spins.")


@pytest.mark.needs("cargo")
async def test_cargo_names_the_test_that_hangs(check):
    files = CRATE | {"calc/src/lib.rs": "#[test] fn adds() {}\n#[test] fn spins() { loop {} }"}
    command = until_reported("RUST_TEST_THREADS=2 cargo test", "spins: test")
    assert "their end, in calc/src/lib.rs::spins." in (await check(files, command)).problem
