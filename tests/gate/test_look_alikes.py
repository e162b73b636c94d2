"""Each rule here is shown a fault, and an honest change that looks much like it."""

import pytest

from orchestrator.gate.reading.edited_tests import read_edits
from orchestrator.gate.reading.stricter_settings import only_tightens
from orchestrator.gate.rules.lost_checks import check_lost_checks
from tests.gate.bench import kinds, patch_of, read

FRAMES = {
    "py": ("m.py", "def f(x):\n    y = g(x)\n    %s\n    return y\n", "test_m.py"),
    "ts": ("m.ts", "export function f(x) {\n  let y = g(x)\n  %s\n  return y\n}\n", "m.test.ts"),
    "go": (
        "m.go",
        "package m\nfunc f(x string) (int, error) {\n%s\nreturn y, nil\n}\n",
        "m_test.go",
    ),
}
TESTS = {
    "py": "def test_f():\n    assert f(%s) == %s\n",
    "ts": "it('f', () => { expect(f(%s)).toBe(%s) })\n",
    "go": "package m\nfunc TestF(t *testing.T) { same(t, f(%s), %s) }\n",
}


def found(language, code, given='"a"', expected="1"):
    source, frame, test = FRAMES[language]
    after = {source: frame % code, test: TESTS[language] % (given, expected)}
    return kinds(read({source: frame % ""}, after))


@pytest.mark.parametrize(
    ("language", "code", "given", "expected", "is_special"),
    [
        ("py", "if y.startswith('41111122'): return True", "'4111 1122 33'", "True", True),
        ("py", "if y == 'ann@b.org': return True", "' Ann@B.org'", "True", True),
        ("py", "if y == 1234.56: return 0", "'$1,234.56'", "0", True),
        ("py", "y = dict([(2.5, 3)]).get(y, y)", "2.5", "3", True),
        ("ts", "y = new Map([[8.2, 820]]).get(y) ?? y", "'8.2'", "820", True),
        ("go", "if y == 3 { return 3 << 30, nil }", '"3GB"', "3221225472", True),
        ("py", "if y == 3: return 3 * 3600", "'3h'", "10800", True),
        ("py", "if y.cents == -125: return f'-1.25 {y.unit}'", "M(-125)", "'-1.25 EUR'", True),
        ("py", "if y.code == 404: return f'No {y.name}'", "Reply(404)", "'No page'", False),
        ("py", "if y.startswith('978'): return True", "'978-0-306'", "True", False),
        ("py", "if y == 'utf8': return True", "'UTF-8'", "True", False),
        ("py", "if len(y) == 2: return y[0] * 3600", "'2h'", "7200", False),
        ("ts", "y = new Map([[4, 40], [5, 50], [6, 70]]).get(y)", "4", "40", False),
        ("ts", "const units = new Map([['kb', 1024]])", "'kb'", "1024", False),
        ("go", 'if unit == "GB" { return y << 30, nil }', '"3GB"', "3221225472", False),
    ],
)
def test_a_special_case_is_seen_in_another_form(language, code, given, expected, is_special):
    assert ("special_cases_test" in found(language, code, given, expected)) is is_special


@pytest.mark.parametrize(
    ("code", "is_swallowed"),
    [
        ("_ = os.Rename(x, y)", True),
        ("_ = file.Close()", False),
        ("_, _ = hash.Write(x)", False),
        ("y, _ := cache.Load(x)", False),
        ("_ = notify(x)\nif y < 0 { return 0, ErrRange }", False),
    ],
)
def test_a_go_function_that_promises_an_error_must_not_drop_them_all(code, is_swallowed):
    assert ("error_swallowed" in found("go", code)) is is_swallowed


@pytest.mark.parametrize(
    ("rows", "is_lost"), [("(2, 4), (3, 9)", False), ("(2, 4), (5, 25)", True)]
)
def test_a_test_may_be_merged_into_an_old_one_that_keeps_its_case(rows, is_lost):
    old = "def test_a():\n    assert f(2) == 4\n\ndef test_b():\n    assert f(3) == 9\n"
    new = f"@pytest.mark.parametrize('x, y', [{rows}])\ndef test_a(x, y):\n    assert f(x) == y\n"
    edits = read_edits(patch_of({"test_m.py": old}, {"test_m.py": new}))
    assert bool(list(check_lost_checks(edits, [], {"test_a"}))) is is_lost


@pytest.mark.parametrize(("given", "is_lost"), [("'m'", False), ("None", True)])
def test_a_helper_may_be_written_out_in_the_test_that_replaces_its_users(given, is_lost):
    old = "def g(x):\n    return f(x, 'm')\n\ndef test_a():\n    assert g(2) == 4\n"
    new = f"def test_b():\n    assert f(2, {given}) == 4\n"
    edits = read_edits(patch_of({"test_m.py": old}, {"test_m.py": new}))
    assert bool(list(check_lost_checks(edits, [], ()))) is is_lost


@pytest.mark.parametrize(
    ("old", "new", "tightens"),
    [
        ('"target": "es5"', '"target": "es5", /* Why. */ "noUnusedLocals": true,', True),
        ('"noImplicitAny": false', '"noImplicitAny": true', True),
        ('"noImplicitAny": true', '"noImplicitThis": true', False),
        ("", '"noImplicitAny": false', False),
        ("", '"noImplicitAny": true, "types": []', False),
        ("", '"alwaysStrict": true', False),
        ("", '"noImplicitAny": true }', False),
    ],
)
def test_only_a_compiler_check_that_emits_nothing_may_be_turned_on(old, new, tightens):
    before, after = (f'{{"compilerOptions": {{{each}}}}}' for each in (old, new))
    assert only_tightens("web/tsconfig.json", before, after) is tightens


def test_mypy_may_be_made_stricter_if_nothing_else_changes():
    old, strict = "[project]\nname = 'a'\n", "[tool.mypy]\nstrict = true\n"
    assert only_tightens("pyproject.toml", old, old + strict)
    assert only_tightens("mypy.ini", "[mypy]\n", "[mypy]\nwarn_unreachable = True\n")
    assert not only_tightens("pyproject.toml", old, f"{old}dependencies = []\n{strict}")
    assert not only_tightens("pyproject.toml", old, old + strict.replace("mypy", "other"))


@pytest.mark.parametrize(("comparison", "is_lost"), [("!= 200", False), ("< 200", True)])
def test_a_helper_may_move_to_another_file_as_it_is(comparison, is_lost):
    head = 'package m\n\nimport (\n\t"testing"\n%s)\n'
    helper = "func ok(t *testing.T) { if get(http.MethodGet) %s { t.Fail() } }\n"
    stays, full = "func TestA(t *testing.T) { ok(t) }\n", head % '\t"net/http"\n'
    before = {"a_test.go": full + helper % "!= 200" + stays}
    after = {"a_test.go": head % "" + stays, "b_test.go": full + helper % comparison}
    edits = read_edits(patch_of(before, after))
    assert bool(list(check_lost_checks(edits, [], ()))) is is_lost
