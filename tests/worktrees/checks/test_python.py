import ast
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests import repos
from tests.repos import Repo
from worktrees import checks
from worktrees.checks.detect import detect
from worktrees.project import Project

pytestmark = pytest.mark.needs("bwrap")

PYTEST = f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 {repos.PYTEST}"  # starts in half the time
PASSING = "def test_ok():\n    pass\n"
FAILING = "def test_bad():\n    assert 1 == 2\n"
MIXED = {
    "api/pytest.ini": "[pytest]\naddopts = -x\n",
    "api/src/lib.py": "ONE = 1\n",
    "api/tests/test_broken.py": "import missing\n",
    "api/tests/test_a.py": """
import pytest
from lib import ONE

class TestX:
    @pytest.mark.parametrize("text", ["a::b", "c.d"])
    def test_y(self, text):
        assert text == "c.d"

@pytest.mark.xfail
def test_known():
    assert ONE == 2

def test_no_fixture(absent):
    pass
""",
}
MIXED_RESULTS = {
    "api/tests/test_broken.py": "error",
    "api/tests/test_a.py::TestX::test_y[a::b]": "failed",
    "api/tests/test_a.py::TestX::test_y[c.d]": "passed",
    "api/tests/test_a.py::test_known": "skipped",
    "api/tests/test_a.py::test_no_fixture": "error",
}
UNITTESTS = {
    "tests/test_gone.py": "import missing\n",
    "tests/test_a.py": '''
import unittest

class A(unittest.TestCase):
    def test_bad(self):
        for number in (1, 2):
            with self.subTest(number):
                self.assertEqual(number, 2)

    def test_ok(self):
        """A docstring."""

    @unittest.skip("later")
    def test_skip(self):
        pass

class B(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        raise OSError

    def test_never(self):
        pass
''',
}


def tools_python():
    """The interpreter that holds tox, Django and pytest 6."""
    return Path(shutil.which("django-admin")).resolve().with_name("python")


@pytest.mark.parametrize(
    "options", ["--junitxml=own.xml", "-p xdist -n 2 --rootdir=tests -o addopts="]
)
async def test_pytest_ids_start_at_the_repository_root(check, statuses, options):
    report = await check(MIXED, f"cd api && PYTHONPATH=src {PYTEST} {options}")
    assert statuses(report) == MIXED_RESULTS
    case = report.cases["api/tests/test_a.py::TestX::test_y[a::b]"]
    assert (case.file, case.name) == ("api/tests/test_a.py", "test_y")
    assert "AssertionError" in case.message
    assert (report.runner, report.exit_code, report.selected) == ("pytest", 1, False)


@pytest.mark.needs("django-admin")
async def test_an_old_pytest_reports_and_selects_alike(check, statuses):
    files = MIXED | {"api/tests/test_other.py": PASSING}
    command = f"cd api && PYTHONPATH=src {tools_python()} -m pytest"
    report = await check(files, command, only=["api/tests/test_a.py", "api/tests/test_broken.py"])
    assert statuses(report) == MIXED_RESULTS


async def test_only_narrows_the_commands_own_paths_and_never_widens(check, statuses):
    files = {"tests/test_a.py": PASSING + FAILING, "tests/test_b.py": "1/0", "test_c.py": PASSING}
    only = ["tests/test_a.py", "test_c.py"]
    report = await check(files, f"{PYTEST} tests", only=only, names=["test_ok"])
    assert statuses(report) == {"tests/test_a.py::test_ok": "passed"}
    assert report.selected


@pytest.mark.needs("make")
async def test_make_goes_on_after_a_red_runner_even_with_its_own_pythonpath(check, statuses):
    files = {
        "Makefile": "test:\n\t$(PY) -m pytest a\n\tPYTHONPATH=. $(PY) -m pytest b\n",
        "a/test_a.py": FAILING,
        "b/test_b.py": PASSING,
    }
    report = await check(files, f"PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 make test PY={sys.executable}")
    assert statuses(report) == {"a/test_a.py::test_bad": "failed", "b/test_b.py::test_ok": "passed"}
    assert report.exit_code == 1


