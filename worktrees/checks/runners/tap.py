"""This adapter reads the Test Anything Protocol, from Perl's harness or a command's output."""

import re
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from worktrees.checks.report import Case, Status
from worktrees.checks.runner import MAX_MESSAGE, CommandContext, Results, Runner

# With this, `prove` and `make test` keep each file's stream, with or without -v.
_PRELUDE = 'export PERL_TEST_HARNESS_DUMP_TAP="$MERGEWRIGHT_REPORTS/tap"'
_POINT = re.compile(r"((?: {4})*)(not )?ok(?: +(\d+))?(?: +(?:- *)?(.*))?")
_DIRECTIVE = re.compile(r"(?:^| )# *(skip|todo|time=)", re.IGNORECASE)
_PLAN = re.compile(r"^1\.\.(\d+) *(?:#.*)?$", re.MULTILINE)
# A title is made while its test runs, so it may hold a temporary path or an object's address.
_VARYING = re.compile(r"(?<![\w/.-])(?:/[\w.-]+)*/(?:tmp|T)/[^\s'\"]+|(?<=\()0x[0-9a-f]{6,}(?=\))")
_PERL_FAILURE = re.compile(r"^ *#   Failed test '(.*)'\n(?: *#(?!   Failed test).*\n)*", re.M)


@dataclass
class _Point:
    titles: list[str]
    status: Status
    message: str = ""


@dataclass
class _Stream:
    points: list[_Point] = field(default_factory=list)
    planned: int | None = None
    count: int = 0
    bailed: bool = False

    @property
    def fault(self) -> str:
        if self.bailed:
            return "bailed out"
        if self.planned is None:
            return "ended with no plan"
        return "" if self.planned == self.count else f"ran {self.count} of {self.planned} tests"


def read(context: CommandContext, results: Results) -> None:
    folder = context.reports / "tap"
    if context.holder(folder).kind(folder) == stat.S_IFDIR:
        _read_harness(context, results)
    elif not results.runners and _PLAN.search(context.printed):
        streams = list(_streams(context.printed))
        points = [point for stream in streams for point in stream.points]
        if not points:
            return
        results.runners.add("tap")
        for case in _cases(points, context.label, None):
            results.add(case)
        results.problems += (f"A TAP stream {each.fault}." for each in streams if each.fault)


def _read_harness(context: CommandContext, results: Results) -> None:
    results.runners.add("tap")
    said = {found[1]: found[0] for found in _PERL_FAILURE.finditer(context.printed)}
    ours = context.holder(context.reports)
    for name in sorted(name for name, _ in ours.walk(()) if name.startswith("reports/tap/")):
        path = name.removeprefix("reports/tap/")
        file = context.locate(path) or str(context.relative(f"/{path}")).lstrip("/")
        text = context.read(ours.root / name).decode(errors="replace")
        streams = list(_streams(text)) or [_Stream()]
        points = [point for stream in streams for point in stream.points]
        for point in points:
            if point.status is Status.FAILED:  # Perl explains failures on stderr.
                point.message += said.get(point.titles[-1], "")
        for case in _cases(points, f"{file}::", file):
            results.add(case)
        if fault := next(filter(None, (stream.fault for stream in streams)), ""):
            status = Status.FAILED if points else Status.ERROR
            died = re.findall(r"^\S.* at .* line \d+\.$", context.printed, re.MULTILINE)
            message = "\n".join([f"It {fault}.", *died[:5]])
            results.add(Case(id=file, status=status, file=file, message=message))
        elif not points:
            results.add(Case(id=file, status=Status.SKIPPED, file=file))
    if re.search(r"^Bailout called\.", context.printed, re.MULTILINE):
        results.problems.append("A test file bailed out, so the rest did not run.")


def _streams(text: str) -> Iterator[_Stream]:
    """One command may print several streams, each with its plan at its start or its end."""
    stream, last, in_yaml = _Stream(), None, False
    inner: dict[int, list[_Point]] = defaultdict(list)  # Subtests come before their parent.
    for line in map(str.rstrip, text.split("\n")):
        in_yaml = (
            line.startswith(" ") and (in_yaml or line.strip() == "---") and line.strip() != "..."
        )
        if plan := _PLAN.fullmatch(line):
            if stream.planned is not None:
                yield stream
                stream = _Stream()
            stream.planned, last = int(plan[1][:9]), None
            if stream.count:
                yield stream
                stream = _Stream()
        elif not in_yaml and (found := _POINT.fullmatch(line)):
            depth = len(found[1]) // 4
            if not depth and found[3] == "1" and stream.count:
                yield stream
                stream = _Stream()
            last = _point(found)
            children = inner.pop(depth + 1, [])
            for child in children:
                child.titles.insert(0, last.titles[0])
            (inner[depth] if depth else stream.points).extend([*children, last])
            stream.count += not depth
        elif line.startswith("Bail out!"):
            stream.bailed = True
        elif last and last.status is Status.FAILED and len(last.message) < MAX_MESSAGE:
            last.message += f"{line}\n" if in_yaml or line.lstrip().startswith("#") else ""
    if stream.count or stream.bailed or stream.planned is not None:
        yield stream


def _point(found: re.Match[str]) -> _Point:
    title, *directive = _DIRECTIVE.split(found[4] or "", maxsplit=1)
    status = Status.FAILED if found[2] else Status.PASSED
    if directive and directive[0].lower() != "time=":
        status = Status.SKIPPED
    return _Point([title.strip() or "test"], status)


def _cases(points: list[_Point], prefix: str, file: str | None) -> Iterator[Case]:
    """A test's number shifts with each one above it, so only those that share a title get one."""
    seen: Counter[str] = Counter()
    for point in points:
        titles = [_VARYING.sub("…", title) for title in point.titles]
        seen[title := "::".join(titles)] += 1
        identity = prefix + title + (f" [{seen[title]}]" if seen[title] > 1 else "")
        name, message = titles[-1], point.message
        yield Case(id=identity, status=point.status, file=file, name=name, message=message)


RUNNER = Runner(read, _PRELUDE)
