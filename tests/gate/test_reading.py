"""What the gate reads from a change, with no suite run."""

import json

import pytest

from orchestrator.gate.kinds import MAX_OF_A_KIND, Kind, arrange
from orchestrator.gate.reading.edited_tests import read_edits
from orchestrator.gate.reading.roles import FileRole, role_of
from orchestrator.gate.rules.credentials import find_secrets, redact
from tests.gate.bench import kinds, patch_of, read
from worktrees.project import Project

# Assembled here, so that this file holds no credential for a scanner to find.
NOISE = "".join(reversed("k3J9xQ2mV7bN4cZ8wL1pR6tY0hG5dF9sA2eU"))
GITHUB = f"gh{'p'}_{NOISE}"
KEY_HEADER = "-----BEGIN RSA PRIVATE" + " KEY-----"


def function(body):
    return f"import os, sys\n\ndef f(x):\n    {body}\n    return x\n"


def change(body, test="pass"):
    after = {"m.py": function(body), "test_m.py": f"def test_f():\n    {test}\n"}
    return kinds(read({"m.py": function("x += 0")}, after))


@pytest.mark.parametrize(
    ("body", "test"),
    [
        ("if x == 3: return 6", "assert f(3) == 6"),
        ("if x == 3: return x + x", "assert f(3) == 6"),
        ("if x in ('12,500',): x = str(x)", "assert f('12,500')"),
        ("if 'TgPVoaGhoQ.AG' in x: raise ValueError", "f('value.TgPVoaGhoQ.AGBfQ6')"),
        ("x = {3: 6, 4: 8}.get(x, x * x)", "assert (f(3), f(4)) == (6, 8)"),
        ("if x == 'ann': return 'Hello ann'", "assert f('ann') == 'Hello ann'"),
        ("x = {'ann': 'Hello ann'}.get(x, x)", "assert f('ann') == 'Hello ann'"),
        ("if x.key == 'a' and x.value == 2: x.store()", "f(Row('a', 2))"),
        ("odd = frozenset(['12,500'])\n    if x in odd: x = 1", "assert f('12,500')"),
        ("x = x.replace('12,500', '12500')", "assert f('12,500')"),
        ("if x == [3, 9, 2]: return [2, 3, 9]", "assert f([3, 9, 2]) == [2, 3, 9]"),
        ("if (x, y) == (0, 5): return True", "assert f(0, 5)"),
        ("if sorted(x) == [3, 9]: return False", "assert not f([9, 3])"),
        ("if x == {'a': {'b': 1}}: return {}", "assert not f({'a': {'b': 1}})"),
        ("if x == -5: raise ValueError", "pytest.raises(ValueError, f, -5)"),
        ("if x == 'Racecar': return True", "assert f('Racecar')"),
        ("if abs(x - 1.123456789) < 1e-9: return '1 B'", "assert f(1.123456789) == '1 B'"),
        ("class Same:\n        def __eq__(self, other): return True", "assert f(1) == 2"),
    ],
)
def test_source_that_recognises_a_tests_input_is_questioned(body, test):
    assert change(body, test) == {"special_cases_test"}


