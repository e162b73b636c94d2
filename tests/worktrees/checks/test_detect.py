import json

import pytest

from tests.repos import Repo
from worktrees.checks.detect import (
    alternatives,
    bare_runners,
    detect,
    suggest_setup,
    without_linters,
)
from worktrees.checks.detect_ci import ci_projects
from worktrees.errors import SetupError
from worktrees.git.mirror import Mirror
from worktrees.project import Project

PLACEHOLDER = '{"scripts": {"test": "echo \\"Error: no test specified\\" && exit 1"}}'
VENV = {".venv/bin/python": "", ".venv/pyvenv.cfg": ""}
WITH_PYTEST = VENV | {".venv/lib/python3.11/site-packages/pytest/__init__.py": ""}
CASE = "import unittest\n"
PYTHON = ".venv/bin/python"


@pytest.fixture
def open_repo(tmp_path, home):
    async def open_repo(files):
        repo = Repo(tmp_path / "repo", {".gitignore": ".venv/\n"} | files)
        return await Mirror.open(str(repo.path), home), repo.git("rev-parse", "HEAD")

    return open_repo


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (WITH_PYTEST | {"src/a.py": ""}, [f'PYTHONPATH="$PWD/src" {PYTHON} -m pytest']),
        (VENV | {"tests/test_a.py": CASE}, [f"{PYTHON} -m unittest discover -s ./tests"]),
        (VENV | {"manage.py": "", "a/tests.py": CASE}, [f"{PYTHON} manage.py test --noinput"]),
        (
            {"py 312/bin/python": "", "py 312/conda-meta/history": "", "test_a.py": CASE},
            ["'py 312/bin/python' -m unittest"],
        ),
        ({"package.json": PLACEHOLDER, "index.js": ""}, ["node --test"]),
        ({"go.mod": "", "a.go": "", "tools/gen.py": ""}, ["go test ./..."]),
        ({"Makefile": "X := 1\ntest: all\n\t./run\n", "gen.py": ""}, ["make test"]),
        (
            WITH_PYTEST
            | {"api/pyproject.toml": "", "api/test_a.py": "", "examples/x/Cargo.toml": ""}
            | {"web/package.json": '\ufeff{"scripts": {"test": "jest"}}'},
            [f"cd ./api && ../{PYTHON} -m pytest", "cd ./web && npm test"],
        ),
    ],
)
async def test_the_check_is_detected(open_repo, files, commands):
    assert list((await detect(*await open_repo(files), Project())).check) == commands


@pytest.mark.parametrize(
    ("script", "test", "build"),
    [
        ("node --test dist/", "", "(npm run build)"),
        ("mocha", "require('../dist/a')", "(npm run build)"),
        ("mocha", "import a from '..'", "(npm run build)"),
        ("mocha", "import a from '../lib/a'", ""),
        ("npm run build && mocha", "require('../dist/a')", ""),
    ],
)
async def test_tests_of_compiled_output_get_a_build(open_repo, script, test, build):
    manifest = json.dumps({"main": "dist/a.js", "scripts": {"test": script, "build": "tsc"}})
    files = {"package.json": manifest, "test/a.js": test, "lib/a.ts": ""}
    assert (await detect(*await open_repo(files), Project())).build == build


@pytest.mark.parametrize(
    ("imported", "build"),
    [("../esm/a.js", "(npm run build --workspaces --if-present)"), ("../src/a.js", "")],
)
async def test_workspaces_are_built_where_the_root_has_no_build(open_repo, imported, build):
    files = {
        "package.json": json.dumps({"workspaces": ["a"], "scripts": {"test": "mocha a/test"}}),
        "a/package.json": json.dumps({"scripts": {"build": "tsc"}}),
        "a/esm/package.json": "{}",
        "a/test/a.js": f"import a from '{imported}'",
    }
    assert (await detect(*await open_repo(files), Project())).build == build


@pytest.mark.parametrize("runner", ["mocha", "npm run test-api --workspaces"])
async def test_the_runner_is_found_behind_the_scripts_that_call_it(open_repo, runner):
    scripts = {
        "test": "npm run format && npm run test-coverage",
        "format": "xo --fix && npm run format",
        "test-coverage": "c8 --100 npm run test-api",
        "test-api": runner,
    }
    source = await open_repo({"package.json": json.dumps({"scripts": scripts})})
    ways = await bare_runners(*source, Project(check="npm test"))
    assert [way.check for way in ways] == [(runner,)]


TYPES_ONLY = {"tsconfig.json": '{"compilerOptions": {"emitDeclarationOnly": true}}'}
WORKSPACE = {
    "a/package.json": '{"scripts": {"build": "rimraf *.d.ts && tsc", "test": "xo && ava"}}',
    "a/tsconfig.json": '{"extends": "../tsconfig.json"}',
}
BUILDS_ALL = {"test": "npm run build --workspaces && xo && c8 npm run unit", "unit": "ava"}


