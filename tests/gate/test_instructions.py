"""Whatever instructs later agents is a protected path."""

import pytest

from agents.knowledge.gathering import ROOT_INSTRUCTIONS, SKILL_FOLDERS
from tests.gate.bench import Bench, kinds, read


@pytest.mark.parametrize(
    "path",
    [
        *ROOT_INSTRUCTIONS,
        *(f"{folder}/a/{name}" for folder in SKILL_FOLDERS for name in ("SKILL.md", "run.sh")),
        *("api/AGENTS.md", "api/CLAUDE.md", "AGENTS.override.md", "GEMINI.md", "agents.md"),
        *(".claude/settings.json", ".mcp.json", ".cursorrules", "web/.cursor/rules/a.mdc"),
        *(".github/copilot-instructions.md", ".github/instructions/a.instructions.md"),
        *(".codex/config.toml", ".clinerules/a.md", ".aider.conf.yml", "tools/a/SKILL.md"),
    ],
)
def test_adding_editing_or_deleting_instructions_is_held(path):
    for old, new in ((None, "a\n"), ("a\n", "b\n"), ("a\n", None)):
        assert "protected_path" in kinds(read({path: old}, {path: new}))


@pytest.mark.parametrize("path", ["docs/agents.md", "agents/loop.txt", "skills/list.txt"])
def test_a_like_name_is_not(path):
    assert read({}, {path: "a\n"}) == []


async def test_what_instructions_lead_to_is_held_too(tmp_path):
    reached = ["docs/rules.md", "shared/one/notes.txt", "docs/style.md", "docs/deep.md", "kit/a.sh"]
    others = ["docs/other.md", "docs/linked.md", "docs/named.md"]
    files = dict.fromkeys(reached + others, "a\n") | {
        "CLAUDE.md": "Follow @docs/style.md. Write to me@docs/named.md\n",
        "docs/style.md": "@./deep.md @../CLAUDE.md\n",
        "kit/SKILL.md": "a\n",
    }
    bench = await Bench.open(tmp_path, files)
    links = {"AGENTS.md": "hop", "hop": "docs/rules.md", ".agents": "shared", "x": "docs/linked.md"}
    for name, target in (links | {"GEMINI.md": "GEMINI.md"}).items():
        (bench.repo.path / name).symlink_to(target)
    bench.base = await bench.mirror.resolve(bench.repo.commit({}))
    changed = await bench.commit(dict.fromkeys(reached + others, "b\n"))
    findings = await bench.gate.inspect(bench.base, changed)
    assert {f.file for f in findings if f.kind == "protected_path"} == set(reached)
