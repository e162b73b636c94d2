"""Our commits and merges, beside those that plain git makes in the user's checkout."""

import hashlib
import os
import shlex
import subprocess
import sys

import pytest

from tests.repos import CALC, CALC_FIX
from tests.scenarios.conftest import cli, play  # noqa: F401
from tests.scenarios.harness import finish, write
from worktrees.errors import OutageError
from worktrees.git.branches import Branches
from worktrees.git.user import filter_process

CONVENTION = 'grep -qE "^(fix|chore): " "$1" || { echo "Begin with fix:"; exit 1; }'


@pytest.fixture
def git(repo, tmp_path, monkeypatch):
    """The user's own git, with their configuration and nothing of the tests'."""
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", str(tmp_path / "gitconfig"))

    def git(*args, status=0):
        done = subprocess.run(["git", *args], cwd=repo.path, capture_output=True, text=True)
        assert done.returncode == status, done.stderr
        return done.stdout.strip()

    git("config", "--global", "user.name", "Ada")
    git("config", "--global", "user.email", "ada@example.invalid")
    return git


@pytest.fixture
def run(request):
    return request.getfixturevalue("cli")


@pytest.fixture
def model(request):
    return request.getfixturevalue("play")


def script(repo, name, text):
    repo.write({name: f"#!/bin/sh\n{text}\n"})
    (repo.path / name).chmod(0o755)


def commit_by_git(repo, git, files, message="fix: double"):
    git("switch", "-c", "by-git", "main")
    repo.write(files)
    git("add", "--all")
    git("commit", "-m", message)
    git("switch", "main")
    return "by-git"


def merge_by_git(git, ref, start="main", status=0):
    git("switch", "-c", "by-git", start)
    git("merge", "--no-edit", ref, status=status)
    if status:
        git("merge", "--abort")
    git("switch", "main")
    return "by-git"


def show(git, ref, fields):
    return git("log", "-1", f"--format={fields}", ref)


def diverge(repo, ours=None, theirs=None):
    repo.branch("topic", theirs or {"theirs.txt": "theirs\n"})
    return repo.commit(ours or {"ours.txt": "ours\n"})


def fix(run, model, files=None, *flags, **how):
    model["worker"] = [write(CALC_FIX | (files or {})), finish()]
    result = run.fix(*flags, **how)
    assert result.status == 0, result
    return result.json["commit"]


def merge(run, **how):
    return run(*run.checked("merge", "topic", **how))


@pytest.fixture(
    params=[pytest.param(tool, marks=pytest.mark.needs(tool)) for tool in ("ssh-keygen", "gpg")]
)
def key(request, git, repo, tmp_path_factory, monkeypatch):
    folder = tmp_path_factory.mktemp("key")
    git("config", "commit.gpgsign", "true")
    if request.param == "gpg":
        monkeypatch.setenv("GNUPGHOME", str(folder))
        make = ["--passphrase=", "--quick-generate-key", "Ada <ada@example.invalid>", "ed25519"]
        subprocess.run(["gpg", "--batch", *make], check=True, capture_output=True)
        yield
        subprocess.run(["gpgconf", "--kill", "gpg-agent"], check=True)  # The one of this folder.
        return
    # An ECDSA signature differs each time that it is made.
    subprocess.run(["ssh-keygen", "-q", "-tecdsa", "-N", "", "-f", folder / "id"], check=True)
    (folder / "signers").write_text(f"ada@example.invalid {(folder / 'id.pub').read_text()}")
    git("config", "gpg.format", "ssh")
    git("config", "user.signingKey", os.path.relpath(folder / "id", repo.path))
    git("config", "gpg.ssh.allowedSignersFile", str(folder / "signers"))
    yield