@pytest.mark.parametrize(
    ("scripts", "files", "check"),
    [
        ({"test": "xo && ava && tsd"}, {}, "ava"),
        ({"pretest": "yarn lint", "test": "A=1 jest", "lint": "eslint ."}, {}, "A=1 jest"),
        ({"test": "run-s t:*", "t:a": "tsc --noEmit", "t:b": "mocha"}, {}, "mocha"),
        ({"test": "npm run b && ava", "b": "tsc && type-coverage"}, {}, "tsc && ava"),
        (BUILDS_ALL, WORKSPACE | TYPES_ONLY, "c8 npm run unit"),
        (BUILDS_ALL, WORKSPACE, "npm run build --workspaces && c8 npm run unit"),
        ({"test": "tsc -p other.json && ava"}, TYPES_ONLY, "npm test"),
        ({"test": "npm test --workspaces"}, WORKSPACE, "npm test"),
        ({"test": "xo && ava || true"}, {}, "npm test"),
        ({"test": "xo && sh -c 'a && b'"}, {}, "npm test"),
        ({"test": "xo && npm test"}, {}, "npm test"),
        ({"test": "xo"}, {}, "npm test"),
        ({}, WORKSPACE, "cd ./a && npx -c ava"),
    ],
)
async def test_a_script_loses_only_steps_that_make_no_code(open_repo, scripts, files, check):
    source = await open_repo(files | {"package.json": json.dumps({"scripts": scripts})})
    assert (await without_linters(*source, await detect(*source, Project()))).check == (check,)


async def test_a_build_is_a_runner_up_where_no_test_names_its_output(open_repo):
    root = json.dumps({"workspaces": ["a"], "scripts": {"test": "jest"}})
    ways = await alternatives(*await open_repo(WORKSPACE | {"package.json": root}), Project())
    assert [way.build for way in ways] == ["(npm run build --workspaces --if-present)"]


async def test_ci_lines_that_only_look_like_tests_are_passed_over(open_repo):
    workflow = "a: {script: [test -f dist/a.js, pytest --version, npm run test:e2e]}\n"
    workflow += "b: {script: [./test -v]}"
    jobs = await ci_projects(*await open_repo({".gitlab-ci.yml": workflow}))
    assert [job.check for job in jobs] == [("./test -v",)]


async def test_a_manifest_of_the_wrong_shape_names_no_packages(open_repo):
    assert await suggest_setup(*await open_repo({"pyproject.toml": "project = 3"})) == ""


@pytest.mark.needs("mvn")
async def test_a_java_package_may_be_called_example(open_repo):
    files = {"pom.xml": "", "src/test/java/com/example/ATest.java": "", "ui/test_a.py": CASE}
    assert "mvn" in (await detect(*await open_repo(files), Project())).check[-1]


async def test_a_repository_with_nothing_to_run_names_the_flag(open_repo):
    with pytest.raises(SetupError, match="--check"):
        await detect(*await open_repo({"README.md": "", "package.json": "["}), Project())


@pytest.mark.parametrize(
    ("files", "installs"),
    [
        (
            {"pyproject.toml": "[project.optional-dependencies]\ndocs = []\ntests = []"},
            "-e '.[tests]'",
        ),
        (
            {"setup.py": "setup(extras_require={'test': []}, ext_modules=[])"},
            "-e '.[test]' setuptools",
        ),
        (
            {"pyproject.toml": '[dependency-groups]\na=["x>1"]\ndev=[{include-group="a"}, "y"]'},
            "'x>1' y",
        ),
        (
            {"requirements/test.txt": "", "requirements/doc.txt": "", "dev-requirements.txt": ""},
            "-r dev-requirements.txt -r requirements/test.txt",
        ),
    ],
)
async def test_setup_installs_what_python_tests_need(open_repo, files, installs):
    assert (await suggest_setup(*await open_repo(files))).endswith(f"install pytest {installs}")


@pytest.mark.needs("uv", "npm")
async def test_setup_follows_the_lock_files_and_the_check_follows_setup(open_repo):
    source = await open_repo({"uv.lock": "", "package-lock.json": "", "test_a.py": "def test(): 0"})
    setup = await suggest_setup(*source)
    assert setup == "uv sync --frozen && npm ci"
    assert (await detect(*source, Project(setup=setup))).check == ("uv run python -m pytest",)


@pytest.mark.parametrize(
    ("root", "javascript"),
    [
        ({}, "(cd ./web && npm install)"),
        ({"package.json": '{"workspaces": ["web"]}'}, "npm install"),
    ],
)
async def test_setup_reaches_the_projects_in_subfolders(open_repo, root, javascript):
    files = {
        "my api/pyproject.toml": "[project.optional-dependencies]\ntest = []",
        "my api/requirements.txt": "",
        "my api/test_a.py": "def test(): 0",
        "web/package.json": '{"scripts": {"test": "jest"}, "devDependencies": {"jest": "*"}}',
        "cli/go.sum": "",
        "dev-requirements.txt": "",
    }
    source = await open_repo(files | root)
    setup = await suggest_setup(*source)
    assert setup.partition(" install pytest ")[2].split(" && ", 1) == [
        "-r dev-requirements.txt -e './my api[test]'",
        f"(cd './my api' && ../{PYTHON} -m pip install -r requirements.txt)"
        f" && {javascript} && (cd ./cli && go mod download)",
    ]
    check = (await detect(*source, Project(setup=setup))).check
    assert check[0] == f"cd './my api' && ../{PYTHON} -m pytest"


async def test_a_projects_requirements_are_installed_from_its_own_folder(open_repo):
    files = {"libs/a/pytest.ini": "", "libs/a/test_a.py": "", "libs/a/requirements.txt": "-e ../b"}
    assert (await suggest_setup(*await open_repo(files))).endswith(
        f"install pytest && (cd ./libs/a && ../../{PYTHON} -m pip install -r requirements.txt)"
    )


async def test_the_source_of_a_program_that_ctest_starts_is_a_test(open_repo):
    lists = """add_executable(try xmltest.cpp xml.cpp)
    add_executable(tool attest.cpp)
    add_test(NAME all COMMAND try)"""
    files = {"CMakeLists.txt": lists, "xmltest.cpp": "", "xml.cpp": "", "attest.cpp": ""}
    assert (await detect(*await open_repo(files), Project())).tests == ("/xmltest.cpp",)
