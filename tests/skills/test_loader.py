import pytest

from skills import loader
from skills.loader import SkillFolder, load, read_folders

CLEAN = "---\nname: deploy\ndescription: Ships it.\n---\n\nStep one.\nStep two.\n"


def folder(text, name="deploy", origin="operator"):
    return SkillFolder(f"skills/{name}", origin, {"SKILL.md": text.encode()})


def test_the_packaged_skills_load_without_a_warning():
    skills, warnings = load(read_folders(loader.PACKAGE, "package"))

    assert warnings == ()
    assert [skill.name for skill in skills] == [
        "flaky-tests",
        "reproducing-a-bug",
        "resolving-a-conflict",
        "reviewing-a-change",
    ]


def test_a_skill_saved_on_windows_equals_a_clean_one():
    (skill,), _ = load([folder(CLEAN)])

    assert (skill.description, skill.body) == ("Ships it.", "Step one.\nStep two.")
    assert load([folder("\ufeff" + CLEAN.replace("\n", "\r\n"))]) == ((skill,), ())


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("Use when: it is #1", "Use when: it is #1"),
        ("Two\n  lines: here", "Two lines: here"),
        ('"Quoted: yes"', "Quoted: yes"),
        ("|\n  A\n  block", "A block"),
        ("x" * 5000, "x" * 1024),
    ],
    ids=["colon", "continued", "quoted", "block", "long"],
)
def test_descriptions_are_read_as_people_write_them(written, meant):
    (skill,), _ = load([folder(f"---\ndescription: {written}\nlicense: MIT\n---\nA\n---\nB")])

    assert (skill.name, skill.description, skill.body) == ("deploy", meant, "A\n---\nB")


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("", "front matter"),
        ("---\nname: broken\nnever closed", "front matter"),
        ("---\nname: [broken\n---\n", "not valid YAML"),
        ("---\nname: " + "[" * 600 + "\n---\n", "not valid YAML"),
        ("---\n- a list\n---\n", "no description"),
        ("---\ndescription: [a, b]\n---\n", "no description"),
        ("---\nname: ../up\ndescription: d\n---\n", "its name"),
    ],
    ids=["empty", "unclosed", "yaml", "deep", "list", "description", "name"],
)
def test_a_malformed_skill_is_skipped_by_name_and_the_rest_load(text, why):
    skills, (warning,) = load([folder(text, "broken"), folder(CLEAN)])

    assert [skill.name for skill in skills] == ["deploy"]
    assert "skills/broken" in warning
    assert why in warning


def test_only_visible_text_files_within_the_limits_come_along(tmp_path):
    files = {
        "deploy/SKILL.md": CLEAN,
        "deploy/references/notes.md": "Notes",
        "deploy/.env": "TOKEN=1",
        "deploy/logo.png": "\0",
        "deploy/huge.txt": "x" * (loader.MAX_FILE_BYTES + 1),
        **{f"deploy/part{n}.txt": "x" * 90_000 for n in range(3)},
        "wordy/SKILL.md": CLEAN + "x" * loader.MAX_FILE_BYTES,
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)

    (skill,), (warning,) = load(read_folders(tmp_path, "operator"))

    assert list(skill.files) == ["part0.txt", "part1.txt", "references/notes.md"]
    assert "wordy" in warning
    assert "100,000 bytes" in warning
