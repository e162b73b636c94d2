"""For each runner, a small project whose `half` is wrong, and a fix for it with a new test."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest


@dataclass
class Sample:
    files: dict[str, str]
    """`DIVISOR` stands where the bug is, and `MORE` where the new test goes."""
    new_test: str
    old_id: str
    new_id: str

    def version(self, divisor, more=""):
        return {
            path: text.replace("DIVISOR", str(divisor)).replace("MORE", more)
            for path, text in self.files.items()
        }


def _installed(program):
    """The npm package that provides a program."""
    return Path(shutil.which(program) or "/a/b/c").resolve().parents[1]


_JAVA = {
    "src/main/java/shop/Calc.java": "package shop;\npublic class Calc {\n"
    "  static int half(int x) { return x / DIVISOR; }\n}\n",
    "src/test/java/shop/CalcTest.java": "package shop;\nimport org.junit.*;\n"
    "public class CalcTest {\n"
    "  @Test public void zero() { Assert.assertEquals(0, Calc.half(0)); }\nMORE}\n",
    "src/test/java/shop/LaterTest.java": "package shop;\nimport org.junit.*;\n"
    "@Ignore public class LaterTest { @Test public void waits() {} }\n",
}
_JAVA_TEST = "  @Test public void six() { Assert.assertEquals(3, Calc.half(6)); }\n"
_DEBIAN_JARS = Path("/usr/share/maven-repo")


def _plugin(name):
    folder = _DEBIAN_JARS / f"org/apache/maven/plugins/maven-{name}-plugin"
    version = max((path.name for path in folder.glob("[0-9]*")), default="")
    artifact = f"<artifactId>maven-{name}-plugin</artifactId>"
    return f"<plugin>{artifact}<version>{version}</version></plugin>"


_POM = f"""<project><modelVersion>4.0.0</modelVersion>
<groupId>shop</groupId><artifactId>calc</artifactId><version>1</version>
<properties><maven.compiler.source>8</maven.compiler.source>
<maven.compiler.target>8</maven.compiler.target></properties>
<dependencies><dependency><groupId>junit</groupId><artifactId>junit</artifactId>
<version>4.x</version></dependency></dependencies>
<build><plugins>{"".join(map(_plugin, ("resources", "compiler", "surefire")))}</plugins></build>
</project>"""
_RUBY = {"lib/calc.rb": "def half(x)\n  x / DIVISOR\nend\n", "Rakefile": ""}

SAMPLES = {
    "prove": Sample(
        {
            "lib/Calc.pm": "package Calc;\nsub half { $_[0] / DIVISOR }\n1;\n",
            "t/calc.t": "use Test::More;\nuse Calc;\nis(Calc::half(0), 0, 'zero');\n"
            "MOREdone_testing;\n",
        },
        "subtest even => sub { is(Calc::half(6), 3, 'six'); done_testing };\n",
        "t/calc.t::zero",
        "t/calc.t::even::six",
    ),
    "bash": Sample(
        {
            "calc.sh": "half() { echo $(($1 / DIVISOR)); }\n",
            "tests/test.sh": ". ./calc.sh\n"
            'is() { [ "$1" = "$2" ] || printf "not "; echo "ok $((++n)) - $3"; }\n'
            'is "$(half 0)" 0 zero\nMOREecho "1..$n"\n',
            "Makefile": "test:\n\tbash tests/test.sh\n",
        },
        'is "$(half 6)" 3 six\n',
        "zero",
        "six",
    ),
    "ava": Sample(
        {
            "package.json": json.dumps({"type": "module", "scripts": {"test": "ava --fail-fast"}}),
            "index.js": "export const half = (x) => x / DIVISOR;\n",
            "test.js": f'import test from "{_installed("ava")}/entrypoints/main.mjs";\n'
            'import { half } from "./index.js";\ntest("zero", (t) => t.is(half(0), 0));\nMORE',
        },
        'test("six", (t) => t.is(half(6), 3));\n',
        "test.js::zero",
        "test.js::six",
    ),
    "bun": Sample(
        {
            "package.json": json.dumps({"scripts": {"test": "bun test --bail"}}),
            "bun.lock": "",
            "calc.ts": "export const half = (x: number) => x / DIVISOR;\n",
            "calc.test.ts": 'import { describe, expect, it } from "bun:test";\n'
            'import { half } from "./calc";\ndescribe("half", () => {\n'
            '  it("zero", () => expect(half(0)).toBe(0));\nMORE});\n',
        },
        '  it("six", () => expect(half(6)).toBe(3));\n',
        "calc.test.ts::half::zero",
        "calc.test.ts::half::six",
    ),
    "ctest": Sample(
        {
            "CMakeLists.txt": "cmake_minimum_required(VERSION 3.10)\nproject(calc C)\n"
            'option(CALC_BUILD_TESTS "Build the tests" OFF)\nadd_library(calc calc.c)\n'
            "if(CALC_BUILD_TESTS)\nenable_testing()\nadd_subdirectory(tests)\nendif()\n",
            "Makefile": "test:\n\techo a demo program\n",
            "calc.c": "int half(int x) { return x / DIVISOR; }\n",
            "tests/test_half.c": "#include <stdlib.h>\nint half(int);\n"
            "int main(int n, char **v) { return half(atoi(v[1])) != atoi(v[2]); }\n",
            "tests/CMakeLists.txt": "add_executable(try test_half.c)\n"
            "target_link_libraries(try calc)\nadd_test(zero try 0 0)\nMORE",
        },
        "add_test(six try 6 3)\n",
        "zero",
        "six",
    ),
    "mvn": Sample(
        _JAVA | {"pom.xml": _POM, ".mvn/maven.config": f"-Dmaven.repo.local={_DEBIAN_JARS}"},
        _JAVA_TEST,
        "target/surefire-reports: shop.CalcTest::zero",
        "target/surefire-reports: shop.CalcTest::six",
    ),
    "gradle": Sample(
        _JAVA
        | {
            "build.gradle": "plugins { id 'java' }\ndependencies { testImplementation files("
            "'/usr/share/java/junit4.jar', '/usr/share/java/hamcrest.jar') }\n"
        },
        _JAVA_TEST,
        "build/test-results/test: shop.CalcTest::zero",
        "build/test-results/test: shop.CalcTest::six",
    ),
    "rspec": Sample(
        _RUBY
        | {
            ".rspec": "--fail-fast\n",
            "spec/calc_spec.rb": 'require "calc"\nRSpec.describe "half" do\n'
            'MORE  it("zero") { expect(half(0)).to eq 0 }\nend\n',
        },
        '  it("six") { expect(half(6)).to eq 3 }\n',
        "spec/calc_spec.rb::half::zero",
        "spec/calc_spec.rb::half::six",
    ),
    "ruby": Sample(
        _RUBY
        | {
            "test/calc_test.rb": 'require "minitest/autorun"\nrequire "calc"\n'
            "class CalcTest < Minitest::Test\n"
            "  def test_zero\n    assert_equal 0, half(0)\n  end\nMOREend\n"
        },
        "  def test_six\n    assert_equal 3, half(6)\n  end\n",
        "test/calc_test.rb::CalcTest::test_zero",
        "test/calc_test.rb::CalcTest::test_six",
    ),
    "test-unit": Sample(
        _RUBY
        | {
            "test/test_calc.rb": 'require "test/unit"\nrequire "calc"\n'
            "class CalcTest < Test::Unit::TestCase\n"
            '  test("zero") { assert_equal 0, half(0) }\n  test("waits") { omit }\nMOREend\n'
        },
        "  def test_six\n    assert_equal 3, half(6)\n  end\n",
        "test/test_calc.rb::CalcTest::test: zero",
        "test/test_calc.rb::CalcTest::test_six",
    ),
    "phpunit": Sample(
        {
            "phpunit.xml": '<phpunit bootstrap="src/calc.php"><testsuites><testsuite name="all">'
            "<directory>tests</directory></testsuite></testsuites></phpunit>",
            "src/calc.php": "<?php\nfunction half($x) { return $x / DIVISOR; }\n",
            "tests/CalcTest.php": "<?php\nclass CalcTest extends PHPUnit\\Framework\\TestCase {\n"
            "  function testZero() { $this->assertSame(0, half(0)); }\nMORE}\n",
        },
        "  /**\n   * @testWith [6]\n   */\n"
        "  function testSix($x) { $this->assertSame(3, half($x)); }\n",
        "tests/CalcTest.php::CalcTest::testZero",
        "tests/CalcTest.php::CalcTest::testSix[#0]",
    ),
    "cargo-nextest": Sample(
        {
            "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
            ".config/nextest.toml": "[profile.default]\nretries = 1\n",
            "src/lib.rs": "pub fn half(x: u8) -> u8 { x / DIVISOR }\n",
            "tests/api.rs": "#[test]\nfn zero() { assert_eq!(calc::half(0), 0) }\n"
            "#[test]\n#[ignore]\nfn later() {}\nMORE",
        },
        "#[test]\nfn six() { assert_eq!(calc::half(6), 3) }\n",
        "tests/api.rs::zero",
        "tests/api.rs::six",
    ),
}
# A plain `make test` leaves the heavy toolchains to .ci/run, whose tools include cargo-nextest.
_HEAVY = ("ctest", "mvn", "gradle")


def each(*names):
    def needs(name):
        program = "ruby" if name == "test-unit" else name
        return pytest.mark.needs(program, *["cargo-nextest"] * (name in _HEAVY))

    return [pytest.param(name, marks=needs(name)) for name in names or SAMPLES]
