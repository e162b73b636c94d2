from worktrees.checks import layout
from worktrees.project import Project

SOURCE = "pub fn brace() -> char { '{' }\nmod inner {\n    fn f() {}\n%s}\n"
TEST = '    #[test]\n    fn %s() { let _ = r#"}"#; }\n'


def test_files_are_sorted_into_tests_support_and_source():
    project = Project(tests="checks/*.sh")
    tests = ["test_a.py", "a/b_test.go", "src/a.spec.ts", "tests/api.rs", "checks/x.sh"]
    support = ["conftest.py", "tests/helpers.py", "a/testdata/test_x.py", "tests/common/mod.rs"]
    tests += ["tests/parse_tests.c", "src/cart_test.cc", "test/a/test_cart.rb"]
    support += ["test/test_helper.rb", "tests/latest.csv"]
    paths = [*tests, *support, "src/latest.py", "numpy/testing/tools.py", "lib/test_case.rb"]
    assert [path for path in paths if layout.is_test_file(path, project)] == tests
    assert [path for path in paths if layout.is_test_support(path, project)] == support
    assert [path for path in paths if layout.is_runner_config(path)] == ["conftest.py"]


def test_rust_tests_move_between_versions_of_their_module():
    old, new = (SOURCE % (TEST % name) for name in ("old", "new"))
    assert layout.split_inline_tests("a.rs", old)[0] == SOURCE % ""
    assert layout.split_inline_tests("a.rs", SOURCE % "") is None
    fixed = new.replace("fn f()", "fn g()")
    assert layout.graft_inline_tests("a.rs", old, fixed) == new
