"""`[policy]` sets the weight of findings, within limits."""

import re
import tomllib

import pytest

from orchestrator import api
from orchestrator.config.policy import policy_text, read_policy
from orchestrator.gate.findings import Decision
from orchestrator.gate.kinds import Kind, Weight, arrange
from orchestrator.gate.policy import ChangedPaths, Policy
from orchestrator.gate.running.comparison import Depth
from tests.gate.bench import Bench, kinds, read
from tests.repos import CALC, QUICK_CHECK
from worktrees.errors import InputError, ProjectError

REFACTOR = {"calc.py": CALC["calc.py"].replace("x / 2", "x * 0.5")}


def rules(text):
    return read_policy(tomllib.loads(text)["policy"])


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('[policy]\nunprooven = "note"', "Did you mean `unproven`?"),
        ('[policy]\nweak-test = "note"', "Did you mean `weak_test`?"),
        ('[policy]\nunproven = "notes"', "Did you mean `note`?"),
        ("[policy]\nunproven = false", "veto, hold, question, note"),
        ('[policy]\nunproven = ["note"]', "no such weight"),
        ('[policy]\ncheck = "pytest"', "no kind of finding"),
        ('[policy]\nnewly_red = "hold"', "a veto and cannot be lowered"),
        ('[policy.paths."a/**"]\ncredential = "note"', "a veto and cannot be lowered"),
        ('[policy]\nnot_installed = "note"', "cannot be lowered"),
        ('[policy.paths."/mergewright.toml"]\nprotected_path = "note"', "mergewright.toml itself"),
        ('[policy."docs/**"]\nunproven = "note"', "[policy.paths."),
        ('[policy.paths]\nunproven = "note"', "is not a table"),
        ('[policy.paths.""]\nunproven = "note"', "names no paths"),
        ('policy = "note"', "is not a table"),
    ],
)
def test_a_bad_policy_is_refused_with_its_remedy(text, said):
    with pytest.raises(ProjectError, match=re.escape(said)):
        rules(text)


def test_the_example_loads_once_it_is_uncommented_and_is_written_back_the_same():
    example = rules("\n".join(line[2:] for line in policy_text(()).splitlines()[1:]))
    assert [rule.glob for rule in example] == ["", "docs/**"]
    assert rules(policy_text(example)) == example


def test_paths_win_and_a_finding_about_several_gets_the_heaviest_weight():
    policy = Policy(
        rules('[policy.paths."bin/**"]\nunproven = "note"\n[policy]\nunproven = "hold"')
    )

    def weight(*source):
        finding = Kind.UNPROVEN.found("No proof.", "bin/test_a.py")
        return policy.weigh([finding], ChangedPaths(source=source))[0].weight

    assert (weight("bin/a.py"), weight("bin/a.py", "b.py")) == (Weight.NOTE, Weight.HOLD)


def test_many_lowered_findings_do_not_crowd_out_one_that_stands():
    policy = Policy(rules('[policy.paths."a/**"]\nlitter = "note"'))
    found = [Kind.LITTER.found("Stray.", path) for path in [*(f"a/{n}" for n in range(30)), "z"]]
    first, *rest = arrange(policy.weigh(found))
    assert (first.file, first.weight) == ("z", Weight.QUESTION)
    assert {each.weight for each in rest} == {Weight.NOTE}


def test_litter_in_an_excused_folder_does_not_excuse_the_rest():
    policy = Policy(rules('[policy.paths."docs/**"]\nlitter = "note"'))
    assert kinds(policy.weigh(read({}, {"docs/a.bak": "a"}))) == set()
    assert kinds(policy.weigh(read({}, {"docs/a.bak": "a", "src/b.bak": "b"}))) == {"litter"}


def test_nobody_is_told_to_confirm_what_the_policy_vetoes():
    policy = Policy(rules('[policy]\napi_changed = "veto"'))
    found = [Kind.API_CHANGED.found(f"`f{n}` is gone.") for n in range(11)]
    for each in arrange(policy.weigh(found)):
        assert each.message == f"{each.fact} Nobody can accept it, so have the change reworked."
        assert each.for_worker == f"{each.fact} {Kind.API_CHANGED.instruction}"


