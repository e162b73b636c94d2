"""This module flags edited doctests, whose base version cannot be run on the new source."""

import re
from collections import Counter
from collections.abc import Iterator

from orchestrator.gate.findings import Finding
from orchestrator.gate.kinds import Kind
from orchestrator.gate.reading.roles import FileRole
from orchestrator.gate.running.cases import is_green
from orchestrator.gate.running.trial import Trial

# A doctest with the first line that it expects, or an assertion in a Rust doc comment.
_EXAMPLE = re.compile(
    r"""^ *>>> .*\n(?: *\.\.\. .*\n)* *(?!>>>|["']{3}|```)\S.*|^ *//[/!] *assert.*""", re.MULTILINE
)


def check_examples(trial: Trial) -> Iterator[Finding]:
    """An example that changes along with the code may have been bent to fit it."""
    if not any(file.code_changed for file in trial.patch.having(FileRole.SOURCE)):
        return
    files = trial.patch.having(FileRole.SOURCE, FileRole.DOC)
    running = {case.file for case in trial.before.cases.values() if is_green(case)}
    kept = Counter(example for file in files for example in _examples(file.new))
    for file in files:
        if file.old_path in running and (lost := Counter(_examples(file.old)) - kept):
            what = f"An example in {file.old_path} runs as a test, and was changed or removed."
            yield Kind.TEST_REWRITTEN.found(what, file.path, evidence="\n".join(lost))


def _examples(text: str) -> list[str]:
    return [" ".join(example.split()) for example in _EXAMPLE.findall(text)]
