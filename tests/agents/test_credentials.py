import json
import os
from pathlib import Path

import pytest

from agents.models.credentials import check_credentials
from agents.models.options import ROLES, ModelOptions
from agents.outcome import StopReason
from tests.agents.rig import script
from worktrees.errors import SetupError

LOCAL = "openai:local"


def test_only_the_providers_of_the_roles_at_work_need_credentials(monkeypatch):
    everything = ModelOptions(**dict.fromkeys(ROLES, LOCAL))
    with pytest.raises(SetupError, match="OPENAI_API_KEY"):
        check_credentials(everything)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://127.0.0.1:1/v1")
    check_credentials(everything)

    mixed = ModelOptions(verifier=LOCAL)
    check_credentials(mixed, mixed.needed(("verifier",)))
    with pytest.raises(SetupError, match=r"models\.small, which is claude"):
        check_credentials(mixed, mixed.needed(model=LOCAL))


async def test_a_wrong_openai_key_is_named_and_claudes_is_never_sent_there(rig, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    stop = (await rig.work(script(), model_id=LOCAL)).stop
    assert stop.reason is StopReason.SETUP and "OPENAI_API_KEY" in stop.detail


async def test_a_workload_identity_is_exchanged_for_a_token(rig, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    monkeypatch.setenv("ANTHROPIC_FEDERATION_RULE_ID", "fdrl_test")
    monkeypatch.setenv("ANTHROPIC_ORGANIZATION_ID", "org_test")
    monkeypatch.setenv("ANTHROPIC_IDENTITY_TOKEN", "a.test.jwt")
    check_credentials(ModelOptions())
    assert (await rig.work(script())).stop.reason is StopReason.SUCCESS
    assert [each["assertion"] for each in rig.server.exchanges] == ["a.test.jwt"]


async def test_a_profile_is_accepted_and_a_missing_one_is_named(rig, monkeypatch):
    monkeypatch.delenv("ANTHROPIC_API_KEY")
    for folder, content in {
        "configs": {"authentication": {"type": "user_oauth"}},
        "credentials": {"type": "oauth_token", "access_token": "test-key"},
    }.items():
        path = Path(os.environ["ANTHROPIC_CONFIG_DIR"], folder, "default.json")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(content))
        path.chmod(0o600)
    check_credentials(ModelOptions())
    assert (await rig.work(script())).stop.reason is StopReason.SUCCESS

    monkeypatch.setenv("ANTHROPIC_PROFILE", "elsewhere")
    with pytest.raises(SetupError, match="elsewhere"):
        check_credentials(ModelOptions())
