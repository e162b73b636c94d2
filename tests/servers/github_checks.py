"""The local GitHub keeps check runs here, and the jobs and logs of Actions."""

from tests.servers.github_routes import route
from tests.servers.github_spec import shape
from tests.servers.github_state import APPS, IDS, RefusalError

SHOWN = ("id", "name", "head_sha", "external_id", "status", "conclusion")


def add_job(repo, commit, name, workflow="CI", log="", annotations=()):
    """A failed job of Actions. Its check run has no title, summary or text."""
    run = {"id": next(IDS), "name": name, "status": "completed", "conclusion": "failure"}
    run |= {"workflow": workflow, "log": log, "annotations": list(annotations), "output": {}}
    repo.check_runs.setdefault(commit, []).append(run)


def find(repo, number):
    return next(
        run for runs in repo.check_runs.values() for run in runs if run["id"] == int(number)
    )


def show(run):
    output = {key: value for key, value in run["output"].items() if key != "annotations"}
    app = {"slug": "github-actions" if "workflow" in run else "wright"}
    return shape(
        "check-run", **{key: run[key] for key in SHOWN if key in run}, output=output, app=app
    )


def require(repo, call, permission):
    if call.login in APPS and permission not in repo.app_permissions:
        raise RefusalError(403, "Resource not accessible by integration")


def write(repo, call, run):
    if call.login not in APPS:
        raise RefusalError(403, "You must authenticate via a GitHub App.")
    require(repo, call, "checks")
    added = call.body["output"].get("annotations", [])
    if len(added) > 50 or len(call.body["output"]["summary"].encode()) > 65_535:
        raise RefusalError(422, "Validation Failed")
    run |= call.body | {"annotations": run["annotations"] + added}
    return show(run)


@route("POST", "/check-runs", 201)
def create_check_run(repo, call):
    shown = write(repo, call, run := {"id": next(IDS), "annotations": []})
    repo.check_runs.setdefault(run["head_sha"], []).append(run)
    return shown


@route("PATCH", "/check-runs/{check_run_id}")
def update_check_run(repo, call, check_run_id):
    return write(repo, call, find(repo, check_run_id))


@route("GET", "/commits/{ref}/check-runs")
def check_runs(repo, call, ref):
    name = call.query.get("check_name")
    found = [run for run in repo.check_runs.get(ref, []) if name in (None, run["name"])]
    if call.query.get("filter") != "all":
        found = list({run["name"]: run for run in found}.values())
    return {"total_count": len(found), "check_runs": call.page(found, show)}


@route("GET", "/check-runs/{check_run_id}/annotations")
def annotations(repo, call, check_run_id):
    found = find(repo, check_run_id)["annotations"]
    return call.page(found, lambda each: shape("check-annotation", **each))


@route("GET", "/actions/jobs/{job_id}")
def job(repo, call, job_id):
    require(repo, call, "actions")
    run = find(repo, job_id)
    return shape("job", id=run["id"], name=run["name"], workflow_name=run["workflow"])


@route("GET", "/actions/jobs/{job_id}/logs", 302)
def job_log(repo, call, job_id):
    require(repo, call, "actions")
    call.headers["Location"] = f"{repo.url.removesuffix(repo.name)}storage/{repo.name}/{job_id}"
