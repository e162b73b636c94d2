"""`Versions` builds the four combinations of old or new source with old or new tests."""

from dataclasses import dataclass

from orchestrator.gate.reading.patch import File, Patch
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.running.check_runner import Version
from worktrees.checks.layout import graft_inline_tests
from worktrees.git.mirror import Mirror


@dataclass(frozen=True)
class Versions:
    base: Version
    candidate: Version
    old_source: Version
    """The base's source under the candidate's tests."""
    old_tests: Version
    """The candidate's source under the base's tests."""


async def combine(mirror: Mirror, patch: Patch) -> Versions:
    base = Version(patch.base, await mirror.tree_of(patch.base))
    candidate = Version(patch.candidate, await mirror.tree_of(patch.candidate))
    old_source = await with_tests(mirror, patch, base, candidate)
    inputs = [path for file in patch.having(FileRole.DOC) for path in file.paths] + _new_data(patch)
    if inputs and old_source != base:
        # A test that fails for want of new docs or data shows nothing about the source.
        old_source = Version(
            base.commit, await mirror.overlay(old_source.tree, patch.candidate, inputs)
        )
    old_tests = await with_tests(mirror, patch, candidate, base)
    return Versions(base, candidate, old_source, old_tests)


def _new_data(patch: Patch) -> list[str]:
    """New files outside the test folders, which the tests name and the changed code does not."""
    sources = patch.having(FileRole.SOURCE)
    code = "\n".join(file.new for file in sources if file.is_program)
    tests = "\n".join(file.new for file in patch.files if file.on_test_side)
    data = {f.path: f.path.rpartition("/")[2] for f in sources if f.is_new and not f.is_program}
    return [path for path, name in data.items() if code and name in tests and name not in code]


async def with_tests(mirror: Mirror, patch: Patch, source: Version, tests: Version) -> Version:
    """`source`, with every test that the patch touches as it is in `tests`."""
    paths = {path for file in patch.files if file.on_test_side for path in file.paths}
    tree = await mirror.overlay(source.tree, tests.tree, paths) if paths else source.tree
    if inline := [file for file in patch.files if file.inline_tests_changed]:
        tree = await mirror.replace(tree, await _grafts(mirror, inline, source, tests))
    return Version(source.commit, tree)


async def _grafts(
    mirror: Mirror, files: list[File], source: Version, tests: Version
) -> dict[str, bytes | None]:
    paths = {path for file in files for path in file.paths}
    sources = await mirror.read_many(source.tree, paths)
    donors = await mirror.read_many(tests.tree, paths)
    grafts: dict[str, bytes | None] = {}
    for file in files:
        donor = donors.get(file.path) or donors.get(file.old_path) or b""
        for path in file.paths & sources.keys():
            texts = (data.decode(errors="replace") for data in (sources[path], donor))
            grafts[path] = graft_inline_tests(path, *texts).encode()
    return grafts
