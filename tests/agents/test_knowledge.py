import pytest

from agents.knowledge.gathering import MAX_INSTRUCTIONS, MAX_SKILLS, gather
from tests.repos import Repo
from worktrees.git.mirror import Mirror


def skill(description):
    return f"---\ndescription: {description}\n---\nBody\n"


@pytest.fixture
def learn(repo, home):
    async def learn(files, links=None):
        repo.write(files)
        for name, target in (links or {}).items():
            (repo.path / name).parent.mkdir(parents=True, exist_ok=True)
            (repo.path / name).symlink_to(target)
        base = repo.commit({})
        repo.commit({"CLAUDE.local": "later", ".claude/CLAUDE.md": "Written after the base."})
        mirror = await Mirror.open(str(repo.path), home)
        return await gather(
            mirror, base, "double is wrong", operator_skills=home / "skills", lessons=["Use tabs."]
        )

    return learn


async def test_the_repository_beats_the_operator_who_beats_the_package(learn, home):
    Repo(home / "skills").write(
        {"flaky-tests/SKILL.md": skill("Ours"), "deploy/SKILL.md": skill("Ours")}
    )

    known = await learn(
        {
            ".agents/skills/deploy/SKILL.md": skill("Theirs"),
            ".agents/skills/deploy/scripts/go.sh": "echo go",
            ".agents/skills/README.md": "Not a skill.",
            ".claude/skills/broken/SKILL.md": "No front matter.",
        }
    )

    skills = {skill.name: skill for skill in known.skills}
    assert (skills["deploy"].origin, skills["deploy"].description) == ("repository", "Theirs")
    assert skills["deploy"].files == {"scripts/go.sh": "echo go"}
    assert skills["flaky-tests"].origin == "operator"
    assert skills["reproducing-a-bug"].origin == "package"
    assert [".claude/skills/broken" in warning for warning in known.warnings] == [True]
    assert known.lessons == ("Use tabs.",)
    assert "calc.py: double" in known.repo_map


async def test_instructions_come_from_the_base_and_nested_ones_are_named(learn):
    known = await learn(
        {
            "AGENTS.md": "\ufeffRun make.\r\nThen rest.\r\n",
            "CLAUDE.md": "Be brief.",
            "web/AGENTS.md": "Use pnpm.",
        }
    )

    assert known.instructions.startswith(
        "## AGENTS.md\n\nRun make.\nThen rest.\n\n## CLAUDE.md\n\nBe brief.\n"
    )
    assert known.instructions.endswith("- web/AGENTS.md")
    assert "after the base" not in known.instructions


async def test_links_are_followed_inside_the_commit_and_shown_once(learn):
    known = await learn(
        {"docs/rules.md": "Run make.", "tools/deploy/SKILL.md": skill("Linked")},
        links={
            "AGENTS.md": "docs/rules.md",
            "CLAUDE.md": "AGENTS.md",
            ".claude/skills": "../.agents/skills",
            ".agents/skills/deploy": "../../tools/deploy",
        },
    )

    assert known.instructions == "## AGENTS.md\n\nRun make."
    assert [s.name for s in known.skills if s.origin == "repository"] == ["deploy"]
    assert known.warnings == ()


async def test_links_that_loop_or_leave_the_commit_give_nothing(learn, tmp_path):
    (private := tmp_path / "private.md").write_text(skill("Private"))

    known = await learn(
        {},
        links={
            "AGENTS.md": private,
            "CLAUDE.md": "CLAUDE.md",
            ".agents/skills/x/SKILL.md": private,
        },
    )

    assert known.instructions == ""
    assert "Private" not in known.model_dump_json()
    assert ".agents/skills/x" in known.warnings[0]


async def test_too_much_is_cut_with_a_warning(learn):
    skills = {f".agents/skills/s{n:02}/SKILL.md": skill("One") for n in range(MAX_SKILLS + 5)}

    known = await learn({"AGENTS.md": "rule\n" * 10_000, "CLAUDE.md": "x" * 2_000_000, **skills})

    assert MAX_INSTRUCTIONS < len(known.instructions) < MAX_INSTRUCTIONS + 200
    assert "Read the rest in CLAUDE.md" in known.instructions
    assert sum(skill.origin == "repository" for skill in known.skills) == MAX_SKILLS
    for name, warning in zip(("AGENTS.md", "CLAUDE.md", "s50"), known.warnings, strict=True):
        assert name in warning
