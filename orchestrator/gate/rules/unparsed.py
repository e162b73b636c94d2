"""This rule names the changed files that a parser could not read."""

from collections.abc import Iterator

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.patch import Patch


def check_parsed(patch: Patch) -> Iterator[Finding]:
    """Most rules still read a file with odd syntax. One past the parser's limits has no tree."""
    for file in patch.files:
        if file.opaque or file.new_bytes is None or not (code := file.new_code):
            continue
        if code.refusal:
            what = f"{file.path} was not parsed: it {code.refusal}."
            yield Kind.UNREAD.found(what, file.path, evidence=file.fingerprint)
        elif any(row.startswith("<" * 7 + " ") for row in file.added.values()):
            continue  # The finding about its conflict markers says more.
        elif code.problem:
            yield Kind.UNPARSED.found(f"{file.path} {code.problem}.", file.path)
        elif file.old_code and file.old_code.problem:
            what = f"On the base, {file.old_path} {file.old_code.problem}."
            yield Kind.UNPARSED.found(what, file.path)
