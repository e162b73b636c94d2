"""An error that no code expected is Mergewright's own, and is reported as such."""

import traceback
from pathlib import Path

from orchestrator.secrets.redaction import redact


def report_bug(error: BaseException, home: Path | None, name: str) -> str:
    """Keep the redacted traceback in the state folder if possible, and say what happened."""
    said = f"Mergewright itself failed: {error!r}. This is a bug, and no fault of your set-up."
    if home is not None:
        log = home / f"fault-{name}.log"
        text = redact("".join(traceback.format_exception(error)))
        try:
            home.mkdir(mode=0o700, parents=True, exist_ok=True)
            log.write_text(text, "utf-8", "backslashreplace")
        except OSError:
            pass
        else:
            return f"{said} Please report it, with {log}."
    places = traceback.extract_tb(error.__traceback__)[-1:]
    return f"{said} Please report it" + "".join(f" ({p.filename}:{p.lineno})" for p in places) + "."
