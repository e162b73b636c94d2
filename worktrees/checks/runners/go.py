"""This adapter parses the JSON stream of `go test`."""

import re
from collections import defaultdict
from pathlib import PurePosixPath

from pydantic import BaseModel
from pydantic.alias_generators import to_pascal

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import CommandContext, Results, Runner, cut_short

# GOFLAGS=-json would also change what `go list` and `go env` print.
_GO = r"""
[[ ${1-} == test && ! " $* " =~ \ -(c|list[^\ ]*|h)\  ]] || PATH=$unshimmed exec "$real" "$@"
shift
args=()
exec 3>/dev/null  # the stream is shown only to a command that asked for it
for arg; do
    [[ $arg == -json ]] && exec 3>&1
    [[ $arg =~ ^--?(test\.)?failfast ]] || args+=("$arg")
done
report=$MERGEWRIGHT_REPORTS/go.$$.$RANDOM
export PATH=$unshimmed MERGEWRIGHT_TESTING=1
"$real" list -m -f '{"Action": "module", "Package": "{{.Path}}", "Output": "{{.Dir}}"}' > "$report"
if [[ ${MERGEWRIGHT_NAMES-} ]]; then  # first, so that the command's own -run wins
    args=("-run=^(${MERGEWRIGHT_NAMES// /|})\$" "${args[@]}")
    echo '{"Action": "selected"}' >> "$report"
fi
"$real" test -json -count=1 -failfast=false "${args[@]}" |
    tee -a "$report" | head -c "$MERGEWRIGHT_REPORT_LIMIT" >&3  # head holds back the last lines
status=${PIPESTATUS[0]}
echo "{\"Action\": \"exit\", \"Output\": \"$status\"}" >> "$report"
grep -q '"Action":"fail"' "$report" || exit "$status"
"""
_STATUSES = {"pass": Status.PASSED, "fail": Status.FAILED, "skip": Status.SKIPPED}
_FUNCTION = re.compile(rb"^func ((?:Test|Example|Fuzz)\w*)\(", re.MULTILINE)


class _Event(BaseModel, alias_generator=to_pascal):
    action: str
    package: str = ""
    import_path: str = ""
    failed_build: str = ""
    test: str = ""
    output: str = ""


class _Run:
    def __init__(self, context: CommandContext, results: Results) -> None:
        self.context, self.results = context, results
        self.modules: dict[str, PurePosixPath] = {}
        self.printed: defaultdict[tuple[str, str], list[str]] = defaultdict(list)
        self.running: set[tuple[str, str]] = set()
        self.paused: set[tuple[str, str]] = set()
        self.failed: set[str] = set()
        self.files: dict[str, dict[str, str]] = {}

    def take(self, event: _Event) -> None:
        key = (event.package or event.import_path, event.test)
        if event.action == "module":
            self.modules[event.package] = self.context.relative(event.output)
        elif event.action == "selected":
            self.results.selected = True
        elif event.action == "exit":
            self.results.exit_code = self.results.exit_code or int(event.output)
        elif event.action in ("output", "build-output"):
            self.printed[key].append(event.output)
        elif event.action == "run":
            self.running.add(key)
        elif event.action == "pause":
            self.paused.add(key)
        elif event.action == "cont":
            self.paused.discard(key)
        elif event.action in _STATUSES and event.test:
            self.running.discard(key)
            self._test_ended(*key, _STATUSES[event.action])
        elif event.action in _STATUSES:
            self._package_ended(event)

    def unfinished(self) -> list[str]:
        """The tests that are running, and wait neither for their turn nor for a subtest."""
        active = self.running - self.paused
        parents = {(package, test.rpartition("/")[0]) for package, test in active}
        return [self._identity(*key) for key in sorted(active - parents)]

    def _identity(self, package: str, test: str) -> str:
        file = self._files(package).get(test.partition("/")[0])
        return f"{file or self._folder(package)}::{test}"

    def _test_ended(self, package: str, test: str, status: Status) -> None:
        name = test.partition("/")[0]
        file = self._files(package).get(name)
        printed = "".join(self.printed.pop((package, test), ()))
        if status is Status.FAILED:
            self.failed.add(package)
            self.results.output += printed
        identity = self._identity(package, test)
        message = "" if status is Status.PASSED else printed
        self.results.add(Case(id=identity, status=status, file=file, name=name, message=message))

    def _package_ended(self, event: _Event) -> None:
        package, folder = event.package, str(self._folder(event.package))
        lines = self.printed[event.failed_build, ""] + self.printed.pop((package, ""), [])
        printed = "".join(lines)
        self.results.output += printed
        unfinished = sorted(test for owner, test in self.running if owner == package)
        for test in unfinished:
            self._test_ended(package, test, Status.FAILED)
        if event.action == "fail" and package not in self.failed:
            self.results.add(Case(id=folder, status=Status.ERROR, file=folder, message=printed))
        # A test binary that reaches its end prints one of these words on a line of its own.
        ended = any(line.endswith(("PASS\n", "FAIL\n")) for line in lines)
        never_ran = event.action == "skip" or re.search(r"\[(build|setup) failed]", printed)
        if unfinished or not (ended or never_ran or not self._files(package)):
            self.results.problems.append(f"The tests of {package} stopped before their end.")

    def _folder(self, package: str) -> PurePosixPath:
        for module in sorted(self.modules, key=len, reverse=True):
            if f"{package}/".startswith(f"{module}/"):
                return self.modules[module] / package[len(module) + 1 :]
        return PurePosixPath(package)

    def _files(self, package: str) -> dict[str, str]:
        """The file of each test function, which go does not report."""
        if package not in self.files:
            folder = self.context.tree / self._folder(package)
            paths = self.context.matching(folder, "*_test.go")
            self.files[package] = {
                name.decode(): path.relative_to(self.context.tree).as_posix()
                for path in filter(self.context.is_file, paths)
                for name in _FUNCTION.findall(self.context.read(path))
            }
        return self.files[package]


def read(context: CommandContext, results: Results) -> None:
    for text in context.texts("go.*"):
        results.runners.add("go")
        run, event = _Run(context, results), _Event.model_construct(action="")
        # Before Go 1.24, a build failure is a line of plain text among the events.
        text = re.sub(
            r"(?m)^FAIL\s+(\S+) (\[\w+ failed])$",
            r'{"Action":"output","Package":"\1","Output":"\2"}\n{"Action":"fail","Package":"\1"}',
            text,
        )
        for line in text.split("\n"):
            if line.startswith("{"):
                run.take(event := _Event.model_validate_json(line))
        if event.action != "exit" or event.output not in ("0", "1"):
            results.problems.append(cut_short("go test", run.unfinished()))


RUNNER = Runner(read, shims={"go": _GO})