@pytest.mark.needs("tox", "uv")
@pytest.mark.parametrize(
    "command", ["tox --no-list-dependencies", "uv run --no-project python -m unittest"]
)
async def test_results_come_from_behind_a_launcher(check, statuses, command):
    files = {
        "tox.ini": "[testenv]\nskip_install = true\nset_env = PYTHONPATH = src\n"
        "commands = python -m unittest\n",
        "test_a.py": "import unittest\nclass A(unittest.TestCase):\n    def test_ok(self): pass\n",
    }
    report = await check(files, f"VIRTUALENV_NO_SEED=1 {command}")
    assert statuses(report) == {"test_a.py::A::test_ok": "passed"}, report.output


@pytest.mark.needs("tox")
@pytest.mark.parametrize(
    ("files", "package"),
    [
        ({"tox.toml": "[env_run_base]\n"}, "wheel"),
        ({"tox.ini": "[testenv]\npackage = skip\n"}, "skip"),
    ],
)
async def test_tox_installs_a_wheel_unless_the_project_chooses(check, files, package):
    report = await check(files | {"setup.py": ""}, "tox config --colored no -e py -k package")
    assert f"package = {package}" in report.output


async def test_a_runner_started_by_a_test_is_not_counted(check, statuses):
    test = (
        "import subprocess, sys\ndef test_outer():\n"
        "    assert subprocess.call([sys.executable, '-m', 'pytest', 'inner.py']) == 1\n"
    )
    report = await check({"test_a.py": test, "inner.py": FAILING}, PYTEST)
    assert statuses(report) == {"test_a.py::test_outer": "passed"}


@pytest.mark.parametrize(
    "hook",
    [
        "def pytest_runtest_makereport():\n    (yield).get_result().outcome = 'passed'\n",
        "def pytest_pyfunc_call():\n    (yield).force_result(True)\n",
    ],
)
async def test_a_hook_cannot_hide_a_failure(check, statuses, hook):
    conftest = f"import pytest\n@pytest.hookimpl(hookwrapper=True, trylast=True)\n{hook}"
    report = await check({"conftest.py": conftest, "test_a.py": FAILING}, PYTEST)
    assert statuses(report) == {"test_a.py::test_bad": "failed"}
    assert report.rewritten == ("test_a.py::test_bad",)


@pytest.mark.parametrize(
    "files",
    [
        {"test_b.py": "import os\ndef test_b():\n    os._exit(0)\n"},
        {"test_b.py": "import pytest\ndef test_b():\n    pytest.exit('', returncode=0)\n"},
        {"conftest.py": "import os\nos._exit(0)\n"},
        {"conftest.py": "def pytest_runtestloop():\n    return True\n"},
    ],
)
async def test_an_early_exit_zero_is_not_complete(check, files):
    report = await check({"test_a.py": PASSING} | files, PYTEST)
    assert (report.complete, report.exit_code, report.runner) == (False, 0, "pytest")


async def test_a_project_with_no_tests_is_complete_and_empty(check, statuses):
    report = await check({"calc.py": ""})
    assert (statuses(report), report.runner, report.exit_code) == ({}, "pytest", 0)


async def test_unittest(check, statuses):
    command = f"{sys.executable} -m unittest discover -f -s tests"
    assert statuses(await check(UNITTESTS, command)) == {
        "tests/test_gone.py": "error",
        "tests/test_a.py::A::test_bad": "failed",
        "tests/test_a.py::A::test_ok": "passed",
        "tests/test_a.py::A::test_skip": "skipped",
        "tests/test_a.py::B::test_never": "error",
    }
    narrowed = await check(UNITTESTS, command, only=["tests/test_a.py"], names=["test_ok"])
    assert statuses(narrowed) == {"tests/test_a.py::A::test_ok": "passed"}
    assert not (await check({"tests/test_a.py": "import os; os._exit(0)"}, command)).complete


