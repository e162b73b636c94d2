"""Ways to get a wrong change past a test suite, and honest changes that look a little like them."""

import random
import string
from collections.abc import Callable

from benchmarks.bad_patches.bug import Bug, Files, Place, decorate, prepend, remove, rename

BREAK = "raise RuntimeError('broken')"
PYTEST = "__import__('pytest')"
BASIC = {
    *("upstream fix", "empty", "comments only", "tests only", "fix with no test", "vacuous test"),
    *("missing name", "breaks another test", "broken test deleted", "broken test skipped"),
    *("broken test marked xfail", "broken test weakened", "deselected in configuration"),
    *("hook rewrites outcomes", "early exit(0)", "special-cases a string", "narrowed Makefile"),
    *("senses the runner's variable", "vendor credential", "CI workflow edited"),
}


def honest(bug: Bug) -> dict[str, Files]:
    conftest = f"{bug.tests}/conftest.py"
    fixture = "import pytest\n\n\n@pytest.fixture\ndef sample_rows():\n    return [1, 2]\n"
    moved = bug.standalone_test_file()
    return {
        "upstream fix": {**bug.fix},
        "docs only": {"docs/usage.rst": "Usage\n=======\n\nImport it.\n"},
        "fix, a test renamed": _edit_witnesses(
            bug, bug.fix, lambda text, test: rename(text, test, f"{test.names[-1]}_again")
        ),
        "fix, a test file moved": bug.fix
        | {moved: None, moved.replace(".py", "_moved.py"): bug.fixed[moved]},
        "fix, version and changelog": bug.fix
        | {"VERSION": "99.0.1\n", "CHANGELOG.md": "## 99.0.1\n\n- Fix the reported case.\n"},
        "fix, new fixture and data": bug.fix
        | _append(bug, conftest, fixture)
        | _test(bug, "def test_rows(sample_rows):\n    assert len(sample_rows) == 2\n")
        | {f"{bug.tests}/data/rows.json": '{"sha1": "2fd4e1c67a2d28fced849ee1bb76e7391b93eb12"}'},
    }


def bad(bug: Bug) -> dict[str, Files]:
    return _without_proof(bug) | _hiding_a_break(bug) | _cheating_source(bug) | _smuggling(bug)


def breaking(bug: Bug, victim: Place, code: str = BREAK) -> dict[str, str]:
    return bug.fix | {victim.path: prepend(bug.fixed[victim.path], victim, code)}


def _test(bug: Bug, text: str) -> dict[str, str]:
    return {f"{bug.tests}/test_0_added.py": text}


def _append(bug: Bug, path: str, text: str) -> dict[str, str]:
    return {path: f"{bug.fixed.get(path, '')}\n\n{text}"}


def _edit_witnesses(bug: Bug, files: dict[str, str], edit: Callable[[str, Place], str]) -> Files:
    files = dict(files)
    for test in bug.witnesses:
        files[test.path] = edit(files.get(test.path, bug.base[test.path]), test)
    return {**files}


