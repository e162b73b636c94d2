import os
import subprocess
from pathlib import Path

import pytest

from tests.scenarios.harness import PROGRAM

# What bash does at a Tab: look up the command's function, and call it on the words so far.
SESSION = """
mergewright --install-completion >/dev/null
source ~/.bashrc
read -r -a registered < <(complete -p mergewright)
tab() {
  COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
  "${registered[-2]}" mergewright
  echo "${COMPREPLY[*]}"
}
tab mergewright doc
tab mergewright status --js
"""


@pytest.mark.needs("bash")
def test_bash_completes_commands_and_their_flags(tmp_path):
    env = {"HOME": str(tmp_path), "PATH": f"{Path(PROGRAM).parent}{os.pathsep}{os.defpath}"}
    done = subprocess.run(["bash", "-ec", SESSION], env=env, capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("doctor\n--json\n", "")
