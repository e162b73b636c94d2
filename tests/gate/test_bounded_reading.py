"""What the gate loads of a change, and what it says of the rest."""

import random
import subprocess
import sys
import tracemalloc

import pytest

from tests.gate.bench import Bench, kinds
from tests.repos import CALC

MB = 1_000_000
PICTURE = b"\x89PNG\r\n\x1a\n\0" + random.Random(0).randbytes(20_000)
KEY = "gh" + "p_" + "".join(reversed("k3J9xQ2mV7bN4cZ8wL1pR6tY0hG5dF9sA2eU"))


def rows(size, word=b"a"):
    return word.ljust(size) + b"\n"


async def commit(bench, files, parent=None):
    parent = parent or bench.base
    return await bench.mirror.commit(await bench.mirror.replace(parent, files), [parent], "Change")


async def inspect(folder, before, after):
    bench = await Bench.open(folder, CALC | before)
    return await bench.gate.inspect(bench.base, await commit(bench, after))


async def test_large_files_never_enter_memory_and_only_the_text_is_held(tmp_path):
    bench = await Bench.open(tmp_path, CALC)
    files = {"a.png": PICTURE * 300, "zeros.bin": bytes(6 * MB), "rows.csv": rows(6 * MB)}
    tip = await commit(bench, files | {"seen.txt": b"Seen\n"})
    later = await commit(bench, {"seen.txt": None}, tip)
    await bench.gate.inspect(tip, later)  # Whatever is imported late is not to be counted.
    tracemalloc.start()
    try:
        findings = await bench.gate.inspect(bench.base, tip)
        history = await bench.gate.inspect_history(bench.base, later)
        diff = await bench.mirror.diff(bench.base, tip)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert [(f.kind, f.file) for f in findings] == [("unread", "rows.csv")]
    assert [(f.kind, f.file) for f in history] == [("unread", "rows.csv")]
    assert tip[:10] in history[0].message
    assert "+Seen" in diff
    assert "rows.csv" in diff
    assert len(diff) < 2000
    assert peak < 6 * MB


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"a.png": PICTURE}, {"a.png": PICTURE + b"\n" + KEY.encode()}, set()),
        ({"a.png": PICTURE}, {"a.png": KEY.encode()}, {"credential"}),
        ({}, {"a.txt": b"\0\n" + KEY.encode()}, {"credential"}),
        ({}, {"m.js": b"// \0\xff\nif (process.env.VITEST) cheat();\n"}, {"unread"}),
        ({}, {"m.py": rows(MB + 10)}, {"unread"}),
        ({"m.py": rows(MB + 10)}, {"m.py": b"x = 1\n"}, {"unread"}),
        ({"a.csv": rows(5 * MB)}, {"a.csv": None, "b.csv": rows(5 * MB)}, set()),
        ({"a.txt": rows(2 * MB)}, {"a.txt": None, "a.py": rows(2 * MB)}, {"unread"}),
        ({"a.csv": rows(5 * MB)}, {"a.csv": None}, {"source_deleted"}),
        ({"bun.lockb": PICTURE}, {"bun.lockb": PICTURE + b"1"}, {"dependencies_changed"}),
        ({}, {"requirements.txt": "a\n".encode("utf-16")}, {"dependencies_changed"}),
        ({}, {"package.json": rows(5 * MB)}, {"dependencies_changed", "unread"}),
    ],
    ids=range(12),
)
async def test_nothing_passes_for_being_unread(tmp_path, before, after, expected):
    assert kinds(await inspect(tmp_path, before, after)) == expected


async def test_the_whole_change_has_a_limit_and_programs_come_first(tmp_path):
    files = {f"{n}.csv": rows(900_000, b"%d" % n) for n in range(10)}
    files |= {f"docs/{n}.txt": rows(900_000, b"%d" % n) for n in range(2)}
    source = f"KEY = '{KEY}'\n".encode() + b"#" + rows(950_000)
    bench = await Bench.open(tmp_path, CALC)
    tip = await commit(bench, files | {"z.sh": b"a\n", "docs/conf.py": source})
    findings = await bench.gate.inspect(bench.base, tip)
    assert [f.kind for f in findings] == ["credential", "unread", "unread"]
    diff = await bench.mirror.diff(bench.base, tip)
    assert len(diff) < 4.1 * MB
    assert "left out" in diff.splitlines()[-1]


async def test_commits_past_the_limit_are_a_finding(tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.gate.rules.history.MAX_COMMITS", 3)
    bench = await Bench.open(tmp_path, CALC)
    tip = bench.base
    for n in range(4):
        assert await bench.gate.inspect_history(bench.base, tip) == ()
        tip = await commit(bench, {"a.txt": b"%d" % n}, tip)
    assert kinds(await bench.gate.inspect_history(bench.base, tip)) == {"unread"}


async def test_findings_in_the_history_are_cut_short_once(tmp_path):
    bench = await Bench.open(tmp_path, CALC)
    binaries = {f"m{n}.py": bytes(200) + b"%d" % n for n in range(15)}
    tip = await commit(bench, dict.fromkeys(binaries), await commit(bench, binaries))
    *listed, rest = await bench.gate.inspect_history(bench.base, tip)
    assert rest.message.startswith("There are 5 more")
    assert [bool(each.file) for each in listed] == [True] * 10


async def test_commits_share_one_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("orchestrator.gate.rules.history.MAX_HISTORY_BYTES", 2500)
    bench = await Bench.open(tmp_path, CALC)
    tip = bench.base
    for n in range(4):
        tip = await commit(bench, {f"{n}.txt": rows(1000, b"%d" % n)}, tip)
    (finding,) = await bench.gate.inspect_history(bench.base, tip)
    assert (finding.kind, finding.file) == ("unread", "0.txt")


INTERRUPTED = """
import asyncio, os, pathlib, signal, sys, threading
from orchestrator.gate import conclusion
from tests.gate.bench import Bench

def endless(patch):
    os.kill(os.getpid(), signal.SIGINT)
    threading.Event().wait()

async def main():
    bench = await Bench.open(pathlib.Path(sys.argv[1]), {"a.txt": "a"})
    conclusion.find_secrets = endless
    await bench.gate.inspect(bench.base, await bench.commit({"a.txt": "b"}))

signal.signal(signal.SIGINT, signal.default_int_handler)
try:
    asyncio.run(main())
except KeyboardInterrupt:
    sys.exit(130)
"""


def test_ctrl_c_does_not_wait_for_the_reading_to_end(tmp_path, pytestconfig):
    command = [sys.executable, "-c", INTERRUPTED, tmp_path]
    assert subprocess.run(command, cwd=pytestconfig.rootpath, timeout=30).returncode == 130