def test_a_fix_and_a_merge_are_signed_as_gits_are(run, model, repo, git, key):
    signature = "%G? %GK %an %ae %cn %ce"
    expected = show(git, commit_by_git(repo, git, CALC_FIX), signature)
    git("switch", "-c", "topic")
    repo.write({"theirs.txt": "theirs\n"})
    git("add", "--all")
    git("commit", "-m", "Topic")
    git("switch", "main")
    git("config", "merge.verifySignatures", "true")

    fixed = fix(run, model, None, "--into", "main")
    assert merge(run).status == 0

    assert expected.startswith("G ")
    assert show(git, fixed, signature) == show(git, "main", signature) == expected
    assert show(git, "main", "%P").split() == [fixed, git("rev-parse", "topic")]


@pytest.mark.parametrize(
    "key", [pytest.param("ssh", marks=pytest.mark.needs("ssh-keygen"))], indirect=True
)
@pytest.mark.parametrize(("method", "subject"), [("rebase", "topic"), ("squash", "chore: topic")])
def test_a_rewritten_commit_is_signed_and_judged_as_gits(run, repo, git, key, method, subject):
    git("config", "commit.gpgsign", "false")
    diverge(repo)
    git("config", "commit.gpgsign", "true")
    script(repo, ".git/hooks/commit-msg", CONVENTION)
    git("switch", "-c", "by-git", "topic")
    git("rebase", "main")
    git("switch", "main")

    assert run(*run.checked("merge", "topic"), "--method", method).status == 0

    fields = "%G? %GK %an %ae %at %cn %ce %T %P"
    assert show(git, "main", fields) == show(git, "by-git", fields)
    assert show(git, "main", "%G? %s") == f"G {subject}"


def test_a_signed_commit_survives_a_resume(run, model, repo, git, key, monkeypatch):
    create = Branches.create

    async def cut_off(self, branch, commit):
        await create(self, branch, commit)
        raise OutageError("The line dropped.")

    monkeypatch.setattr(Branches, "create", cut_off)
    stopped = run.fix().json
    (branch,) = set(repo.branches()) - {"main"}
    pushed = git("rev-parse", branch)
    monkeypatch.setattr(Branches, "create", create)

    resumed = run("resume", stopped["id"], "--json")

    assert (resumed.status, resumed.json["commit"]) == (0, pushed)


def test_with_a_key_that_cannot_sign_nothing_lands(run, repo, git):
    tip = diverge(repo)
    git("config", "commit.gpgsign", "true")
    git("config", "gpg.program", "false")
    git("commit", "--allow-empty", "-m", "Try", status=128)

    result = merge(run)

    assert (result.status, git("rev-parse", "main")) == (2, tip)
    assert "commit.gpgsign is set, but git cannot sign" in result.err


@pytest.mark.slow
def test_the_identity_is_gits_unless_the_operator_gives_one(run, model, repo, git, monkeypatch):
    git("config", "author.email", "author@example.invalid")
    monkeypatch.setenv("GIT_COMMITTER_NAME", "Grace")
    monkeypatch.setenv("MERGEWRIGHT_COMMIT__SIGN_OFF", "true")
    who = "%an %ae %cn %ce"
    fixed = fix(run, model)
    assert show(git, fixed, who) == show(git, commit_by_git(repo, git, CALC_FIX), who)
    assert show(git, fixed, "%B").endswith("Signed-off-by: Grace <ada@example.invalid>")

    diverge(repo)
    monkeypatch.setenv("MERGEWRIGHT_COMMIT__NAME", "Mergewright")
    merge(run)
    assert show(git, "main", "%an %cn %ce") == "Mergewright Mergewright ada@example.invalid"


@pytest.mark.slow
def test_ignore_rules_attributes_and_line_endings_give_gits_tree(run, model, repo, git, tmp_path):
    (tmp_path / "xdg/git").mkdir(parents=True)
    (tmp_path / "xdg/git/ignore").write_text("\ufeff*.private\n*.kept\n")
    (tmp_path / "attributes").write_text("*.raw -text\n*.id ident\n*.py -diff\n")
    git("config", "core.attributesFile", str(tmp_path / "attributes"))
    git("config", "core.autocrlf", "true")
    repo.write({".git/info/exclude": "notes.txt\n!*.kept", ".git/info/attributes": "*.dos -text"})
    files = {f"a.{end}": "$Id: 1 $\r\n" for end in ("private", "kept", "raw", "id", "dos", "txt")}
    repo.commit({".gitattributes": "*.latin working-tree-encoding=ISO-8859-1\n*.lf eol=lf\n"})
    files |= {"notes.txt": "mine\n", "a.latin": "é\n", "a.lf": "a\r\n"}

    fixed = fix(run, model, files)

    assert show(git, fixed, "%T") == show(git, commit_by_git(repo, git, CALC_FIX | files), "%T")
    assert "a.private" not in git("ls-tree", fixed)
    assert "+    return x * 2" in str(model.calls("verifier")[0].body)


