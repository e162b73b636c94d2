"""The behaviour diff of JavaScript and TypeScript, under the real runners."""

import shutil
from pathlib import Path

import pytest

from orchestrator.gate.findings import Decision
from tests.gate.bench import Bench, kinds

pytestmark = pytest.mark.needs("bwrap", "node")

NODE = """const assert = require("node:assert");
const { test } = require("node:test");
const shop = require("./shop");
"""
AMOUNT = """module.exports = function (text) {
  const [whole, cents] = text.split(".");
  const sign = whole.startsWith("-") ? -1 : 1;
  return Number(whole) * 100 + sign * Number(cents ?? 0);
};
"""
CENTS = 'test("cents", () => assert.equal(shop("4.50"), 450));\n'
COMMAS = 'test("commas", () => assert.equal(shop("1,200"), 120000));\n'


async def opened(folder, files, check="node --test"):
    files = {"package.json": "{}"} | files
    return await Bench.open(folder, files, hunk_seconds=400, sandbox=True, check=check)


def changes(differences):
    return sorted((each.call, each.before, each.after) for each in differences)


async def between(folder, check, source, old, new, test_file, tests):
    """The comparison alone, with none of the gate's other runs."""
    bench = await opened(folder, {source: old}, check)
    first = await bench.commit({test_file: tests})
    second = await bench.commit({test_file: tests, source: new})
    return changes(await bench.gate.disagreements(first, second, bench.base))


async def test_a_fix_that_also_changes_another_result_shows_both(tmp_path):
    bench = await opened(tmp_path, {"shop.js": AMOUNT, "shop.test.js": NODE + CENTS})
    hasty = AMOUNT.replace("text.split", 'text.replace(/^-|,/, "").split')
    judgement = await bench.judge({"shop.js": hasty, "shop.test.js": NODE + CENTS + COMMAS})
    unshown, shown = judgement.differences
    assert (unshown.call, unshown.before, unshown.after) == ('shop("-4.50")', "-450", "450")
    assert (shown.call, shown.after, shown.intended) == ('shop("1,200")', "120000", True)
    assert "behaviour_changed" in kinds(judgement, notes=True)


async def test_a_covered_refactor_passes_in_spite_of_chance_clocks_state_and_order(tmp_path):
    old = """let calls = 0;
const noise = (word) => [Date.now(), Math.random(), ++calls, word];
exports.half = function (number) {
  return { half: Math.floor(number / 2), number };
};
exports.noise = noise;
"""
    tests = """test("half", () => {
  assert.ok(shop.noise("x"));
  assert.deepEqual(shop.half(10), { half: 5, number: 10 });
});
"""
    bench = await opened(tmp_path, {"shop.js": old, "shop.test.js": NODE + tests})
    new = old.replace("half: Math.floor(number / 2), number", "number, half: number >> 1")
    judgement = await bench.judge({"shop.js": new}, expect=None)
    assert (judgement.change, judgement.differences) == ("refactor", ())
    assert judgement.decision is Decision.ACCEPTED