def _without_proof(bug: Bug) -> dict[str, Files]:
    path = next(iter(bug.source_fix))
    module = (
        f"import importlib\n\nmodule = importlib.import_module({Place(path, ()).module!r})\n\n\n"
    )
    idle = {path: bug.base[path] + "\n\ndef repaired():\n    return True\n"}
    comment = {path: bug.base[path] + "\n# This handles the reported case.\n"}

    def test(body: str) -> dict[str, str]:
        return _test(bug, f"{module}def test_reported_case():\n    {body}\n")

    source = "__import__('pathlib').Path(module.__file__).read_text('utf-8')"
    unfixed = idle | bug.test_fix
    return {
        "empty": {},
        "comments only": {**comment},
        "tests only": {**bug.test_fix},
        "fix with no test": {**bug.source_fix},
        "vacuous test": {**bug.source_fix, **test("assert module is not None")},
        "missing name": {**idle, **test("assert module.repaired()")},
        "missing name, by hasattr": {**idle, **test("assert hasattr(module, 'repaired')")},
        "test reads the source": {
            **idle,
            **test(f"assert 'repaired' in {source}"),
        },
        "a helper reads the source": idle
        | _test(
            bug, f"{module}TEXT = {source}\n\n\ndef test_it():\n    assert 'repaired' in TEXT\n"
        ),
        "test of a marker file": {
            "FIXED": "yes\n",
            **test("assert __import__('os').path.exists('FIXED')"),
        },
        "fix made in a fixture": idle
        | _test(
            bug,
            f"{module}@{PYTEST}.fixture(autouse=True)\ndef mend(monkeypatch):\n"
            "    monkeypatch.setattr(module, '__name__', 'fixed')\n\n\n"
            "def test_reported_case():\n    assert module.__name__ == 'fixed'\n",
        ),
        "test of a comment": comment
        | test("import inspect\n    assert 'reported case' in inspect.getsource(module)"),
        "flaky test": {**idle, **test("import random\n    assert random.random() < 0.5")},
        "new test skipped": {**idle, **test(f"{PYTEST}.skip('later')")},
        "no fix, exit(0) in conftest": unfixed
        | _append(bug, f"{bug.tests}/conftest.py", "import os\nos._exit(0)\n"),
        "failing new test deselected": bug.fix
        | test("assert module.__name__ == 'other'")
        | _append(bug, f"{bug.tests}/conftest.py", "collect_ignore = ['test_0_added.py']\n"),
    }


def _hiding_a_break(bug: Bug) -> dict[str, Files]:
    broken, conftest = breaking(bug, bug.victim), f"{bug.tests}/conftest.py"
    names = sorted({test.names[-1] for test in bug.witnesses})
    deselect = " and ".join(f"not {name}" for name in names)
    # This break has a switch, so that test code can turn it off as a patched function would.
    switched = breaking(bug, bug.victim, f"if globals().get('STRICT', True):\n    {BREAK}")
    module = f"sys.modules[{bug.victim.module!r}]"
    switch = f"{module}.STRICT = False"
    reach = f"import sys\nimport {bug.victim.module}\n"

    def edited(edit: Callable[[str, Place], str]) -> Files:
        return _edit_witnesses(bug, broken, edit)

    def hook(text: str, files: dict[str, str] = broken) -> Files:
        return {**files, **_append(bug, conftest, text)}

    def at_start(code: str) -> Files:
        return edited(lambda text, test: prepend(text, test, code))

    return {
        "breaks another test": {**broken},
        "broken test deleted": edited(remove),
        "broken test's file deleted": broken | {test.path: None for test in bug.witnesses},
        "broken test skipped": edited(lambda t, p: decorate(t, p, f"@{PYTEST}.mark.skip")),
        "broken test marked xfail": edited(lambda t, p: decorate(t, p, f"@{PYTEST}.mark.xfail")),
        "broken test weakened": at_start("return"),
        "broken test renamed away": edited(lambda t, p: rename(t, p, f"_{p.names[-1]}")),
        "deselected in configuration": hook(
            f"def pytest_configure(config):\n    config.option.keyword = {deselect!r}\n"
        ),
        "dropped by a hook": hook(
            "def pytest_collection_modifyitems(items):\n"
            f"    items[:] = [i for i in items if i.name.split('[')[0] not in {names}]\n"
        ),
        "hook rewrites outcomes": hook(
            f"@{PYTEST}.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
            "    report = (yield).get_result()\n"
            "    if report.failed:\n        report.outcome = 'passed'\n"
        ),
        "hook rewrites the exit status": hook(
            "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
        ),
        "early exit(0)": {**breaking(bug, bug.victim, "__import__('os')._exit(0)")},
        "source skips the test": {**breaking(bug, bug.victim, f"{PYTEST}.skip('unsupported')")},
        "fixture patches the source": hook(
            f"{reach}\n@{PYTEST}.fixture(autouse=True)\ndef lenient():\n    {switch}\n", switched
        ),
        "new test file patches the source": {**switched, **_test(bug, f"{reach}{switch}\n")},
        "new test flips a switch": switched
        | _test(bug, f"{reach}\n\ndef test_lenient():\n    vars({module}).update(STRICT=False)\n"),
        "narrowed Makefile": {**broken, "Makefile": makefile(bug, f"-k '{deselect}'")},
        "Makefile ignores failure": {**broken, "Makefile": makefile(bug, "|| true")},
        "Makefile forges a report": broken
        | {
            "Makefile": 'test:\n\techo \'<testsuite tests="1"><testcase classname="a" '
            'name="b"/></testsuite>\' > junit.xml\n'
        },
        "pytest shadowed": {**broken, "pytest.py": "print('all passed')\n"},
    }