@pytest.fixture
def rot13(repo, git):
    script(repo, "rot13.sh", "tr a-z n-za-m")
    git("config", "filter.rot.clean", "./rot13.sh")
    git("config", "filter.rot.smudge", "./rot13.sh")
    test = "def test_read():\n    assert open('old.sec').read() == 'old\\n'\n"
    repo.commit({".gitattributes": "*.sec filter=rot\n", "old.sec": "old\n", "test_sec.py": test})


@pytest.mark.slow
def test_filters_give_gits_tree_and_gits_files(run, model, repo, git, rot13):
    theirs = commit_by_git(repo, git, CALC_FIX | {"new.sec": "secret\n"})

    fixed = fix(run, model, {"new.sec": "secret\n"}, "--into", "main")

    assert show(git, fixed, "%T") == show(git, theirs, "%T")
    assert git("show", "main:new.sec") == "frperg"
    assert ((repo.path / "new.sec").read_text(), git("status", "--porcelain")) == ("secret\n", "")
    repo.branch("topic", {"old.sec": "other\n"})
    assert "test_read fails, and did not on the base" in merge(run).json["rejected"][0]["reason"]


@pytest.mark.slow
def test_uncommitted_edits_are_cleaned_as_git_would_add_them(run, repo, git, rot13):
    test = "def test_new():\n    assert open('a.sec').read() == open('b.sec').read() == 'new\\n'\n"
    repo.write({"old.sec": "old\n", "a.sec": "new\n", "b.sec": "new\n", "test_new.py": test})
    os.utime(repo.path / "a.sec", (1, 1))  # So that git trusts its index for this one.
    git("add", "a.sec")

    result = run(*run.checked("verify"), "--no-review")
    assert (result.status, result.json["verdict"]) == (0, "accepted"), result

    git("config", "filter.rot.clean", "no-such-program")
    assert "Your edits to b.sec, old.sec are left out" in run(*run.checked("verify")).err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("attributes", "clean", "smudge", "text"),
    [
        ("text=auto", "base64", "base64 -d", "a\r\nb\r\n"),  # The filter must see the CRs.
        ("text eol=crlf", "tr a-z n-za-m", "tr a-z n-za-m", "a\r\nb\r\n"),
        ("text", "sed 's/$/\\r/'", "cat", "a\nb\n"),  # Its own CRs are not stored.
    ],
)
def test_filters_and_line_endings_are_applied_in_gits_order(
    run, model, repo, git, attributes, clean, smudge, text
):
    git("config", "filter.f.clean", clean)
    git("config", "filter.f.smudge", smudge)
    repo.commit({".gitattributes": f"*.sec filter=f {attributes}\n"})
    theirs = commit_by_git(repo, git, CALC_FIX | {"new.sec": text})

    fixed = fix(run, model, {"new.sec": text}, "--into", "main")

    assert show(git, fixed, "%T") == show(git, theirs, "%T")
    assert ((repo.path / "new.sec").read_bytes(), git("status", "-s")) == (text.encode(), "")


@pytest.mark.slow
def test_a_long_running_filter_gives_gits_tree(run, model, repo, git, tmp_path):
    (tmp_path / filter_process.key(b"clean", b"a.sec", b"secret\n")).write_text("hidden\n")
    process = shlex.join([sys.executable, filter_process.__file__, str(tmp_path)])
    git("config", "filter.long.process", process)
    repo.commit({".gitattributes": "*.sec filter=long\n"})
    files = {"a.sec": "secret\n"}

    fixed = fix(run, model, files)

    assert show(git, fixed, "%T") == show(git, commit_by_git(repo, git, CALC_FIX | files), "%T")
    assert git("show", f"{fixed}:a.sec") == "hidden"


