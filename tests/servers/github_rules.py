"""The local GitHub holds merges and pushes to a branch's rules here, and runs its merge queue.

`tests/bot/test_github_rules.py` names the sources. Nobody's commits are checked for signatures.
"""

from tests.servers.github_routes import route
from tests.servers.github_spec import shape
from tests.servers.github_state import RefusalError

PASSING = ("success", "neutral", "skipped")
REVIEW = {
    "dismiss_stale_reviews_on_push": False,
    "require_code_owner_review": False,
    "require_last_push_approval": False,
    "required_approving_review_count": 1,
    "required_review_thread_resolution": False,
}
QUEUE = {
    "check_response_timeout_minutes": 60,
    "grouping_strategy": "ALLGREEN",
    "max_entries_to_build": 5,
    "max_entries_to_merge": 5,
    "merge_method": "SQUASH",
    "min_entries_to_merge": 1,
    "min_entries_to_merge_wait_minutes": 5,
}


def checks(*names, strict=False):
    """The parameters of the rule `required_status_checks`."""
    listed = [{"context": name} for name in names]
    return {"required_status_checks": listed, "strict_required_status_checks_policy": strict}


def unmet_checks(repo, commit):
    required = repo.rules.get("required_status_checks", checks())["required_status_checks"]
    runs = {run["name"]: run.get("conclusion") for run in repo.check_runs.get(commit, [])}
    statuses = {name: each["state"] for name, each in repo.statuses.get(commit, {}).items()}
    unmet = []
    for name in (each["context"] for each in required):
        states = [found[name] for found in (runs, statuses) if name in found]
        if not states or any(state not in PASSING for state in states):
            unmet.append(
                f'Required status check "{name}" is {"failing" if states else "expected"}.'
            )
    return unmet


def review_decision(repo, pull):
    if not (needed := repo.rules.get("pull_request", {}).get("required_approving_review_count")):
        return None
    latest = {
        review["user"]["login"]: review["state"]
        for review, _ in pull.reviews
        if review["state"] != "COMMENTED" and review["user"]["login"] in repo.writers
    }
    if "CHANGES_REQUESTED" in latest.values():
        return "CHANGES_REQUESTED"
    return "APPROVED" if [*latest.values()].count("APPROVED") >= needed else "REVIEW_REQUIRED"


def is_behind(repo, pull):
    rule = repo.rules.get("required_status_checks", checks())
    behind = repo.git("merge-base", "--is-ancestor", pull.base, pull.head) is None
    return rule["strict_required_status_checks_policy"] and behind


def violations(repo, pull):
    found = unmet_checks(repo, pull.head)
    if review_decision(repo, pull) not in (None, "APPROVED"):
        found.append("At least 1 approving review is required by reviewers with write access.")
    if "update" in repo.rules:
        found.append("Cannot update this protected ref.")
    return found


def merge_state(repo, pull):
    """It is the same for those who may bypass the rules."""
    if not merged_tree(repo, pull.base, pull.head):
        return "DIRTY"
    if is_behind(repo, pull):
        return "BEHIND"
    return "BLOCKED" if violations(repo, pull) else "CLEAN"


def method_violations(repo, method):
    allowed = repo.rules.get("pull_request", {}).get("allowed_merge_methods", [method])
    if method not in allowed or (method == "merge" and "required_linear_history" in repo.rules):
        return [f"{method.title()} commits are not allowed on this branch."]
    if method == "rebase" and "required_signatures" in repo.rules:
        return ["Base branch requires signed commits. Rebase merges cannot be automatically signed"]
    return []


def merged_tree(repo, ours, theirs):
    return repo.git("merge-tree", "--write-tree", ours, theirs)


def merged_commit(repo, pull, method, onto):
    """Each method makes new commits, also where a fast-forward would do."""

    def commit(tree, *parents):
        if not tree:
            raise RefusalError(405, "Pull Request is not mergeable")
        flags = [word for parent in parents for word in ("-p", parent)]
        who = ["-c", "user.name=GitHub", "-c", "user.email=noreply@example.invalid"]
        return repo.git(*who, "commit-tree", tree, *flags, "-m", f"{pull.title} (#{pull.number})")

    if method != "rebase":
        parents = [onto, pull.head] if method == "merge" else [onto]
        return commit(merged_tree(repo, onto, pull.head), *parents)
    for each in repo.git("rev-list", "--reverse", "--no-merges", f"{onto}..{pull.head}").split():
        onto = commit(merged_tree(repo, commit(f"{onto}^{{tree}}", f"{each}^"), each), onto)
    return onto


