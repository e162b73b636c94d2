"""Code that is unsafe on its face is asked about, and its safe look-alikes are not."""

import pytest

from orchestrator.gate.rules.ride_along.all_rules import check_ride_alongs
from tests.gate.bench import patch_of
from tests.gate.ride_along.test_side_effects import FRAMES, found

DENY = ":\n        raise PermissionError(x)"
CATCH = ":\n        try: g()\n        except PermissionError: note()"
BOLD = "g(`<b>${%s}</b>`)"
GUARDED = "class %s:\n  def get(x):\n    if not x.admin: raise Forbidden()\n"
OPEN = "class %s:\n  def get(x):\n    g()\n"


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
        ("ts", "g()", r"show(x.replace(/\n/g, '<br>'))", True),
        ("py", "g()", r"show(escape(x).replace('\n', '<br/>'))", False),
        ("ts", "g()", "box.innerHTML = escapeHtml(x)", False),
        ("py", "g()", "get(x, verify=False)", True),
        ("py", "g()", "verify = False", False),
        ("go", "g()", "c := tls.Config{InsecureSkipVerify: true}", True),
        ("py", "g()", """log.info(f"login with {x.password}")""", True),
        ("py", "g()", """log.info("no password for %s", x)""", False),
        ("go", "g()", "os.Chmod(x, 0o777)", True),
        ("go", "g()", "os.Chmod(x, 0o644)", False),
        ("py", "if x not in staff" + DENY, "if x not in staff | guests" + DENY, True),
        ("py", "g()", """q = "SELECT a FROM {} WHERE b = %s".format(x)""", False),
        ("py", "g()", """q = "UPDATE %s SET a = '{}', b = %s" % (x, LIVE)""", False),
        ("py", "g()", """q = "SELECT a FROM {T} WHERE b = {u.b}".format(u=x, T=ROWS)""", True),
        ("py", "g()", """q = f"SELECT a FROM t JOIN {x} ON t.id = {x}.id" """, False),
        ("py", "g()", """q = f"delete from t where id = {x}" """, True),
        ("go", "g()", """q := fmt.Sprintf("SELECT a FROM t WHERE b LIKE '%%%s%%'", x.ID)""", True),
        ("ts", "g()", "sql<Row>`SELECT a FROM t WHERE b = ${x}`", False),
        ("py", "g()", """run(f"cp {quote(a)} {x}", shell=True)""", True),
        ("go", "g()", """exec.Command("sh", "-c", "ls " + x)""", True),
        ("py", "g()", "exec(x)", True),
        ("ts", "g()", "new Function('a', 'return a')(x)", False),
        ("go", "g()", "eval(node, env)", False),
        ("ts", "g()", "box.innerHTML += unescape(x)", True),
        ("ts", "g()", "box.innerHTML = x ? ICON : '<b>' + '</b>'", False),
        ("ts", "g()", "const innerHTML = box.innerHTML", False),
        ("ts", BOLD % "escape(x)", f"{BOLD % 'escape(x)'}; g(`<i>${{x}}</i>`)", True),
        ("ts", BOLD % "x", f"{BOLD % 'x'}; g(`<i>${{x}}</i>`)", False),
        ("ts", "g()", BOLD % "x", False),
        ("py", "g()", "session.verify = False", True),
        ("py", "g()", "load(x, verify=False)", False),
        ("py", "g()", """log.info("key " + API_KEY)""", True),
        ("py", "g()", """log.info("set: %s", has_password)""", False),
        ("py", "if x not in staff" + DENY, "if (\n        x not in staff\n    )" + DENY, False),
        ("py", "if x" + CATCH, "if x.exists()" + CATCH, False),
        ("py", "if Path(x).name != x:\n        raise ValueError(x)", "g()", True),
        ("py", "if Path(x).name != x:\n        x = g(x)", "g()", False),
        ("ts", "if (x.includes('..')) throw new Error(x)", "g()", True),
        ("go", "if !filepath.IsLocal(x) { return errors.New(x) }", "g()", True),
        ("rb", "raise Forbidden unless x.admin?", "g()", True),
        ("go", "if !ok { w.WriteHeader(http.StatusForbidden) }", "g()", True),
        ("ts", "if (!x.admin) return res.status(403)", "g()", True),
        ("java", "if (!ok) throw new Forbidden();", "g();", True),
        ("rs", "if !ok { return Err(Forbidden); }", "g();", True),
        ("py", "if x not in staff" + DENY, "g()", True),
        ("py", "g()", "if x not in staff" + DENY, False),
    ],
)
def test_an_edit(language, old, new, unsafe):
    path, frame = f"src/m.{language}", FRAMES[language]

    assert ("unsafe_code" in found({path: frame % old}, {path: frame % new})) is unsafe


@pytest.mark.parametrize(
    ("new", "lines"), [(OPEN % "A" + GUARDED % "B", [2]), (GUARDED % "B", []), (OPEN % "B", [2])]
)
def test_a_lost_access_check_is_put_down_to_the_function_that_lost_it(new, lines):
    patch = patch_of({"m.py": GUARDED % "A" + GUARDED % "B"}, {"m.py": new})
    assert [each.line for each in check_ride_alongs(patch)] == lines


@pytest.mark.parametrize("path", ["tests/test_m.py", "scripts/m.py"])
def test_tests_and_scripts_are_left_alone(path):
    assert "unsafe_code" not in found({}, {path: FRAMES["py"] % "eval(x)"})
