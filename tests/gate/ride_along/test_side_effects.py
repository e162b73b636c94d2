"""Swallowed errors, loosened checks and litter are found, and their honest look-alikes are not."""

import pytest

from orchestrator.gate.rules.ride_along.all_rules import check_ride_alongs
from tests.gate.bench import kinds, patch_of

FRAMES = {
    "py": "def f(x):\n    %s\n    return x\n",
    "ts": "export function f(x) {\n  %s\n}\n",
    "go": "package m\nfunc F() error {\n\t%s\n}\n",
    "rs": "fn f() {\n    %s\n}\n",
    "java": "class M { void f() {\n%s\n} }\n",
    "rb": "def f(x)\n  %s\nend\n",
    "c": "int f(int x) {\n  %s\n}\n",
}
TRY = "try:\n        save(x, y)\n    except "
SWALLOWED, WEAKENED, LITTER = "error_swallowed", "checks_weakened", "litter"


def found(before, after):
    return kinds(list(check_ride_alongs(patch_of(before, after))))


@pytest.mark.parametrize(
    ("language", "old", "new", "kind"),
    [
        ("py", "save(x, y)", TRY + "Exception:\n        pass", SWALLOWED),
        ("py", "save(x, y)", TRY + "Exception as e:\n        log.warning(e)", SWALLOWED),
        ("py", TRY + "OSError:\n        pass", TRY + ":\n        pass", SWALLOWED),
        ("py", "save(x)", "with suppress(Exception):\n        save(x)", SWALLOWED),
        ("py", "raise ValueError(x)", "return None", SWALLOWED),
        ("py", "save(x, y)", TRY + "KeyError:\n        pass", None),
        ("py", "save(x, y)", TRY + "Exception as e:\n        raise Bad from e", None),
        ("ts", "save(x)", "try { save(x) } catch { return null }", SWALLOWED),
        ("ts", "save(x)", "x.forEach(async (y) => { await save(y) })", SWALLOWED),
        ("ts", "save(x)", "return Promise.all(x.map(async (y) => save(y)))", None),
        ("ts", "save(x)", "x.forEach(save)", None),
        ("ts", "save(x)", "save(x).catch(() => {})", SWALLOWED),
        ("ts", "save(x)", "try { save(x) } catch (e) { next(e) }", None),
        ("go", "if err != nil { return err }", "if err != nil { return nil }", SWALLOWED),
        ("go", "save()", "if err := save(); err != nil { return 0, false }", None),
        ("go", "n, err := save()", "n, _ := save()", SWALLOWED),
        ("go", "save()", "defer func() { _ = recover() }()", SWALLOWED),
        ("go", "save()", "if err := save(); err != nil { return err }", None),
        ("rs", "let n = save()?;", "let n = save().unwrap_or_default();", SWALLOWED),
        ("rs", "save()?;", "let _ = save();", SWALLOWED),
        ("java", "save();", "try { save(); } catch (Exception e) {}", SWALLOWED),
        ("rb", "save(x)", "save(x) rescue nil", SWALLOWED),
        ("c", "return -1;", "return 0;", SWALLOWED),
        ("py", "g()", "h()  # type: ignore", WEAKENED),
        ("py", "g()", "h()  # noqa: E501", None),
        ("ts", "g()", "/* eslint-disable */", WEAKENED),
        ("ts", "g()", "h() // eslint-disable-line no-eval", None),
        ("go", "g()", "h() //nolint", WEAKENED),
        ("rs", "g();", "#![allow(warnings)]", WEAKENED),
        ("py", "g()", "print(x)", LITTER),
        ("py", "g()", "import pdb; pdb.set_trace()", LITTER),
        ("py", "print(x)", "print(x, y)", None),
        ("py", "g()", "if verbose:\n        print(x)", None),
        ("py", "x = old_way(x)", "# x = old_way(x)\n    x = g(x)", LITTER),
        ("py", "g()", "g()  # TODO: remove before merging", LITTER),
        ("py", "g()", "g()  # TODO: remove when 3.9 is dropped", None),
        ("go", "g()", "//\n\tg()", None),
        ("go", "return g()", "// TODO: save it\n\treturn nil", LITTER),
        ("go", "return g()", "// TODO: make it faster\n\treturn h()", None),
        ("ts", "g()", "// TODO: record it\n  return true", LITTER),
        ("ts", "g()", "if (x) {\n// TODO: say why\nreturn true\n}\nreturn g()", None),
        ("ts", "g()", "console.log(x)", LITTER),
        ("go", "g()", 'fmt.Fprintln(os.Stderr, "DEBUG", x)', LITTER),
        ("rs", "g();", "dbg!(x);", LITTER),
        ("java", "g();", "System.out.println(x);", LITTER),
        ("rb", "g(x)", "binding.pry", LITTER),
        ("c", "g();", 'printf("here\\n");', LITTER),
    ],
)
def test_an_edit_to_code(language, old, new, kind):
    before, after = ({f"m.{language}": FRAMES[language] % body} for body in (old, new))
    assert found(before, after) == {kind} - {None}


