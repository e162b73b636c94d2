"""A test runner that starts in a twentieth of pytest's time, for stories with many check runs.

It calls each `test_` function of each `test_*.py`, and writes JUnit XML.
"""

import os
import sys


def outcome(test):
    try:
        test()
    except Exception as error:
        return f'<failure message="{type(error).__name__}"/>'
    return ""


def cases():
    sys.path.insert(0, "")
    for file in sorted(os.listdir()):  # noqa: PTH208
        if file.startswith("test_") and file.endswith(".py"):
            for name, test in list(vars(__import__(file[:-3])).items()):
                if name.startswith("test_"):
                    place = f'classname="{file[:-3]}" name="{name}" file="{file}"'
                    yield f"<testcase {place}>{outcome(test)}</testcase>"


results = "".join(cases())
with open(os.environ["MERGEWRIGHT_JUNIT"], "w") as report:  # noqa: PTH123
    report.write(f"<testsuite>{results}</testsuite>")
sys.exit("<failure" in results)
