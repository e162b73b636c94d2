"""This module detects the tests of CMake, Maven, Gradle, Ruby, PHP and Perl projects."""

import re
import shutil
from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath

from worktrees.checks.project_files import ROOT, Guess, ProjectFiles, outermost

_CMAKE_TESTS = re.compile(r"\b(enable_testing|add_test|include\s*\(\s*CTest)\b", re.IGNORECASE)
_ADD_TEST = re.compile(r"\badd_test\s*\(([^()]*)\)", re.IGNORECASE)
_ADD_EXECUTABLE = re.compile(r"\badd_executable\s*\(\s*([^()\s]+)\s([^()]*)\)", re.IGNORECASE)
_OPTION_OFF = re.compile(
    r'\boption\s*\(\s*(\w*(?:BUILD|ENABLE)_(?:\w+_)?TEST(?:S|ING)?|\w+_TESTS?)\s+"[^"]*"\s*(?:OFF)?\s*\)',
    re.IGNORECASE,
)
# The folder ignores itself, so that it never becomes part of a change.
_CMAKE = (
    "cmake -S . -B cmake-build{options} && echo '*' > cmake-build/.gitignore && "
    'cmake --build cmake-build --parallel "$(getconf _NPROCESSORS_ONLN)"'
)
_GRADLE_FILES = ("build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts")
_PHPUNIT_FILES = ("phpunit.xml", "phpunit.xml.dist", "phpunit.dist.xml")
_PLAIN_RUBY = (
    """ruby -Ilib -Itest -e 'Dir["./test/**/{*_test,test_*}.rb"].each { |f| require f }'"""
)


def guesses(survey: ProjectFiles) -> Iterator[tuple[str, Guess]]:
    """Each guess, with the program that it needs."""
    for folder in outermost(survey.folders_with("CMakeLists.txt")):
        lists = [p for p in survey.files if p.name == "CMakeLists.txt" and folder in p.parents]
        if any(_CMAKE_TESTS.search(survey.text(path)) for path in lists):
            switches = dict.fromkeys(_OPTION_OFF.findall(survey.text(folder / "CMakeLists.txt")))
            build = _CMAKE.format(options="".join(f" -D{name}=ON" for name in switches))
            tests = tuple(sorted({name for path in lists for name in _test_sources(survey, path)}))
            yield "ctest", Guess(folder, "ctest --test-dir cmake-build", True, build, tests=tests)
    poms = outermost(survey.folders_with("pom.xml"))
    for folder in poms:
        check = f"{_maven(survey, folder)} -B --offline --fail-at-end test"
        yield "java", Guess(folder, check, _has_jvm_tests(survey, folder))
    for folder in outermost(survey.folders_with(*_GRADLE_FILES)):
        if folder not in poms:
            check = f"{_gradle(survey, folder)} --offline test"
            yield "java", Guess(folder, check, _has_jvm_tests(survey, folder))
    for folder in outermost(survey.folders_with("Gemfile", "Rakefile", ".rspec")):
        yield from (("ruby", guess) for guess in _ruby(survey, folder))
    for folder in outermost(survey.folders_with(*_PHPUNIT_FILES)):
        installed = survey.checkout and (survey.checkout / folder / "vendor/bin/phpunit").exists()
        own = installed or "composer" in survey.setup or not shutil.which("phpunit")
        yield "php", Guess(folder, "vendor/bin/phpunit" if own else "phpunit", True)
    if _holds(survey, ROOT / "t", "*.t"):
        yield "prove", Guess(ROOT, "prove -lr t", True)


def setups(survey: ProjectFiles) -> Iterator[str]:
    """Maven and Gradle fetch what runs the tests only when they run them."""
    if survey.has(ROOT, "pom.xml"):
        maven = _maven(survey, ROOT)
        yield f"{maven} -B test -Dmaven.test.failure.ignore=true && {maven} -B clean"
    elif survey.has(ROOT, *_GRADLE_FILES):
        gradle = _gradle(survey, ROOT)
        yield f"{gradle} testClasses && ({gradle} --continue test || true) && {gradle} clean"
    if survey.has(ROOT, "Gemfile") and any(_ruby(survey, ROOT)) and shutil.which("bundle"):
        yield "bundle config set --local path vendor/bundle && bundle install"
    if survey.has(ROOT, "composer.json") and survey.has(ROOT, *_PHPUNIT_FILES):
        yield "composer install --no-interaction"


def without_rake(guess: Guess) -> Guess:
    """A Rakefile often loads gems for releases and documentation, which the tests do not need."""
    return replace(guess, check=re.sub(r"rake test$", _PLAIN_RUBY, guess.check))


def _test_sources(survey: ProjectFiles, lists: PurePosixPath) -> Iterator[str]:
    """The sources of programs that CTest starts. It may start the product too, so names count."""
    text = survey.text(lists)
    started = {word for call in _ADD_TEST.findall(text) for word in call.split()}
    for program, sources in _ADD_EXECUTABLE.findall(text):
        for name in sources.replace('"', "").split() if program in started else ():
            path = lists.parent / name
            if "test" in path.stem.lower() and path in survey.files and path not in survey.tests:
                yield f"/{path}"


def _maven(survey: ProjectFiles, folder: PurePosixPath) -> str:
    return "./mvnw" if survey.has(folder, "mvnw") and not shutil.which("mvn") else "mvn"


def _gradle(survey: ProjectFiles, folder: PurePosixPath) -> str:
    return "./gradlew" if survey.has(folder, "gradlew") else "gradle"


def _has_jvm_tests(survey: ProjectFiles, folder: PurePosixPath) -> bool:
    return any("/src/test/" in f"/{path}" and folder in path.parents for path in survey.files)


def _ruby(survey: ProjectFiles, folder: PurePosixPath) -> Iterator[Guess]:
    bundled = "bundle" in survey.setup or (survey.has(folder, "Gemfile") and shutil.which("bundle"))
    prefix = "bundle exec " if bundled else ""
    if _holds(survey, folder / "spec", "*_spec.rb"):
        yield Guess(folder, f"{prefix}rspec", True)
    if _holds(survey, folder / "test", "*_test.rb", "test_*.rb"):
        if survey.has(folder, "bin/rails"):
            yield Guess(folder, "bin/rails test", True)
        else:
            by_rake = "TestTask" in survey.text(folder / "Rakefile")
            yield Guess(folder, prefix + ("rake test" if by_rake else _PLAIN_RUBY), True)


def _holds(survey: ProjectFiles, folder: PurePosixPath, *globs: str) -> bool:
    return any(folder in path.parents and any(map(path.match, globs)) for path in survey.files)
