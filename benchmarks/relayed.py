"""This benchmark runs `fix` with a model that someone else plays, through files.

    python -m benchmarks.relayed FOLDER FIX_ARGUMENT...

Each request appears as FOLDER/ROLE/N.request, holding only what its conversation has not shown
yet. The answer is FOLDER/ROLE/N.json: a list of `{"tool": NAME, "input": {...}}`. The verifier
has a folder of its own, so that another mind can play it. Prints the hops and the tokens by role.
"""

import itertools
import json
import os
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path

from tests.scenarios.harness import PROGRAM
from tests.servers.messages import Call, MessagesServer, together, use
from tests.servers.rules import blocks_of


def unseen(call: Call) -> str:
    parts = [f"[{call.role}, hop {call.hop}, step {call.step}]"]
    if not call.step:
        parts += [block["text"] for block in blocks_of(call.body["system"])]
        parts += [f"Tool: {json.dumps(tool)}" for tool in call.body.get("tools", ())]
    return "\n\n".join([*parts, call.last])


def main(folder: Path, *arguments: str) -> None:
    numbers = itertools.count(1)

    def respond(call: Call):
        mind = folder / ("verifier" if call.role == "verifier" else "worker")
        mind.mkdir(parents=True, exist_ok=True)
        answer = mind / f"{next(numbers)}.json"
        answer.with_suffix(".request").write_text(unseen(call))
        while not answer.exists():
            time.sleep(0.2)
        return together(*(use(c["tool"], **c["input"]) for c in json.loads(answer.read_bytes())))

    with MessagesServer(respond) as server:
        env = os.environ | {"ANTHROPIC_BASE_URL": server.url, "ANTHROPIC_API_KEY": "local"}
        env["MERGEWRIGHT_HOME"] = str(folder / "home")
        run = json.loads(
            subprocess.run([PROGRAM, "fix", *arguments, "--json"], env=env, stdout=-1).stdout
        )
    tokens = Counter()
    for call in server.calls:
        tokens[call.role] += sum(n for n in (call.usage or {}).values() if isinstance(n, int))
    print(run["state"], run["result"], f"hops {run['metrics']['hops']}", dict(tokens))
    print(run["reason"], run["proof"], run["branch"])


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