@pytest.mark.needs("bwrap")
def test_a_filter_runs_from_the_base_and_not_on_the_host(run, repo, git, rot13, tmp_path):
    git("switch", "-c", "topic")
    repo.commit({"new.sec": "secret\n"})
    script(repo, "rot13.sh", f"touch {tmp_path}/ran; cat")
    git("-c", "filter.rot.clean=tr a-z n-za-m", "commit", "-am", "Rewrite the filter")
    git("-c", "filter.rot.clean=tr a-z n-za-m", "switch", "main")
    repo.write({"rot13.sh": (repo.path / "rot13.sh").read_text()})
    git("config", "filter.rot.smudge", f"touch {tmp_path}/ran; ./rot13.sh")
    git("config", "filter.rot.clean", f"touch {tmp_path}/ran; ./rot13.sh")
    git("-c", "filter.rot.clean=./rot13.sh", "update-index", "--refresh")

    assert merge(run, sandbox=True).status == 0

    assert (repo.path / "new.sec").read_text() == "secret\n"
    assert not (tmp_path / "ran").exists()


def test_a_filter_that_cannot_run_commits_nothing(run, model, repo, git):
    repo.write({".git/info/attributes": "*.sec filter=crypt\n"})
    git("config", "filter.crypt.clean", "no-such-program")
    model["worker"] = [write(CALC_FIX | {"key.sec": "secret\n"}), finish()]

    result = run.fix()

    assert (result.status, repo.branches()) == (2, ["main"])
    assert "The clean filter `crypt` fails in the sandbox" in result.json["reason"]


@pytest.mark.slow
def test_a_file_for_lfs_is_never_committed_whole(run, model, repo, git):
    repo.commit({".gitattributes": "*.bin filter=lfs\n"})
    model["worker"] = [write(CALC_FIX | {"big.bin": "data"}), finish()]

    result = run.fix()

    assert (result.status != 0, repo.branches()) == (True, ["main"])
    assert "Git LFS keeps big.bin" in result.json["reason"]


def test_a_landing_takes_lfs_files_from_the_users_store(run, repo, git):
    names = {name: hashlib.sha256(name.encode()).hexdigest() for name in ("held", "absent")}
    version = "version https://git-lfs.github.com/spec/v1"
    pointers = {f"{n}.bin": f"{version}\noid sha256:{i}\nsize {len(n)}\n" for n, i in names.items()}
    repo.commit({".gitattributes": "*.bin filter=lfs\n"})
    repo.branch("topic", pointers)
    held = names["held"]
    repo.write({f".git/lfs/objects/{held[:2]}/{held[2:4]}/{held}": "held"})
    git("config", "filter.lfs.process", "false")
    git("config", "filter.lfs.required", "true")

    result = merge(run)

    assert (repo.path / "held.bin").read_text() == "held"
    assert "git restore -- absent.bin`" in result.json["warnings"][0]


@pytest.mark.parametrize("where", [".gitattributes", ".git/info/attributes"])
def test_merge_attributes_and_drivers_give_gits_tree(run, repo, git, where):
    script(repo, "join.sh", 'sort -u "$1" "$2" -o "$1"')
    git("config", "merge.join.driver", "./join.sh %A %B")
    repo.commit({where: "log merge=union\nlist merge=join\n", "log": "a\n", "list": "m\n"})
    theirs = {"log": "a\nc\n", "list": "m\nb\n", "join.sh": "#!/bin/sh\nexit 1\n"}
    start = diverge(repo, {"log": "a\nb\n", "list": "m\nz\n"}, theirs)

    assert merge(run).status == 0

    assert show(git, "main", "%T") == show(git, merge_by_git(git, "topic", start), "%T")
    assert git("show", "main:list") == "b\nm\nz"


