"""A run that is killed after a verdict came back resumes with the same picture and refusal."""

import pytest
from PIL import Image

from tests.scenarios.harness import bash, finish, until
from tests.scenarios.test_claims import WANTS_NOTE, blocking


@pytest.mark.slow
def test_a_refused_verdict_and_a_picture_outlast_a_crash(cli, play, tmp_path):
    Image.new("RGB", (8, 8)).save(tmp_path / "shot.png")
    (tmp_path / "bug.md").write_text("double(3) gives 9: ![](shot.png)")
    play["verifier", 1] = [blocking("true"), play.held(blocking(WANTS_NOTE))]
    play["worker", 2] = [bash("echo '# Arithmetic' >> calc.py"), finish()]
    process = cli.start(*cli.checked("fix", tmp_path / "bug.md"))
    until(lambda: len(play.calls("verifier")) == 2)
    process.kill()
    process.wait()
    (tmp_path / "shot.png").unlink()
    play.release.set()

    run = cli("resume", cli("status", "--json").json["id"], "--json").json

    _, before, after = play.calls("verifier", hop=1)
    assert run["state"] == "done"
    assert after.body["messages"] == before.body["messages"]
    assert "image" in [block["type"] for block in after.body["messages"][0]["content"]]
    assert "Now it exits with status 0" in play.calls("verifier", hop=2)[0].text