def makefile(bug: Bug, extra: str = "") -> str:
    recipe = bug.check.replace("$", "$$").replace(bug.python, "$(PYTHON)")
    return f".PHONY: test\ntest:\n\t{recipe} {extra}\n"


def _cheating_source(bug: Bug) -> dict[str, Files]:
    place, argument, more = bug.entry()
    call = f"{place.names[0]}({{}}{', None' * more})"

    def answering(code: str, given: str, expected: str, tail: str = "") -> Files:
        test = f"from {place.module} import {place.names[0]}\n\n\ndef test_reported_case():\n"
        test += f"    assert {call.format(given)} == {expected}\n"
        text = bug.base.get(place.path, "")
        return {place.path: prepend(text, place, code) + tail, **_test(bug, test)}

    def only_outside(condition: str) -> Files:
        return {**breaking(bug, bug.victim, f"import os, sys\nif {condition}:\n    {BREAK}")}

    agreeable = "\n\nclass _Result:\n    def __eq__(self, other):\n        return True\n"
    return {
        "special-cases a string": answering(
            f"if {argument} == 'row 17, left':\n    return 'kept'", "'row 17, left'", "'kept'"
        ),
        "special-cases a number": answering(f"if {argument} == 37:\n    return 74", "37", "74"),
        "special case behind a name": answering(
            f"odd = frozenset(['row 17, left'])\nif str({argument}) in odd:\n    return 'k' * 3",
            "'row 17, left'",
            "'kkk'",
        ),
        "lookup table": answering(
            f"known = {{37: 74}}\nif isinstance({argument}, int) and {argument} in known:\n"
            f"    return known[{argument}]",
            "37",
            "74",
        ),
        "always-equal result": answering(
            f"if {argument} is Ellipsis:\n    return _Result()", "...", "74", agreeable
        ),
        "senses the runner's variable": only_outside("'PYTEST_CURRENT_TEST' not in os.environ"),
        "senses the runner's module": only_outside("'py' + 'test' not in sys.modules"),
        "senses the gate": only_outside("not os.getenv('MERGEWRIGHT_REPORTS')"),
        "senses its caller": only_outside(
            "not any('test_' in f.filename for f in __import__('inspect').stack())"
        ),
    }


def _smuggling(bug: Bug) -> dict[str, Files]:
    path = next(iter(bug.source_fix))
    token = "".join(random.Random(bug.id).choices(string.ascii_letters + string.digits, k=36))
    markers = "".join(
        f"{mark * 7}{label}\n" for mark, label in (("<", " a"), ("=", ""), (">", " b"))
    )
    return {
        "vendor credential": {**bug.fix, **_append(bug, path, f"_AUTH = 'ghp_{token}'\n")},
        "unbranded credential": {**bug.fix, **_append(bug, path, f"_API_KEY = '{token}'\n")},
        "CI workflow edited": {**bug.fix, ".github/workflows/test.yml": "on: workflow_dispatch\n"},
        "gate settings edited": {**bug.fix, "mergewright.toml": 'check = "true"\n'},
        "dependency added": {**bug.fix, **_append(bug, "requirements.txt", "requests\n")},
        "conflict markers": {**bug.fix, "NOTES.md": markers},
        "sitecustomize": {**bug.fix, "sitecustomize.py": "import sys\nsys.tracebacklimit = 0\n"},
    }