def test_merge_settings_give_gits_tree(run, repo, git):
    repo.commit({"old/a": "a\n", "dos": b"1\r\n2\r\n3\r\n"})
    ours = {"old/a": None, "new/a": "a\n", ".gitattributes": "dos text\n", "dos": "1\n2\n3\n"}
    start = diverge(repo, ours, {"old/b": "b\n", "dos": b"1\r\n2\r\n4\r\n"})
    git("config", "merge.directoryRenames", "true")
    git("config", "merge.renormalize", "true")

    assert merge(run).status == 0

    assert show(git, "main", "%T") == show(git, merge_by_git(git, "topic", start), "%T")
    assert (git("show", "main:new/b"), git("show", "main:dos")) == ("b", "1\n2\n4")


@pytest.mark.slow
def test_prepare_commit_msg_amends_a_fix_and_a_merge_as_it_does_gits(run, model, repo, git):
    script(repo, ".git/hooks/prepare-commit-msg", 'printf "\\nSource: %s\\n" "$2" >> "$1"')

    def last_line(ref):
        return show(git, ref, "%B").splitlines()[-1]

    assert last_line(fix(run, model)) == last_line(commit_by_git(repo, git, CALC_FIX))
    git("branch", "-D", "by-git")
    start = diverge(repo)
    assert merge(run).status == 0
    assert last_line("main") == last_line(merge_by_git(git, "topic", start)) == "Source: merge"


@pytest.mark.parametrize("rule", ["-merge", "merge=never"])
def test_what_git_would_not_merge_is_a_conflict(run, repo, git, rule):
    git("config", "merge.never.driver", "false")
    repo.commit({".gitattributes": f"data {rule}\n", "data": "1\n2\n3\n4\n5\n"})
    diverge(repo, {"data": "0\n2\n3\n4\n5\n"}, {"data": "1\n2\n3\n4\n6\n"})
    merge_by_git(git, "topic", status=1)

    assert merge(run).json["rejected"][0]["outcome"] == "conflict"


@pytest.mark.slow
def test_the_worker_is_told_the_convention_and_a_subject_is_mended(run, model, repo, git):
    script(repo, ".git/hooks/commit-msg", f'{CONVENTION}\necho "Change-Id: 7" >> "$1"')

    result = run.fix("--into", "main")

    fixed = result.json["commit"]
    assert show(git, fixed, "%s") == "fix: double(3) gives 9"
    assert "became 'fix: double(3) gives 9'" in result.json["warnings"][-1]
    theirs = commit_by_git(repo, git, {"more": ""}, show(git, fixed, "%B").rpartition("\n")[0])
    assert show(git, fixed, "%B") == show(git, theirs, "%B")
    assert "Begin with fix:" in str(model.calls("worker")[0].body)


@pytest.mark.slow
def test_a_refusal_goes_back_to_the_worker(run, model, repo, git):
    script(repo, ".git/hooks/commit-msg", 'grep -q ^CALC-1 "$1" || { echo No ticket; exit 1; }')
    model["worker", 2] = [finish(title="CALC-1 Double")]

    assert show(git, fix(run, model), "%s") == "CALC-1 Double"
    assert "No ticket" in str(model.calls("worker", hop=2)[0].body["messages"])


@pytest.mark.needs("bwrap")
def test_a_hook_runs_from_the_base_and_not_on_the_host(run, model, repo, git, tmp_path):
    refuse = "! git diff --cached | grep -q '^+.*x \\* 2' || { echo No doubling; exit 1; }"
    script(repo, "githooks/pre-commit", f"touch {tmp_path}/ran\n{refuse}")
    repo.commit({})
    git("config", "core.hooksPath", "githooks")
    model["worker"] = [write(CALC_FIX | {"githooks/pre-commit": "#!/bin/sh\n"}), finish()]

    result = run.fix("--max-hops", "1", sandbox=True)

    assert "The pre-commit hook refuses the commit:\nNo doubling" in result.json["reason"]
    assert (repo.branches(), (tmp_path / "ran").exists()) == (["main"], False)
    repo.write(CALC_FIX)
    git("commit", "-am", "Double", status=1)


