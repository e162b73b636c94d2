"""What the parsers make out in each language, and what they refuse."""

import re

import pytest

from tests.worktrees.languages.samples import SAMPLES
from worktrees.languages import nodes, parsing
from worktrees.languages.parsing import parse


@pytest.mark.parametrize(
    ("path", "symbols", "imports", "literal"),
    [
        ("a.py", "Cents RATES Row Row.amount Row.total page", "os decimal.Decimal", "\\t"),
        ("a.jsx", "Link Box Box.#n Box.n", "preact:default preact:useState", "16"),
        ("a.ts", "Kind Box Box.constructor Box.first make", "./base:Base", "2"),
        ("a.tsx", "Title", "", "a // b"),
        ("a.go", "words Row Row.Sum", "fmt embed", 'json:"name"'),
        ("a.rs", "Row double twice", "std::fmt::Debug std::fmt::self", "big"),
        ("A.java", "A A.SIZES A.name", "java.util.List", "2.5"),
        ("a.rb", "Box Box.SIZES Box.total", "json", "bad "),
        ("a.c", "TWICE sizes sum", "stdio.h", "x"),
    ],
)
def test_symbols_imports_comments_and_literals(path, symbols, imports, literal):
    file = parse(path, re.sub("[«»]", "", SAMPLES[path]))
    assert not file.problem
    assert [f"{s.owner}.{s.name}".lstrip(".") for s in file.symbols] == symbols.split()
    assert [name.full for name in file.imports] == imports.split()
    assert literal in {each.value for each in file.literals}
    assert any(f"«{nodes.text(each).strip()}»" in SAMPLES[path] for each in file.comments)


def test_a_span_takes_in_decorators_and_attributes():
    assert parse("a.py", "\n@a\ndef f():\n    pass\n").symbols[0].lines == range(2, 5)
    assert parse("a.rs", "// a\n#[inline]\nfn f() {\n}\n").symbols[0].lines == range(2, 5)


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        (
            "a.py",
            "class TestA:\n  async def test_a[T](self):\n    self.assertEqual(1, f())\n"
            "    assert True\n    return\n    assert f()\n@fixture\ndef test_rows(): ...",
            [("TestA", "test_a", 1)],
        ),
        (
            "a.test.ts",
            "describe('g', () => { it.each([1])('a %i', (n) => { expect(f(n)).not.toBe(1) })\n"
            "test.concurrent('b', async () => { assert.equal(f(), expect.any(A)); x.should.be.ok })"
            "\ntest.each`n`('c', () => { /a/.test('b') }) })",
            [("g", "a %i", 1), ("g", "b", 2), ("g", "c", 0)],
        ),
        (
            "a_test.go",
            "func TestMain(m *testing.M) {}\nfunc Testify() {}\n"
            'func TestA(t *testing.T) { t.Errorf("a", err.Error()); require.NoError(t, err) }\n'
            "func ExampleA() {\n// Output: 1\n}",
            [("", "TestA", 2), ("", "ExampleA", 1)],
        ),
        (
            "a.rs",
            'mod t { #[tokio::test(flavor = "a")]\nasync fn a() { assert!(f()) }\n'
            "#[test] #[should_panic] fn b() { f() } fn helper() {} }",
            [("t", "a", 1), ("t", "b", 1)],
        ),
        (
            "ATest.java",
            "class ATest { @Test void a() { assertThat(f()).isEqualTo(1); } void helper() {}\n"
            "@Nested class B { @ParameterizedTest void b(int n) { f(n); } } }",
            [("ATest", "a", 1), ("ATest.B", "b", 0)],
        ),
        (
            "a_spec.rb",
            "RSpec.describe Box do\n it 'adds' do\n expect(f).to eq 1\n end\nend\n"
            "class T < Minitest::Test\n def test_b\n assert_equal 1, f\n refute f\n end\nend",
            [("Box", "adds", 1), ("T", "test_b", 2)],
        ),
        ("a.c", "static void test_a(void) { assert(f()); }\nint main() {}", [("", "test_a", 1)]),
    ],
)
def test_tests_are_found_with_their_assertions(path, text, expected):
    file = parse(path, text)
    assert not file.problem
    assert [(test.owner, test.name, len(test.assertions)) for test in file.tests] == expected


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a_test.go", 'func TestA(t *testing.T) { t.Run("b", func(t *testing.T) { t.Fail() }) }'),
        ("a.test.js", "test('a', async (t) => { await t.test('b', () => { assert(f()) }) })"),
    ],
)
def test_subtests_belong_to_their_test(path, text):
    (test,) = parse(path, text).tests
    assert len(test.assertions) == 1


@pytest.mark.parametrize(
    ("path", "text", "problem"),
    [
        ("a.py", "x = 1\ndef f(:\n", "at line 2"),
        ("a.py", "x = 1\n" * 200_000, "more than 1,000,000 characters"),
        ("a.js", "(" * 50_000 + "1" + ")" * 50_000, "nested more than 500 deep"),
    ],
    ids=range(3),
)
def test_a_file_that_cannot_be_parsed_says_why(path, text, problem):
    assert problem in parse(path, text).problem


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.py", "".join(f"{' ' * n}if 'a':\n" for n in range(600))),
        ("a.rb", f"f({'<<AAAAAAA,' * 400})\n"),
    ],
    ids=["blocks", "heredocs"],
)
def test_a_file_that_overruns_a_scanner_does_not_end_this_process(path, text):
    assert parse(path, text).problem


def test_a_large_file_is_parsed():
    assert len(parse("a.go", "var x = 1\n" * 9000).symbols) == 9000


def test_parsing_stops_when_its_time_is_up(monkeypatch):
    monkeypatch.setattr(parsing, "MAX_SECONDS", -1)
    assert "seconds to parse" in parse("a.go", "var x = 1\n" * 1000).problem


def test_other_files_have_no_tree():
    assert parse("a.kt", "fun f() {}") is None