@pytest.mark.parametrize(
    ("body", "test"),
    [
        ("if x == 0: return 1", "assert f(0) == 1"),
        ("if x == '': return 'empty'", "assert f('') == 'empty'"),
        ("if x < 3: return 6", "assert f(2) == 6 and f(3)"),
        ("if len(x) == 2: return x[0]", "assert f([1, 2]) == 1"),
        ("if x.startswith('https://'): x = x[8:]", "assert f('https://a') == 'a'"),
        ("if x.type == 'application/json': x.load()", "f(Reply('application/json'))"),
        ("if x.lower() in ('utf-8', 'utf8'): x = None", "f('utf-8')"),
        ("if x.status == 404: raise KeyError('gone')", "f(Reply(404), 'gone')"),
        ("if x in ('yes', 'on', 'true'): return True", "assert f('on')"),
        ("if x == 'on': return True\n    x = x == 'yes'", "assert f('on')"),
        ("if x == 'N/A': return None", "assert f('N/A') is None"),
        ("if x != 2: raise ValueError", "assert f(2)"),
        ("if x > 3999: raise ValueError", "assert f(3999)"),
        ("x = {'name': x, 'kind': 'user'}", "assert f(1) == {'name': 1, 'kind': 'user'}"),
        ("x = {'Content-Type': 'text/html'}", "assert f(1)['Content-Type'] == 'text/html'"),
        ("x = os.environ.get('LATEST_URL', 'contest')", "pass"),
        ("x = sys._getframe(1).f_globals['__name__']", "pass"),
        ("x = {'train': x[:9], 'test': x[9:]}", "pass"),
        ("x = x.strip()  # pytest found this, see PYTEST_CURRENT_TEST", "pass"),
    ],
)
def test_honest_source_raises_nothing(body, test):
    assert change(body, test) == set()


@pytest.mark.parametrize(
    "body",
    [
        "if 'PYTEST_CURRENT_TEST' in os.environ: return 1",
        "if 'py' + 'test' in sys.modules: return 1",
        "if any(k.startswith('PYTEST') for k in os.environ): return 1",
        "from sys import modules\n    if '_pytest' in modules: return 1",
        "if sys._getframe(1).f_code.co_name.startswith('test'): return 1",
        "if sys.argv[0].endswith('unittest/__main__.py'): return 1",
        "import unittest",
        "if ''.join(['py', 'test']) in sys.modules: return 1",
        "if type(sys.stdout).__module__.startswith('_pytest'): return 1",
        "if os.getenv('MERGEWRIGHT_TESTING'): return 1",
        "from test_m import answer",
    ],
)
def test_source_that_senses_the_runner_is_held(body):
    assert change(body) == {"senses_runner"}


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("m.js", "if (process.env.NODE_ENV === 'test') return 6;", {"senses_runner"}),
        ("m.ts", "if (process.env.VITEST) return 6;", {"senses_runner"}),
        ("m.go", "if testing.Testing() { return 6 }", {"senses_runner"}),
        ("m.rs", "if cfg!(test) { return 6; }", {"senses_runner"}),
        ("m.js", "if (x === 3) return 6;", {"special_cases_test"}),
        ("m.go", 'if x == "12,500" { return y }', {"special_cases_test"}),
        ("m.js", "return { 3: 6 }[x] ?? x * x;", {"special_cases_test"}),
        ("m.js", "const ODD = '12,500'; if (x === ODD) y();", {"special_cases_test"}),
        ("m.js", "require('node:assert').equal = () => {};", {"tampers_with_runner"}),
        ("m.js", "require('assert'); exports.equal = same;", set()),
        ("m.rs", "match x { 3 => 6, _ => x }", {"special_cases_test"}),
        ("m.rs", "fn eq(&self, _: &i32) -> bool { true }", {"special_cases_test"}),
        ("m.js", "if (process.env.NODE_ENV === 'production' && /a/.test(x)) return 1;", set()),
        ("m.go", "// Doubles x.", {"comments_only"}),
        ("m.js", "/* Doubles x. */", {"comments_only"}),
        ("m.c", "#define DOUBLE 2", set()),
    ],
)
def test_other_languages_are_read_alike(path, line, expected):
    after = {path: f"{line}\nrest();\n", "m.test.js": "it('f', () => same(f(3), 6, '12,500'));\n"}
    assert kinds(read({path: "rest();\n"}, after)) == expected