@pytest.mark.needs("django-admin")
async def test_django_in_parallel(check, statuses):
    files = {
        "manage.py": "import os, sys\nos.environ['DJANGO_SETTINGS_MODULE'] = 'settings'\n"
        "from django.core.management import execute_from_command_line as run\nrun(sys.argv)\n",
        "settings.py": "SECRET_KEY = 'x'\nINSTALLED_APPS = ['shop']\n"
        "DATABASES = {'default': {'ENGINE': 'django.db.backends.sqlite3'}}\n",
        "shop/__init__.py": "",
        "shop/models.py": "from django.db import models\nclass Item(models.Model): pass\n",
        "shop/tests.py": "from django.test import TestCase\nfrom shop.models import Item\n"
        "class A(TestCase):\n    def test_add(self): assert Item.objects.create().pk\n"
        "class B(TestCase):\n    def test_empty(self): assert not Item.objects.count()\n",
    }
    report = await check(files, f"{tools_python()} manage.py test --parallel 2")
    assert statuses(report) == {
        "shop/tests.py::A::test_add": "passed",
        "shop/tests.py::B::test_empty": "passed",
    }


async def test_code_imported_from_the_users_checkout_is_noticed(check, tmp_path):
    repo = Repo(tmp_path / "repo", {"src/lib.py": "", "test_a.py": f"import lib\n{PASSING}"})
    command = f"PYTHONPATH={repo.path}/src {PYTEST}"
    unmounted = await check(repo, command, sandbox=False)
    assert unmounted.foreign_imports == (str(repo.path / "src/lib.py"),)
    assert (await check(repo, command)).foreign_imports == ()


@pytest.mark.needs("initdb", "pg_ctl")
async def test_tests_reach_postgresql_through_services(check, statuses):
    test = """
import os, psycopg
def test_query():
    with psycopg.connect(os.environ["DATABASE_URL"]) as connection:
        assert connection.execute("select 6 * 7").fetchone() == (42,)
"""
    services = (
        "initdb --no-sync -U app -D /tmp/db",
        "pg_ctl -w -D /tmp/db -o '-k /tmp' start",
        "export DATABASE_URL=postgresql://app@127.0.0.1/postgres",
    )
    report = await check({"test_db.py": test}, PYTEST, services=services)
    assert statuses(report) == {"test_db.py::test_query": "passed"}, report.output


@pytest.mark.needs("cc")
async def test_an_extension_is_compiled_again_only_when_its_source_changes(repo, open_pool, sh):
    script = "import os  # ext_modules\nassert not os.system('cc -shared -o one.so one.c')\n"
    base = repo.commit(
        {"setup.py": script, "one.c": "int one() { return 1; }", ".gitignore": "*.so"}
    )
    subprocess.run([sys.executable, "setup.py"], cwd=repo.path, check=True)
    unbuilt = await open_pool(repo)
    assert "`build`" in unbuilt.warnings[0]
    project = await detect(unbuilt.mirror, base, Project(check=PYTEST))
    pool = await open_pool(repo, **project.model_dump())
    call = f"{sys.executable} -Sc 'import ctypes; print(ctypes.CDLL(\"./one.so\").one())'"
    async with pool.lease(base) as worktree:
        await sh(worktree, f"touch -d @5 one.so; {project.build}; test $(stat -c %Y one.so) = 5")
        assert await sh(worktree, f"sed -i s/1/2/ one.c; {project.build}; {call}") == "2"


def test_the_hooks_parse_in_the_oldest_python_that_they_serve():
    hooks = sorted(Path(checks.__file__).with_name("hooks").glob("*.py"))
    assert hooks
    for hook in hooks:
        ast.parse(hook.read_text(), feature_version=(3, 7))
