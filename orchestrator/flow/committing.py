"""This stage makes a run's one commit, and sends back work that the user's git would refuse."""

from agents.briefs import Objection
from orchestrator.changes.committer import CommitRefusedError, Committer, identity
from orchestrator.flow.commit_message import branch_name, commit_message
from orchestrator.flow.context import Context
from orchestrator.flow.rework import send_back
from orchestrator.records.events import EventKind
from orchestrator.records.run import Candidate, Job

_ADVICE = "Mend what it names. The `title` that you finish with becomes the commit's subject."


async def squash(context: Context, tree: str, *, draft: bool) -> str:
    """One commit of exactly that tree. It follows a draft, so that no push is ever forced."""
    run, mirror, options = context.run, context.mirror, context.settings.commit
    (message, *others), parent = _messages(context, draft=draft), run.pushed or run.base
    # A signature or a hook may differ each time, so the commit is kept under a name that does not.
    name = await mirror.commit(
        tree, [parent], message, author=(options.name, options.email), when=run.created
    )
    name += "-signed" if mirror.config.signs else ""
    if not (commit := (await context.snapshots.latest()).get(name)):
        commit = await _committer(context).commit(
            tree, [parent], message, alternatives=others, when=run.created
        )
        used = (await mirror.git("log", "-1", "--format=%B", commit)).partition("\n")[0]
        if used != (first := message.partition("\n")[0]):
            await context.record.warn(f"For your git hooks, the subject {first!r} became {used!r}.")
    await context.snapshots.keep(name, commit, parent)
    return commit


async def sent_back_by_git(context: Context, candidate: Candidate, job: Job) -> bool:
    """Ask before the review is paid for, and while the worker can still mend it."""
    run, (message, *others) = context.run, _messages(context, draft=False)
    try:
        await _committer(context).vet(
            candidate.tree, [run.pushed or run.base], message, alternatives=others
        )
    except CommitRefusedError as error:
        refusal = Objection(kind="commit_refused", message=error.cause.strip(), evidence=_ADVICE)
        await context.record.log(EventKind.HOP_REJECTED, send_back(run, job, [refusal]), job)
        return True
    return False


def _committer(context: Context) -> Committer:
    run = context.run
    return Committer(context.pool, context.settings.commit, run.branch or branch_name(run))


def _messages(context: Context, *, draft: bool) -> list[str]:
    """The run's message, and then the same under other subjects, for a hook that refuses it."""
    run, options = context.run, context.settings.commit
    name, email = identity(context.mirror, options)
    options = options.model_copy(update={"name": name, "email": email})
    runs = [run, *(run.model_copy(update={"jobs": [job]}) for job in run.jobs)]
    subjects = [commit_message(each, options, draft=draft).partition("\n")[0] for each in runs]
    first = subjects[0]
    subjects.append(f"fix: {first[:1].lower()}{first[1:]}")
    body = commit_message(run, options, draft=draft).partition("\n")[2]
    return [f"{subject}\n{body}" for subject in subjects]