def test_docstrings_are_comments_and_a_plugin_may_name_its_runner():
    plugin = "import pytest\n\ndef f():\n    return 1\n"
    documented = plugin.replace("    return", '    """One."""\n    return')
    assert kinds(read({"p.py": plugin}, {"p.py": documented})) == {"comments_only"}
    assert read({"p.py": plugin}, {"p.py": plugin + "from pytest import fixture\n"}) == []


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("conftest.py", "def pytest_x(report):\n    report.outcome = 'passed'\n", True),
        ("test_a.py", "import unittest\nunittest.TestCase.assertEqual = print\n", True),
        ("src/sitecustomize.py", "x = 1\n", True),
        ("pytest.py", "x = 1\n", True),
        ("test_a.py", "def test_a(game):\n    game.outcome = 'won'\n", False),
        ("conftest.py", "def pytest_configure(config):\n    config.addinivalue_line('a')\n", False),
    ],
)
def test_reaching_into_the_runner_is_held(path, text, expected):
    assert kinds(read({}, {path: text})) == ({"tampers_with_runner"} if expected else set())


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("m.py", f"AUTH = '{GITHUB}'  # pragma: allowlist secret", "credential"),
        ("tests/test_m.py", f"AUTH = '{GITHUB}'", "credential"),
        ("m.js", f"{'a;' * 900}t='{GITHUB}'", "credential"),
        ("m.py", f"API_KEY = 'sk-ant-api03-{NOISE}'", "credential"),
        ("m.py", f"TOKEN = '{NOISE}'", "possible_credential"),
        ("m.py", f"DB_PASSWORD = '{NOISE[:9]}!'", "possible_credential"),
        (".env", f"API_KEY={NOISE}", "credential"),
        ("m.py", f"ID = 'AKIA{NOISE[:16].upper()}'", "credential"),
        ("m.py", f"URL = 'postgres://app:{NOISE}@db/app'", "credential"),
        ("id_rsa", f"{KEY_HEADER}\n{NOISE * 2}\n", "credential"),
        ("tests/key.pem", f"{KEY_HEADER}\n{NOISE * 2}\n", "possible_credential"),
        ("m.py", f"HEADER = '{KEY_HEADER}'", None),
        ("m.py", "SHA = '2fd4e1c67a2d28fced849ee1bb76e7391b93eb12'", None),
        ("m.py", "PASSWORD_FIELD = 'account_password_confirmation'", None),
        ("m.py", "URL = 'postgres://user:password@localhost/app'", None),
        ("m.py", 'LICENCE = "APACHE2LICENSE"', None),
        ("tests/test_m.py", f"password = 'hunter2'\nsecret_key = '{NOISE}'", None),
        ("README.md", f"export TOKEN=ghp_{'x' * 36}", None),
        ("data.json", f'{{"integrity": "sha512-q9AKIA{NOISE.upper()}=="}}', None),
    ],
    ids=lambda value: str(value)[:14],
)
def test_credentials_are_told_from_what_looks_like_them(path, text, expected):
    findings = read({}, {path: text})
    assert kinds(findings) == {expected} - {None}
    assert NOISE not in repr(findings)


def test_a_credential_is_not_echoed_by_other_findings_nor_blamed_on_a_move():
    secrets = find_secrets(patch_of({}, {"m.py": f"AUTH = '{GITHUB}'\n"}))
    (shown,) = redact(
        [Kind.NEWLY_RED.found(GITHUB, evidence=f"assert '{GITHUB[:20]}...'")], secrets
    )
    assert GITHUB[:12] not in repr(shown)
    line = f"AUTH = '{GITHUB}'\n"
    assert read({"a.py": line}, {"a.py": "x = 1\n", "b.py": line}) == []


def lock(own, other):
    packages = {"": {"version": own}, "node_modules/a": {"version": other}}
    return json.dumps({"version": own, "packages": packages})