async def test_a_policy_that_vetoes_untested_code_is_obeyed_when_landing(tmp_path):
    policy = rules('[policy]\nuntested_code = "veto"')
    bench = await Bench.open(tmp_path, CALC, hunk_seconds=60, policy=policy)
    idle = "\ndef idle(x):\n    x += 1\n    x *= 2\n    x -= 3\n    return x\n"
    judgement = await bench.judge({"calc.py": CALC["calc.py"] + idle}, depth=Depth.MERGE)
    assert kinds(judgement.weighing(Weight.VETO)) == {"untested_code"}
    assert not Policy(rules('[policy]\nlitter = "veto"\nunread = "veto"')).needs_whole_gate


async def test_no_policy_lifts_the_hold_on_its_own_file(tmp_path):
    bench = await Bench.open(tmp_path, CALC, policy=rules('[policy]\nprotected_path = "note"'))
    commit = await bench.commit({"mergewright.toml": "", "CODEOWNERS": "* @a\n"})
    found = await bench.gate.inspect(bench.base, commit)
    weights = {each.file: each.weight for each in found if each.kind == "protected_path"}
    assert weights == {"mergewright.toml": Weight.HOLD, "CODEOWNERS": Weight.NOTE}


async def test_a_policy_that_demands_proof_is_obeyed_when_landing(tmp_path):
    policy = rules('[policy]\nunproven = "veto"')
    bench = await Bench.open(tmp_path, CALC, check=QUICK_CHECK, policy=policy)
    assert (await bench.judge(REFACTOR, depth=Depth.MERGE)).decision is Decision.REJECTED
    comment = {"calc.py": "# Sums.\n" + CALC["calc.py"]}
    assert (await bench.judge(comment, depth=Depth.MERGE)).decision is Decision.ACCEPTED


async def test_waived_packages_land_untested_only_if_no_test_uses_them(tmp_path):
    policy = rules('[policy]\ndependencies_changed = "note"')
    bench = await Bench.open(tmp_path, CALC, check=QUICK_CHECK, policy=policy)
    used, unused = {"requirements.txt": "six==1.1\n"}, {"docs/requirements.txt": "sphinx==8\n"}
    assert (await bench.judge(used, expect=None)).decision is Decision.ACCEPTED
    assert kinds(await bench.judge(used, depth=Depth.MERGE)) == {"not_installed"}
    assert kinds(await bench.judge(unused, depth=Depth.MERGE)) == set()


@pytest.mark.slow
async def test_verify_and_merge_read_the_policy_from_the_base(repo, tmp_path):
    ran = tmp_path / "setup-ran-on"
    settings = f"check = '''{QUICK_CHECK} '''\nsetup = 'cat requirements.txt >> {ran}'\n"
    settings += '[policy]\nunproven = "note"\ndependencies_changed = "note"\n'
    repo.commit({"mergewright.toml": settings, "requirements.txt": "six==1.0\n"})
    repo.branch("tidy", REFACTOR)
    repo.branch("bump", {"requirements.txt": "six==1.1\n"})
    where = {"repo": repo.path, "no_sandbox": True}

    tidy = await api.verify("tidy", no_review=True, **where)
    assert (tidy.verdict, tidy.change) == ("accepted", "refactor")
    assert "The policy makes this a note." in tidy.findings[0].message
    landing = await api.merge(["bump", "tidy"], **where)
    assert landing.merged == ["tidy"]
    assert [(each.ref, each.outcome) for each in landing.rejected] == [("bump", "held")]
    assert set(ran.read_text().split()) == {"six==1.0"}


async def test_verify_asks_for_proof_only_if_a_fix_is_expected(repo):
    repo.branch("words", {"calc.py": "# Sums.\n" + CALC["calc.py"]})
    options = {"repo": repo.path, "no_sandbox": True, "no_review": True, "check": QUICK_CHECK}
    assert (await api.verify("words", **options)).verdict == "accepted"
    for asked in ({"expect": "fix"}, {"issue": "double(3) gives 9"}):
        assert "unproven" in kinds(await api.verify("words", **asked, **options))
    with pytest.raises(InputError, match="only `fix`"):
        await api.verify("words", expect="feature", **options)


def test_a_veto_under_some_path_is_a_possible_veto():
    policy = Policy(rules('[policy]\nunproven = "hold"\n[policy.paths."a/**"]\nlitter = "veto"'))

    assert {"litter", "newly_red"} <= policy.possible_vetoes
    assert "unproven" not in policy.possible_vetoes