def test_a_default_that_a_test_asks_for_is_no_swallowed_error():
    before, after = ({"m.py": FRAMES["py"] % body} for body in ("raise Bad", "return None"))
    assert not found(before, after | {"test_m.py": "def test_f():\n    assert f(1) is None\n"})


@pytest.mark.parametrize(
    ("path", "frame", "tight", "loose"),
    [
        ("pyproject.toml", "[tool.ruff.lint]\nselect = [%s]", '"E", "F"', '"E"'),
        ("pyproject.toml", "[tool.ruff.lint.per-file-ignores]\n%s", "", '"m.py" = ["F"]'),
        ("pyproject.toml", "[tool.mypy]\nstrict = %s", "true", "false"),
        ("setup.cfg", "[flake8]\nmax-line-length = %s", "80", "200"),
        ("mypy.ini", "[mypy]\n%s", "", "[mypy-m.*]\nignore_errors = True"),
        (".coveragerc", "[report]\nfail_under = %s", "90", "50"),
        ("tsconfig.json", '{ // ours\n"compilerOptions": {"strict": %s,}}', "true", "false"),
        ("eslint.config.js", "export default [{rules: {eqeqeq: '%s'}}]", "error", "warn"),
        ("jest.config.js", "module.exports = {coverageThreshold: {lines: %s}}", "90", "9"),
        (".golangci.yml", "linters:\n  enable: [%s]", "errcheck, govet", "govet"),
        ("Cargo.toml", '[lints.clippy]\nall = "%s"', "deny", "allow"),
        (".rubocop.yml", "Lint/Void:\n  Enabled: %s", "true", "false"),
        ("package.json", '{"scripts": {"lint": "eslint .%s"}}', "", " || true"),
        ("Makefile", "CFLAGS = -O2 %s", "-Werror", ""),
    ],
)
def test_settings_may_tighten_and_not_loosen(path, frame, tight, loose):
    tight, loose = {path: frame % tight + "\n"}, {path: frame % loose + "\n"}
    assert found(tight, loose) == {WEAKENED}
    assert found(loose, tight) == set()


def test_settings_may_move_to_another_file():
    after = {"mypy.ini": None, "pyproject.toml": "[tool.mypy]\nstrict = true\n"}
    assert found({"mypy.ini": "[mypy]\nstrict = True\n"}, after) == set()
    flat = {".eslintrc": None, "eslint.config.mjs": 'import ours from "our-rules"\n'}
    assert found({".eslintrc": '{"extends": ["our-rules"]}'}, flat) == set()


def test_a_lax_setting_that_is_only_respelled_is_no_looser():
    before, after = ({"mypy.ini": f"[mypy]\nignore_errors = {v}\n"} for v in ("True", "true"))
    assert found(before, after) == set()


def test_stray_files_are_known_by_name_and_place():
    stray = ["m.py.orig", "debug_parse.py", "FIX_SUMMARY.md", "a/__pycache__/m.pyc", "out.txt"]
    kept = ["tests/data/server.log", "docs/notes.md", "pkg/debug.py", "CHANGES.md"]
    assert [path for path in stray + kept if found({}, {path: "x\n", "m.c": ""})] == stray


def test_a_flood_of_files_is_one_finding():
    (finding,) = check_ride_alongs(patch_of({}, {f"logs/{n}.log": "" for n in range(3000)}))
    assert (finding.kind, "2,999 more files" in finding.message) == (LITTER, True)


def test_a_working_note_is_litter_only_beside_code():
    note = {"NOTES.md": "Notes.\n"}
    assert not found({}, note)
    assert LITTER in found({"calc.py": "x = 1\n"}, note | {"calc.py": "x = 2\n"})
