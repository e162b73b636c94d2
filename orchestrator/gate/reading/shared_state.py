"""This module finds test code whose effect outlives its test, and so may alter other tests."""

from orchestrator.gate.reading.patch import File
from worktrees.languages.nodes import line


def leaks(file: File) -> bool:
    """Whether added code changes state that outlives the test: a module, a class, the process."""
    code = file.new_code
    if code is None:
        return False
    if code.problem and code.tests_share_process:
        return True
    return any(line(node) in file.added for node in code.lasting_effects())
