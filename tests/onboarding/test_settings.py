import pytest

from orchestrator.config.repository import read_repository_file
from orchestrator.config.settings import load_settings
from worktrees.errors import SetupError
from worktrees.git.mirror import Mirror


def as_windows_saves_it(text):
    return text.replace("\n", "\r\n").encode("utf-8-sig")


@pytest.fixture
def load(home):
    def loaded(data):
        home.mkdir(exist_ok=True)
        (home / "config.toml").write_bytes(data if isinstance(data, bytes) else data.encode())
        return load_settings()

    return loaded


async def read(repo, home):
    mirror = await Mirror.open(str(repo.path), home)
    return await read_repository_file(mirror, await mirror.resolve(None))


def test_a_bom_and_crlf_change_nothing_in_the_operators_file(load):
    text = 'deadline = "1h"\n[sweep]\ntasks_command = """\na\nb"""\n'
    settings = load(as_windows_saves_it(text))
    assert (settings.deadline, settings.sweep.tasks_command) == (3600, "a\nb")


@pytest.mark.parametrize("save", ["commit", "write"])
async def test_a_bom_and_crlf_change_nothing_in_the_repositorys_file(repo, home, save):
    text = "check = '''\nmake \\\n test'''\nmax_hops = 2\n"
    getattr(repo, save)({"mergewright.toml": as_windows_saves_it(text)})
    project, limits = await read(repo, home)
    assert (project.check, limits.max_hops) == (("make \\\n test",), 2)


@pytest.mark.parametrize(
    ("text", "wrong", "remedy"),
    [
        ("max_hop = 1", "max_hop", "`max_hops`?"),
        ("Max-Cost = 1", "Max-Cost", "`max_cost`?"),
        ("[models]\nworkr = 'x'", "models.workr", "`models.worker`?"),
        ("[model]\nworker = 'x'", "model", "`models`?"),
        ("worker = 'x'", "worker", "`models.worker`?"),
        ("[models]\njobs = 2", "models.jobs", "`jobs`, at the top"),
        ("[limits]\nmax_cost = 2", "limits", "at the top"),
        ("[mcp.Docs]\ncomand = 'x'", "mcp.Docs.comand", "`mcp.Docs.command`?"),
        ("[models.prices.m]\ninputs = 1\noutput = 1", "models.prices.m.inputs", ".m.input`?"),
        ("check = 'make'", "check", "mergewright.toml"),
        ("zzz = 1", "zzz", "Remove it"),
    ],
)
def test_a_wrong_name_in_the_file_is_given_with_the_right_one(load, text, wrong, remedy):
    with pytest.raises(SetupError) as raised:
        load(text)
    assert "config.toml" in raised.value.cause and f"`{wrong}`" in raised.value.cause
    assert remedy in raised.value.remedy


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("MAXCOST", "MAX_COST"),
        ("DATABASE_URI", "DATABASE_URL"),
        ("FORGE_TOKEN", "FORGE__TOKEN"),
        ("FORGE__TOKN", "FORGE__TOKEN"),
        ("FROGE__TOKEN", "FORGE__TOKEN"),
        ("MODEL__WORKER", "MODELS__WORKER"),
    ],
)
def test_a_misspelt_variable_is_given_with_the_right_one(monkeypatch, wrong, right):
    monkeypatch.setenv(f"MERGEWRIGHT_{wrong}", "hunter2")
    with pytest.raises(SetupError) as raised:
        load_settings()
    assert f"`MERGEWRIGHT_{wrong}`" in raised.value.cause
    assert raised.value.remedy == f"Did you mean `MERGEWRIGHT_{right}`?"
    assert "hunter2" not in str(raised.value)


def test_variables_that_checks_and_containers_set_are_let_be(monkeypatch):
    clean = load_settings()
    for name in ("SLOT", "JUNIT", "HOOKS", "REPORTS", "ROOT", "PORT", "SERVICE_HOST", "VERSION"):
        monkeypatch.setenv(f"MERGEWRIGHT_{name}", "1")
    assert load_settings() == clean


async def test_a_misspelt_name_in_the_repositorys_file_is_given_with_the_right_one(repo, home):
    repo.write({"mergewright.toml": "chek = 'make'"})
    with pytest.raises(SetupError, match=r"no setting `chek`\. Did you mean `check`"):
        await read(repo, home)


@pytest.mark.parametrize(
    ("text", "said"),
    [("jobs = 1\ndrain =\xa05", "no-break space"), ("drain = \u201c5m\u201d", "quotation mark")],
)
def test_a_pasted_character_that_looks_right_is_named(load, text, said):
    with pytest.raises(SetupError, match=said):
        load(text)
