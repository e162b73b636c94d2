"""This module picks from the log of an Actions job the lines that say why it failed."""

import re

MAX_LINES = 120
MAX_LINE = 400
MAX_CHARACTERS = 6000
_NOISE = re.compile(r"^\ufeff?\d{4}-\d\d-\d\dT[\d:.]+Z ?|\x1b\[[\d;?]*[A-Za-z]")
_STEP = "##[group]Run "
_ERROR = "##[error]"


def useful_part(log: str) -> str:
    """The command of the first step that failed, and the end of what it printed."""
    lines = [_NOISE.sub("", line)[:MAX_LINE] for line in log.splitlines()]
    errors = [at for at, line in enumerate(lines) if line.startswith(_ERROR)]
    command = ""
    if errors:
        steps = [at for at, line in enumerate(lines) if line.startswith(_STEP)]
        start = max((at for at in steps if at < errors[0]), default=None)
        following = min((at for at in steps if at > errors[0]), default=len(lines))
        end = max(at for at in errors if at < following) + 1
        if start is not None:
            command = f"$ {lines[start].removeprefix(_STEP)}\n"
        lines = lines[start:end]
        if command and "##[endgroup]" in lines:  # The step's script and environment come first.
            lines = lines[lines.index("##[endgroup]") + 1 :]
    return command + "\n".join(lines[-MAX_LINES:])[-MAX_CHARACTERS:]