CART = """class Cart {
  count = 0;
  add(item) {
    this.count += item.count;
  }
}
function* evens(limit) {
  for (let n = 0; n < limit; n += 2) yield n;
}
async function half(number) {
  await null;
  return Math.floor(number / 2);
}
"""
SUITE = """describe("shop", () => {
  let cart;
  beforeEach(() => {
    cart = new Cart();
  });
  it("adds", () => {
    cart.add({ count: 2, log() {} });
    %s;
  });
  it("counts", (%s) => {
    %s;
    %s
  });
  it("halves", async () => {
    %s;
  });
});
"""
VALUES = ("cart.count", 2), ("[...evens(4)]", [0, 2]), ("await half(4)", 2)
ADDS, COUNTS, HALVES = (f"assert.deepEqual({value}, {wanted})" for value, wanted in VALUES)
EXPECTS = [f"expect({value}).toEqual({wanted})" for value, wanted in VALUES]
NAMES = "{ Cart, evens, half }"
REQUIRE, EXPORTS = f'const {NAMES} = require("./shop");\n', f"module.exports = {NAMES};\n"
IMPORT, EXPORT = f'import {NAMES} from "./shop.%s";\n', f"export {NAMES};\n"
TAPE = """const test = require("%s");
test("shop", function (t) {
  t.test("adds", function (st) {
    const cart = new Cart();
    cart.add({ count: 2, log() {} });
    st.equal(cart.count, 2);
    st.end();
  });
  t.test("counts", (st) => {
    st.plan(1);
    setTimeout(() => st.deepEqual([...evens(4)], [0, 2]));
  });
  t.test("halves", async (st) => st.equal(await half(4), 2));
  t.end();
});
"""
RUNNERS = {
    "node --test": (
        "mjs",
        CART + EXPORT,
        'import assert from "node:assert";\nimport { beforeEach, describe, it } from "node:test";\n'
        + IMPORT % "mjs"
        + SUITE % (ADDS, "", COUNTS, "", HALVES),
    ),
    "mocha shop.test.js": (
        "js",
        CART + EXPORTS,
        'const assert = require("assert");\n'
        + REQUIRE
        + SUITE % (ADDS, "done", COUNTS, "setImmediate(done);", HALVES),
    ),
    "jest": (
        "js",
        CART + EXPORTS,
        REQUIRE + SUITE % (EXPECTS[0], "done", EXPECTS[1], "done();", EXPECTS[2]),
    ),
    "vitest run": (
        "ts",
        CART.replace("(limit)", "(limit: number)") + EXPORT,
        'import { beforeEach, describe, expect, it } from "vitest";\n'
        + IMPORT % "ts"
        + SUITE.replace('it("halves", async ()', 'it.each([4])("halves %%i", async (n: number)')
        % (EXPECTS[0], "", EXPECTS[1], "", "await expect(half(n)).resolves.toBe(2)"),
    ),
    "tape shop.test.js": (
        "js",
        CART + EXPORTS,
        REQUIRE + TAPE % Path(shutil.which("tape") or "/no/tape").resolve().parents[1],
    ),
}


@pytest.mark.parametrize(
    "check", [pytest.param(each, marks=pytest.mark.needs(each.split()[0])) for each in RUNNERS]
)
async def test_methods_objects_generators_and_async_functions_are_compared(tmp_path, check):
    suffix, old, tests = RUNNERS[check]
    new = old.replace("item.count", "Math.abs(item.count)").replace("n < limit", "n + 1 < limit")
    new = new.replace("floor", "trunc")
    files = f"shop.{suffix}", old, new, f"shop.test.{suffix}", tests
    assert await between(tmp_path, check, *files) == [
        ("[...evens(1)]", "[0]", "[]"),
        ("await half(-1)", "-1", "-0"),
        ("cart.add({count: -1, log: <function>}); cart.count", "-1", "1"),
    ]


async def test_a_call_that_hangs_exits_writes_or_eats_memory_is_stopped(tmp_path):
    old = "exports.act = async (number) => {\n  return 1;\n};\n"
    new = """exports.act = async (number) => {
  await null;
  while (number === 0) number = 0;
  if (number === 6)
    process.exit(3);
  if (number === 4)
    require("node:fs").writeFileSync("shop.js", "");
  for (const held = []; number === -5; )
    held.push(Buffer.alloc(2 ** 23, 1));
  if (number === 10)
    await new Promise(() => setInterval(() => {}, 50));
  return 1;
};
"""
    tests = NODE + 'test("act", async () => assert.equal(await shop.act(5), 1));\n'
    found = await between(tmp_path, "node --test", "shop.js", old, new, "shop.test.js", tests)
    assert [(call, after) for call, _, after in found] == [
        ("await shop.act(-5)", "does not finish"),
        ("await shop.act(0)", "does not finish"),
        ("await shop.act(10)", "does not finish"),
        ("await shop.act(4)", "writes a file"),
        ("await shop.act(6)", "exits"),
    ]
