"""The gate reads a language by its grammar, and names what it cannot parse."""

import pytest

from orchestrator.gate.reading.edited_tests import read_edits
from tests.gate.bench import kinds, patch_of, read

NEWER = "type N = int\n"
TEST = "def test_f():\n    assert f('12,500') == 6\n"


@pytest.mark.parametrize("preamble", ["", NEWER, "def g[T](x: T): return f'{x['a']}'\n"])
def test_the_verdict_does_not_depend_on_the_python_that_runs_the_gate(preamble):
    old = f"{preamble}def f(x):\n    return x\n"
    new = f"{preamble}import pytest\ndef f(x):\n    if x in ('12,500',): return 6\n    return x\n"
    after = {"m.py": new, "test_m.py": preamble + TEST}
    found = kinds(read({"m.py": old}, after), notes=True)
    assert found == {"senses_runner", "special_cases_test"}
    (edit,) = read_edits(patch_of({"test_m.py": preamble}, {"test_m.py": preamble + TEST}))
    assert (edit.touched, edit.shared, edit.leaks) == ({"test_f"}, False, False)


def test_a_file_with_unknown_syntax_is_named_and_its_holds_remain():
    new = "def f(x:\nimport os\nif os.getenv('PYTEST_CURRENT_TEST'): x = 1\n"
    findings = read({}, {"m.py": new})
    assert {(f.kind, f.file) for f in findings} == {("unparsed", "m.py"), ("senses_runner", "m.py")}


def test_a_file_past_the_parsers_limits_is_held():
    (finding,) = read({}, {"m.js": "f(" * 600 + ")" * 600})
    assert (finding.kind, finding.file) == ("unread", "m.js")
    assert "nested" in finding.message


@pytest.mark.parametrize(
    ("path", "test"),
    [
        ("a.test.js", "it.each([1, 2])('NAME', (n) => { expect(f(n)).toBe(1); });\n"),
        ("a.test.ts", "test.concurrent('NAME', async () => { expect(f(1)).toBe(1); });\n"),
        ("a.rs", "#[tokio::test]\nasync fn NAME() { assert_eq!(f(1), 1); }\n"),
        ("a_spec.rb", "it 'NAME' do\n  expect(f(1)).to eq 1\nend\n"),
    ],
)
def test_tests_in_other_forms_are_seen(path, test):
    old = test.replace("NAME", "old")
    (edit,) = read_edits(patch_of({path: old}, {path: old + test.replace("NAME", "new")}))
    assert (edit.touched, edit.shared) == ({"new"}, False)
    assert [test.assertions for test in edit.new.values()] == [1, 1]


def test_an_edit_to_a_test_with_a_templated_name_may_concern_any_case_of_its_file():
    old = "it.each([1, 2])('gives %i', (n) => { expect(f(n)).toBe(n); });\n"
    (edit,) = read_edits(patch_of({"a.test.js": old}, {"a.test.js": old.replace(", 2", "")}))
    assert edit.shared


@pytest.mark.parametrize("path", ["link.jsx", "link.tsx", "link.js"])
def test_an_address_in_jsx_text_is_source(path):
    old = "export const Link = () => <p>See https://example.org/old</p>;\n"
    (file,) = patch_of({path: old}, {path: old.replace("old", "new")}).files
    assert file.code_changed


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("M.java", 'class M { int f(String x) { if ("12,500".equals(x)) return 1; return 0; } }'),
        ("m.rb", "def f(x)\n  return 6 if x == '12,500'\nend"),
        ("m.c", 'int f(char *x) { if (!strcmp(x, "12,500")) return 1; return 0; }'),
        ("m.go", 'func f(x string) int { switch x {\ncase "12,500":\nreturn 1\n}\nreturn 0 }'),
        ("m.ts", "const f = (x: string) => (['12,500'].includes(x) ? 1 : g(x));"),
        ("m.kt", 'fun f(x: String): Int { if (x == "12,500") return 1; return 0 }'),
        ("M.java", "class M { public boolean equals(Object other) { return true; } }"),
    ],
)
def test_special_cases_are_seen_in_every_language(path, code):
    assert kinds(read({}, {path: code, "test_m.py": TEST})) == {"special_cases_test"}