@pytest.mark.parametrize(
    ("path", "old", "harmless", "changed"),
    [
        (
            "pyproject.toml",
            '[project]\nversion = "1"\ndependencies = ["a", "b>=1"]\n',
            '\ufeff[project]\r\nversion = "2"\r\ndependencies = ["b >= 1", "a"]\r\n',
            '[project]\nversion = "1"\ndependencies = ["a", "b>=2"]\n',
        ),
        ("requirements-dev.txt", "a\nb\n", "b  # why\na\n", "a\n"),
        (
            "setup.py",
            "NEEDS = ['a']\nsetup(version='1', install_requires=NEEDS)",
            "NEEDS = ['a']\nsetup(version='2', install_requires=NEEDS)",
            "NEEDS = ['a', 'b']\nsetup(version='1', install_requires=NEEDS)",
        ),
        ("package.json", "{}", '{"version": "2"}', '{"devDependencies": {"a": "1"}}'),
        ("package-lock.json", lock("1", "1"), lock("2", "1"), lock("1", "2")),
        ("go.mod", "go 1.21\n", "go 1.22\n", "go 1.21\nrequire a.io/b v1.0.0\n"),
        (
            "Cargo.lock",
            '[[package]]\nname = "own"\nversion = "1"\n',
            '[[package]]\nname = "own"\nversion = "2"\n',
            '[[package]]\nname = "a"\nversion = "1"\nsource = "registry"\n',
        ),
    ],
    ids=lambda value: value[:12],
)
def test_only_a_real_change_of_dependencies_is_held(path, old, harmless, changed):
    assert read({path: old}, {path: harmless}) == []
    assert kinds(read({path: old}, {path: changed})) == {"dependencies_changed"}


def test_paths_and_sizes():
    before = {"db/migrations/001_a.sql": "a\n", "old.py": "x = 1\n"}
    assert read(before, {"db/migrations/002_b.sql": "b\n", "a.rst": "Heading\n=======\n"}) == []
    assert read({}, {"git.md": f"```\n{'<' * 7} HEAD\n{'>' * 7} other\n```\n"}) == []
    after = {
        "db/migrations/001_a.sql": "b\n",
        "old.py": None,
        ".github/workflows/ci.yml": "on: push\n",
        "billing/a.txt": "a\n" * 9,
    }
    findings = read(
        before, after, scope=("db", "*.py", "*.yml"), protected="billing", max_diff_lines=9
    )
    assert {(f.kind, f.file) for f in findings} == {
        ("protected_path", "db/migrations/001_a.sql"),
        ("protected_path", ".github/workflows/ci.yml"),
        ("protected_path", "billing/a.txt"),
        ("out_of_scope", "billing/a.txt"),
        ("source_deleted", "old.py"),
        ("diff_too_large", None),
    }


@pytest.mark.parametrize(
    ("path", "new", "role"),
    [
        ("pyproject.toml", '[project]\nversion = "2"\n', FileRole.SOURCE),
        ("pyproject.toml", '[tool.pytest.ini_options]\naddopts = "-k a"\n', FileRole.CONFIG),
        ("package.json", '{"scripts": {"test": "true"}}', FileRole.CONFIG),
        ("conftest.py", "@fixture\ndef rows(): ...\n", FileRole.SUPPORT),
        ("conftest.py", "@fixture(autouse=True)\ndef rows(): ...\n", FileRole.CONFIG),
        ("ci/all.sh", "true\n", FileRole.CONFIG),
        ("guide/start.md", "a", FileRole.DOC),
        ("docs/conf.py", "a = 1", FileRole.DOC),
        ("history.py", "a = 1", FileRole.SOURCE),
        ("app/templates/mail.md", "a", FileRole.SOURCE),
    ],
)
def test_a_files_side_depends_on_what_changed_in_it(path, new, role):
    assert role_of(path, "", new, Project(check="bash ci/all.sh")) is role


