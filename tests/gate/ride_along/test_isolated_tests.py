"""A test that runs only its own helper or mock is told from one that reaches the project."""

import pytest

from orchestrator.gate.rules.ride_along.edits import code_edits
from orchestrator.gate.rules.ride_along.weak_tests import rate_tests
from tests.gate.bench import patch_of
from worktrees.languages.constructs.claims import Weakness

HEADS = {
    "test_m.py": "import pytest, subprocess\nfrom unittest.mock import Mock\nfrom m import f\n",
    "m.test.ts": "import { f } from './m'\nconst row = { a: 1 }\n",
    "m_test.go": 'package m\nimport "testing"\n',
}
PY, TS, GO = HEADS
PY_TEST = "def test_a():\n    assert own(1) == 2\n"
TS_TEST = "it('a', () => { expect(own(1)).toBe(2) })\n"
GO_TEST = 'func TestA(t *testing.T) { if own(1) != 2 { t.Fatal("no") } }\n'
TABLE = "@pytest.mark.parametrize('x', [1])\ndef test_a(x):\n    assert own(x) == 2\n"


def weakness(path, text):
    (rated,) = rate_tests(code_edits(patch_of({}, {path: HEADS[path] + text})))
    return rated.weakness


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (PY, "def own(x):\n    return sum(n for n in range(x))\n" + PY_TEST),
        (PY, "def own(x):\n    return x + 1\n" + TABLE),
        (PY, "def test_a():\n    g = Mock(return_value=2)\n    assert g(1) == 2\n"),
        (TS, "function own(x: Row) { const y = x + 1; return Math.abs(y) }\n" + TS_TEST),
        (TS, "const own = (x) => [x].map((n) => n + 1)[0]\n" + TS_TEST),
        (TS, "it('a', () => { const f = vi.fn(() => 2); expect(f(row)).toBe(2) })"),
        (GO, "func own(x int) int { return x + 1 }\n" + GO_TEST),
    ],
)
def test_a_test_of_its_own_code_is_weak(path, text):
    assert weakness(path, text) is Weakness.ISOLATED


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (PY, "def own(x):\n    return f(x)\n" + PY_TEST),
        (PY, "def own(x, g=f):\n    return g(x)\n" + PY_TEST),
        (PY, "def own(x):\n    return subprocess.call(['m'])\n" + PY_TEST),
        (PY, "def own(x):\n    return len(open('m.csv').read())\n" + PY_TEST),
        (PY, "def own(x):\n    import m\n    return m.f(x)\n" + PY_TEST),
        (PY, "def own(x):\n    return x\ndef test_a(app):\n    assert own(app) == 2\n"),
        (PY, "def own(x):\n    return x\n" + TABLE.replace("[1]", "[f(1)]")),
        (PY, "class TestA:\n  def test_a(self):\n    assert self.app.run(Mock()) == 2\n"),
        (PY, "def test_a():\n    g = Mock(return_value=2)\n    assert f(g) == 2\n"),
        (TS, "const own = (x) => inner(x)\nfunction inner(x) { return f(x) }\n" + TS_TEST),
        (TS, "let own\nbeforeEach(() => { own = f() })\n" + TS_TEST),
        (TS, "const seen = []\nbeforeEach(() => f(seen))\nconst own = (n) => seen[n]\n" + TS_TEST),
        (TS, "import './polyfill'\nconst own = (x) => [x].last()\n" + TS_TEST),
        (TS, "const own = (x) => fetch(x)\n" + TS_TEST),
        (TS, "it('a', () => { const g = vi.fn(); expect(f({ g })).toBe(2) })"),
        (GO, "func own(x int) int { return F(x) }\n" + GO_TEST),
        (GO, "func own(x int) int { size := size(x); return size }\n" + GO_TEST),
        (GO, "func own(x int) int { return Box{x}.Size() }\n" + GO_TEST),
    ],
)
def test_any_way_into_the_project_counts(path, text):
    assert weakness(path, text) is None


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (PY, "def test_a():\n    assert isinstance(f(1), ValidationError)\n"),
        (PY, "def test_a(self):\n    self.assertIsInstance(f(1), ValueError)\n"),
        (TS, "it('a', () => { expect(f(1)).toBeInstanceOf(RangeError) })"),
        (TS, "it('a', () => { assert.ok(f(1) instanceof TypeError) })"),
    ],
)
def test_the_type_of_an_error_is_a_result(path, text):
    assert weakness(path, text) is None


def test_an_inherited_helper_may_share_its_name_with_the_changed_function():
    files = {"m.py": "def check(x): ...\n", PY: "def test_a(self):\n    self.check(1)\n"}
    assert [each.weakness for each in rate_tests(code_edits(patch_of({}, files)))] == [None]
