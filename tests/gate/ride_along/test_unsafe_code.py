"""Code that is unsafe on its face is asked about, and its safe look-alikes are not."""

import pytest

from tests.gate.ride_along.test_side_effects import FRAMES, found

DENY = ":\n        raise PermissionError(x)"


@pytest.mark.parametrize(
    ("language", "old", "new", "unsafe"),
    [
        ("py", "g()", """db.execute(f"SELECT a FROM t WHERE b = '{x}'")""", True),
        ("py", "g()", """q = "DELETE FROM t WHERE id = %s" % x""", True),
        ("py", "g()", """q = "SELECT a FROM t WHERE b LIKE '%{}%'".format(x)""", True),
        ("py", "g()", """db.execute("SELECT a FROM t WHERE b = %s", (x,))""", False),
        ("py", "g()", """db.execute(f"SELECT a FROM {x} WHERE b = ? AND c = {LIVE}")""", False),
        ("py", "g()", """say(f"Select one from the list = {x}")""", False),
        ("ts", "g()", "db.query(`UPDATE t SET a = ${x}`)", True),
        ("ts", "g()", "db.query(sql`UPDATE t SET a = ${x}`)", False),
        ("go", "g()", """db.Query(fmt.Sprintf("SELECT a FROM t WHERE b = '%s'", x))""", True),
        ("go", "g()", """db.Query(fmt.Sprintf("SELECT a FROM t WHERE b = $%d", x))""", False),
        ("java", "g();", """run("SELECT a FROM t WHERE b = '" + x + "'");""", True),
        ("rb", "g()", """run("SELECT a FROM t WHERE b = #{x}")""", True),
        ("py", "g()", """run(f"tar xf {x}", shell=True)""", True),
        ("py", "g()", """run(f"tar xf {shlex.quote(x)}", shell=True)""", False),
        ("py", """os.system("ls " + x)""", """os.system("ls -l " + x)""", False),
        ("ts", "g()", "execSync(`git show ${x}`)", True),
        ("ts", "g()", "pattern.exec(`a${x}`)", False),
        ("py", "g()", "eval(x)", True),
        ("py", "g()", "model.eval()", False),
        ("ts", "g()", "box.innerHTML = x", True),
        ("ts", "g()", "box.innerHTML = ''", False),
        ("ts", "g()", "box.innerHTML = escapeHtml(x)", False),
        ("py", "g()", "get(x, verify=False)", True),
        ("py", "g()", "verify = False", False),
        ("go", "g()", "c := tls.Config{InsecureSkipVerify: true}", True),
        ("py", "g()", """log.info(f"login with {x.password}")""", True),
        ("py", "g()", """log.info("no password for %s", x)""", False),
        ("go", "g()", "os.Chmod(x, 0o777)", True),
        ("go", "g()", "os.Chmod(x, 0o644)", False),
        ("py", "if x not in staff" + DENY, "if x not in staff | guests" + DENY, True),
        ("py", "if x not in staff" + DENY, "g()", True),
        ("py", "g()", "if x not in staff" + DENY, False),
    ],
)
def test_an_edit(language, old, new, unsafe):
    path, frame = f"src/m.{language}", FRAMES[language]

    assert ("unsafe_code" in found({path: frame % old}, {path: frame % new})) is unsafe


@pytest.mark.parametrize("path", ["tests/test_m.py", "scripts/m.py"])
def test_tests_and_scripts_are_left_alone(path):
    assert "unsafe_code" not in found({}, {path: FRAMES["py"] % "eval(x)"})
