"""This adapter parses the text output of `cargo test`, since stable Rust has no other report."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from pathlib import PurePosixPath

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import CommandContext, Results, Runner

_CARGO = r"""
[[ " $* " =~ \ nextest\ r(un)?\  && ! " $* " =~ \ --(no-run|help)\  ]] &&
    source "$MERGEWRIGHT_HOOKS/nextest.sh"
[[ " $* " =~ ^\ ((\+|-)[^\ ]+\ )*t(est)?\  && ! " $* " =~ \ --(no-run|list|help)\  ]] ||
    PATH=$unshimmed exec "$real" "$@"
args=() ours=(--no-fail-fast --message-format=json)
for arg; do
    case $arg in
        -q | --quiet | --nocapture | --no-capture | --no-fail-fast | --message-format=*) ;;
        t | test) args+=("$arg" "${ours[@]}") && ours=() ;;
        *) args+=("$arg") ;;
    esac
done
# A crate's own doc test, which we call "doc", has no name to ask for.
[[ -z ${MERGEWRIGHT_NAMES-} || " $* $MERGEWRIGHT_NAMES " =~ \ (--|doc)\  ]] ||
    args+=(-- $MERGEWRIGHT_NAMES)
report=$MERGEWRIGHT_REPORTS/cargo.$$.$RANDOM
export PATH=$unshimmed MERGEWRIGHT_TESTING=1 CARGO_TERM_COLOR=never CARGO_TERM_QUIET=false
unset RUST_TEST_NOCAPTURE
manifest=$("$real" locate-project --workspace --message-format plain 2>/dev/null)
echo "${manifest:-$PWD/Cargo.toml}" > "$report"
# A test is named only once it ends, so a program that takes long is asked which tests it has.
while sleep 2; do
    program=$(awk '/^ +(Running|Doc-tests) / { path = sub(/.*\(/, "") && sub(/\)$/, "") ? $0 : "" }
        /^running [0-9]+ test/ { now = path } /^test result: / { now = "" }
        END { print now }' "$report")
    list=$MERGEWRIGHT_REPORTS/listed.${program##*/}
    [[ -z $program || -e $list ]] || "$program" --list ${MERGEWRIGHT_NAMES-} > "$list"
done &>/dev/null &
"$real" "${args[@]}" 2>&1 | tee -a "$report" | head -c "$MERGEWRIGHT_REPORT_LIMIT" |
    grep -v '^{"reason":'
status=${PIPESTATUS[0]}
kill $!
printf '\nexit %s' "$status" >> "$report"
grep -q '^test result: FAILED' "$report" || exit "$status"
"""
_TARGET = re.compile(r"^ +(?:Running .*[(`](\S+?)[)` ].*|Doc-tests \S+)$", re.MULTILINE)
_TEST = re.compile(r"^test (.+?)(?: - should panic| - compile fail| - compile)? \.\.\. (\w*)", re.M)
_SUMMARY = re.compile(r"^test result: \w+\. (\d+) passed; (\d+) failed; (\d+) ignored", re.M)
_FAILURE = re.compile(r"^---- (.+) stdout ----$", re.MULTILINE)
_DOC_TEST = re.compile(r"(.+?\.\w+) - (.*?) ?\(line (\d+)\)")


def read(context: CommandContext, results: Results) -> None:
    for text in context.texts("cargo.*"):
        results.runners.add("cargo")
        workspace = context.relative(text.partition("\n")[0]).parent
        build, *targets = _TARGET.split(text)
        sources = _read_build(build, context, results)
        for program, output in zip(targets[::2], targets[1::2], strict=True):
            name = PurePosixPath(program or "").name
            _read_target(output, name, sources.get(name), workspace, context, results)
        results.selected |= bool(re.search(r"^test result: .*; [1-9]\d* filtered out", text, re.M))
        ending = re.fullmatch(r"exit (\d+)", text.rpartition("\n")[2])
        results.exit_code = results.exit_code or int(ending[1] if ending else 0)
        if ending is None or (ending[1] != "0" and not targets):
            results.problems.append("cargo could not build the tests, or did not finish.")


def _read_build(output: str, context: CommandContext, results: Results) -> dict[str, PurePosixPath]:
    """Report what does not compile, and return the root source file of each test program."""
    sources = {}
    for line in re.findall(r'^\{"reason":"compiler-.*', output, re.MULTILINE):
        match json.loads(line):
            case {"executable": str(program), "target": {"src_path": str(source)}}:
                sources[PurePosixPath(program).name] = context.relative(source)
            case {
                "message": {"level": "error", "rendered": str(message)},
                "target": {"src_path": str(source)},
            }:
                file = str(context.relative(source))
                results.add(Case(id=file, status=Status.ERROR, file=file, message=message))
                results.output += message
    return sources


def _read_target(
    output: str,
    program: str,
    root: PurePosixPath | None,
    workspace: PurePosixPath,
    context: CommandContext,
    results: Results,
) -> None:
    if not re.search(r"^running \d+ tests?$", output, re.MULTILINE):
        return  # a test program with a harness of its own: only its exit status tells
    progress, _, failures = output.partition("\nfailures:\n")
    verdicts = dict(_TEST.findall(progress))
    _, *sections = _FAILURE.split(failures.rpartition("\nfailures:\n")[0])
    messages = dict(zip(sections[::2], sections[1::2], strict=True))
    # What a test prints can land between its name and its verdict, so the closing list decides.
    failed = set(re.findall(r"^    (\S.*)$", failures.rpartition("\nfailures:\n")[2], re.MULTILINE))
    summaries = [tuple(map(int, counts)) for counts in _SUMMARY.findall(output)]
    counts: Counter[Status] = Counter()
    for test, case in _cases(list(verdicts), root, workspace, context):
        if test in failed or verdicts[test] == "FAILED":
            case = case.model_copy(
                update={"status": Status.FAILED, "message": messages.get(test, "")}
            )
        elif verdicts[test] == "ignored":
            case = case.model_copy(update={"status": Status.SKIPPED})
        elif verdicts[test] != "ok" and not summaries:
            continue
        counts[case.status] += 1
        results.add(case)
    seen = (counts[Status.PASSED], counts[Status.FAILED], counts[Status.SKIPPED])
    if not summaries or seen != summaries[-1]:
        test = _unfinished(output, "".join(context.texts(f"listed.{program}")))
        where = f", in {root}::{test[:200]}" if root and test else ""
        results.problems.append(
            f"The tests of {root or 'the docs'} stopped before their end{where}."
        )


def _unfinished(output: str, listing: str) -> str:
    """The first test with no verdict. A list of another length was made with other filters."""
    verdicts = dict(_TEST.findall(output))
    listed = re.findall(r"^(.+): test$", listing, re.MULTILINE)
    tests = listed if f"running {len(listed)} test" in output else verdicts
    return next((test for test in tests if not verdicts.get(test)), "")


def _cases(
    tests: list[str], root: PurePosixPath | None, workspace: PurePosixPath, context: CommandContext
) -> Iterator[tuple[str, Case]]:
    docs = [found for test in tests if (found := _DOC_TEST.fullmatch(test))]
    seen: Counter[str] = Counter()
    for doc in sorted(docs, key=lambda doc: int(doc[3])):
        # Numbered within their item, because line numbers shift with every edit above them.
        file = str(workspace / doc[1])
        seen[item := f"{file}::{doc[2]}"] += 1
        identity, name = f"{item} (doc test {seen[item]})", doc[2].rpartition("::")[2] or "doc"
        yield doc[0], Case(id=identity, status=Status.PASSED, file=file, name=name)
    for test in tests if root else ():
        *modules, name = test.split("::")
        file = module_file(root or workspace, modules, context)
        yield test, Case(id=f"{root}::{test}", status=Status.PASSED, file=file, name=name)


def module_file(root: PurePosixPath, modules: list[str], context: CommandContext) -> str:
    for depth in range(len(modules), 0, -1):
        stem = root.parent.joinpath(*modules[:depth])
        for file in (f"{stem}.rs", f"{stem}/mod.rs"):
            if context.is_file(context.tree / file):
                return file
    return str(root)


RUNNER = Runner(read, shims={"cargo": _CARGO})