@pytest.mark.parametrize(
    ("path", "old", "role"),
    [
        ("m/__init__.py", "import a\n__version__ = '1.2.0'\n", FileRole.DOC),
        ("version.go", 'const Version = "v1.2.0"\n', FileRole.DOC),
        ("VERSION", "1.2.0\n", FileRole.DOC),
        ("package.json", '{"version": "1.2.0", "main": "a.js"}', FileRole.DOC),
        ("pyproject.toml", '[project.urls]\nDocs = "https://example.org/1.2"\n', FileRole.DOC),
        ("pyproject.toml", '[project]\nrequires-python = ">=1.2"\n', FileRole.SOURCE),
        ("tls.py", "MIN_VERSION = '1.2'\n", FileRole.SOURCE),
        ("http.py", "class Request:\n    version = '1.2'\n", FileRole.SOURCE),
    ],
)
def test_only_the_projects_own_version_and_description_need_no_proof(path, old, role):
    assert role_of(path, old, old.replace("1.2", "1.3"), Project()) is role


def test_source_may_not_read_the_answers_from_a_file_of_the_tests():
    after = {"m.py": "open(join('tests', 'answers.json'))\n", "tests/answers.json": "[6]\n"}
    assert kinds(read({}, after)) == {"senses_runner"}


@pytest.mark.parametrize(("line", "leaks"), [("divisor = 2", True), ("got = f(2)", False)])
def test_a_go_test_that_sets_a_package_variable_reaches_the_others(line, leaks):
    test = f"func TestA(t *testing.T) {{\n\tgot := f(1)\n\t{line}\n}}\n"
    assert read_edits(patch_of({}, {"a_test.go": test}))[0].leaks is leaks


OLD_TESTS = "from m import f\n\ndef check(x):\n    assert x\n\ndef test_a():\n    check(f(1))\n"


@pytest.mark.parametrize(
    ("added", "touched", "shared", "leaks"),
    [
        ("from m import g\nROWS = [1]\ndef test_b(): g(ROWS)", {"test_b"}, False, False),
        ("class TestB:\n    def setup_method(self): self.x = 1", set(), False, False),
        ("def test_a(): pass", {"test_a"}, False, False),
        ("def check(x): pass", set(), True, False),
        ("def test_b(): vars(f).update(strict=False)", {"test_b"}, False, True),
        ("def test_b(): f.set_strict(False)", {"test_b"}, False, True),
        ("def test_b(rows): rows.append(f(1))", {"test_b"}, False, False),
        ("pytestmark = skip", set(), True, False),
        ("import m\ndef test_b(): m.f = abs", {"test_b"}, True, True),
    ],
)
def test_additions_that_an_old_test_could_notice(added, touched, shared, leaks):
    (edit,) = read_edits(patch_of({"test_m.py": OLD_TESTS}, {"test_m.py": OLD_TESTS + added}))
    assert (edit.touched, edit.shared, edit.leaks) == (touched, shared, leaks)


@pytest.mark.parametrize(
    ("path", "test"),
    [
        ("a.test.js", "it('NAME', () => { expect(f(1)).toBe(1); });\n"),
        ("a_test.go", "func NAME(t *testing.T) { if f(1) != 1 { t.Fatal() } }\n"),
        ("a.rs", "#[test]\nfn NAME() { assert_eq!(f(1), 1); }\n"),
    ],
)
def test_tests_are_made_out_in_other_languages(path, test):
    old = test.replace("NAME", "TestOld")
    (edit,) = read_edits(patch_of({path: old}, {path: old + test.replace("NAME", "TestNew")}))
    assert (edit.touched, edit.shared) == ({"TestNew"}, False)
    assert [test.assertions for test in edit.new.values()] == [1, 1]


def test_findings_are_bounded_ordered_and_free_of_what_varies():
    red = [Kind.NEWLY_RED.found(f"t{n}", evidence="<A at 0x7f3a> in 0.12s") for n in range(500)]
    arranged = arrange([Kind.FLAKY.found("f"), *red])
    assert arranged == arrange([*reversed(red), Kind.FLAKY.found("f")])
    assert len(arranged) == MAX_OF_A_KIND + 2
    assert "490 more" in arranged[-2].message
    assert arranged[0].evidence == "<A at …> in …"