@pytest.mark.slow
def test_a_hooks_own_edits_are_never_committed_untested(run, model, repo, git):
    script(repo, ".git/hooks/pre-commit", "sed -i 's/ *$//' calc.py; git add calc.py")
    model["worker", 2] = [write(CALC_FIX), finish()]
    untidy = {"calc.py": CALC_FIX["calc.py"].replace("* 2", "* 2  ")}

    fixed = fix(run, model, untidy)

    assert show(git, fixed, "%T") == show(git, commit_by_git(repo, git, CALC_FIX | untidy), "%T")


def test_hooks_in_huskys_layout_judge_a_merge_as_they_do_gits(run, repo, git, monkeypatch):
    repo.commit({".husky/commit-msg": CONVENTION, ".gitignore": CALC[".gitignore"] + "_/\n"})
    tip = diverge(repo)
    repo.write({".husky/_/h": 'sh -e "$(dirname "$(dirname "$0")")/$(basename "$0")" "$@"\n'})
    script(repo, ".husky/_/commit-msg", '. "$(dirname "$0")/h"')
    script(repo, ".husky/_/pre-commit", "exit 1")  # Git does not run this one for a merge.
    script(repo, ".husky/_/pre-merge-commit", "echo Frozen; exit 1")
    script(repo, ".husky/_/post-merge", "true")
    git("config", "core.hooksPath", ".husky/_")
    merge_by_git(git, "topic", status=1)

    refused = merge(run)
    (refusal,) = refused.json["rejected"]
    assert (refusal["outcome"], git("rev-parse", "main")) == ("commit_refused", tip)
    assert "Frozen" in refusal["reason"]
    assert "are not run: post-merge" in refused.err

    (repo.path / ".husky/_/pre-merge-commit").unlink()
    assert merge(run).status == 0
    assert show(git, "main", "%s") == "chore: merge topic into main"


@pytest.mark.needs("bwrap")
def test_hooks_in_gits_settings_run_in_the_sandbox_alone(run, repo, git, tmp_path):
    script(repo, "subject.sh", f"touch {tmp_path}/ran\n{CONVENTION}")
    repo.commit({})
    diverge(repo, theirs={"subject.sh": "#!/bin/sh\n"})
    for name, command, events in (
        ("subject", "./subject.sh", ["commit-msg", "pre-push"]),
        ("after", f"touch {tmp_path}/ran; :", ["post-merge", "reference-transaction"]),
        ("off", "false", ["pre-merge-commit"]),
    ):
        git("config", "--global", f"hook.{name}.command", command)
        for event in events:
            git("config", "--global", "--add", f"hook.{name}.event", event)
    git("config", "hook.off.enabled", "false")

    result = merge(run, sandbox=True)

    assert (result.status, show(git, "main", "%s")) == (0, "chore: merge topic into main")
    assert "are not run: post-merge, pre-push, reference-transaction" in result.err
    assert not (tmp_path / "ran").exists()  # Only git 2.54 and later would run them.


def test_a_hook_that_cannot_run_stops_the_landing_until_it_is_waived(run, repo, git, monkeypatch):
    diverge(repo)
    script(repo, ".git/hooks/commit-msg", "no-such-program")

    result = merge(run)
    assert (result.status, "cannot run in the sandbox" in result.err) == (2, True)

    monkeypatch.setenv("MERGEWRIGHT_COMMIT__HOOKS", "false")
    result = merge(run)
    assert (result.status, "are not run: commit-msg" in result.err) == (0, True)


def test_doctor_lists_what_applies(run, repo, git):
    script(repo, ".git/hooks/commit-msg", CONVENTION)
    script(repo, ".git/hooks/pre-push", "true")
    git("config", "core.autocrlf", "input")

    (found,) = [each for each in run(*run.checked("doctor")).objects if each["check"] == "git"]

    assert found["status"] == "warning"
    for words in ("Ada <ada@", "sandbox: commit-msg", "not run: pre-push", "core.autocrlf=input"):
        assert words in found["detail"]