def land(repo, pull, commit, by):
    repo.git("update-ref", f"refs/heads/{pull.base}", commit)
    repo.mark_merged(pull, commit)
    repo.follow_branches()
    repo.emit("push", by)


@route("GET", "/rules/branches/{branch}")
def branch_rules(repo, call, branch):
    rules = repo.rules if branch == "main" and not repo.classic else {}
    listed = [
        {"type": kind, "ruleset_id": 1} | ({"parameters": parameters} if parameters else {})
        for kind, parameters in rules.items()
    ]
    return call.page(listed, dict)


@route("PUT", "/pulls/{pull_number}/merge")
def merge(repo, call, pull_number):
    pull, method = repo.issue(pull_number), call.body.get("merge_method", "merge")
    if pull.closed or pull.draft:
        raise RefusalError(405, "Pull Request is not mergeable")
    if call.body.get("sha", pull.head) != pull.head:
        raise RefusalError(409, "Head branch was modified. Review and try the merge again.")
    if repo.busy_merges:
        repo.busy_merges -= 1
        raise RefusalError(405, "Base branch was modified. Review and try the merge again.")
    if method not in repo.merge_methods:
        raise RefusalError(405, f"{method.title()} merges are not allowed on this repository.")
    broken = violations(repo, pull) + method_violations(repo, method)
    broken += ["Head branch is out of date."] * is_behind(repo, pull)
    broken += ["Changes must be made through the merge queue"] * ("merge_queue" in repo.rules)
    if broken and call.login not in repo.bypassers:  # They need not ask for it.
        raise RefusalError(405, "\n\n".join(["Repository rule violations found", *broken]))
    commit = merged_commit(repo, pull, method, repo.git("rev-parse", pull.base))
    land(repo, pull, commit, call.login)
    return shape("pull-request-merge-result", sha=commit, merged=True)


def state(repo, pull):
    """The answer to the GraphQL query about merging."""
    classic = repo.classic and {
        "requiresLinearHistory": "required_linear_history" in repo.rules,
        "requiresSignatures": "required_signatures" in repo.rules,
    }
    return {
        "isInOrganization": repo.in_organisation,
        "mergeCommitAllowed": "merge" in repo.merge_methods,
        "squashMergeAllowed": "squash" in repo.merge_methods,
        "rebaseMergeAllowed": "rebase" in repo.merge_methods,
        "pullRequest": {
            "id": f"{repo.name}#{pull.number}",
            "mergeStateStatus": merge_state(repo, pull),
            "reviewDecision": review_decision(repo, pull),
            "isMergeQueueEnabled": "merge_queue" in repo.rules,
            "isInMergeQueue": pull.number in repo.merge_groups,
            "baseRef": {"refUpdateRule": classic or None},
        },
    }


def push_list(repo, by):
    """The answer to the GraphQL query about who may push. Only an App is told that it may not."""
    if by not in repo.rule_readers and by.endswith("[bot]"):
        return {"errors": [{"type": "FORBIDDEN", "message": "Resource not accessible"}]}
    actors = [
        {"login": each}
        if isinstance(each, str)
        else each and {"members": {"nodes": [{"login": member} for member in each]}}
        for each in repo.push_list or ()
    ]
    rule = by in repo.rule_readers and {
        "restrictsPushes": repo.push_list is not None,
        "pushAllowances": {"nodes": [{"actor": each} for each in actors]},
    }
    base = {"branchProtectionRule": rule or None}
    return {"data": {"repository": {"pullRequest": {"baseRef": base}}}}


def enqueue(repo, pull, head, by):
    """The errors, if there are any."""
    moved = ["Expected head oid does not match."] * (head != pull.head)
    if errors := moved + violations(repo, pull):
        return errors
    onto = [repo.git("rev-parse", pull.base), *repo.merge_groups.values()][-1]
    group = merged_commit(repo, pull, repo.rules["merge_queue"]["merge_method"].lower(), onto)
    repo.git("update-ref", f"refs/heads/gh-readonly-queue/{pull.base}/pr-{pull.number}", group)
    repo.merge_groups[pull.number] = group
    repo.emit("merge_group", by)
    return []


def work_queue(repo):
    """Land each group, from the front, on which every required check has reported and passed."""
    for number, group in list(repo.merge_groups.items()):
        if unmet_checks(repo, group):
            return
        land(repo, repo.issue(number), repo.merge_groups.pop(number), "github-merge-queue[bot]")
