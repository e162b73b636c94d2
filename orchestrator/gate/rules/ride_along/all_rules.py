"""This module applies each rule about what rides along that needs only the changed files."""

from collections.abc import Iterator

from orchestrator.gate.findings import Finding
from orchestrator.gate.reading.patch import Patch
from orchestrator.gate.rules.ride_along.edits import code_edits
from orchestrator.gate.rules.ride_along.litter import check_litter
from orchestrator.gate.rules.ride_along.stray_files import check_files
from orchestrator.gate.rules.ride_along.swallowed_errors import check_errors
from orchestrator.gate.rules.ride_along.unsafe_code import check_safety
from orchestrator.gate.rules.ride_along.weakened_checks import check_checks


def check_ride_alongs(patch: Patch) -> Iterator[Finding]:
    edits = code_edits(patch)
    yield from check_errors(edits)
    yield from check_checks(patch, edits)
    yield from check_litter(edits)
    yield from check_safety(edits)
    yield from check_files(patch)
