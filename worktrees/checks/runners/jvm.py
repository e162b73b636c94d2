"""This adapter keeps Maven and Gradle going after a failure, and notices a run that broke off.

Their results are JUnit files in the worktree, which junit.py reads.
"""

import re

from worktrees.checks.runner import CommandContext, Results, Runner

# Maven refuses a stored package whose mirror is not in its settings, which commands never see.
_PRELUDE = r"""
export MAVEN_OPTS="${MAVEN_OPTS-} -Dmaven.test.failure.ignore=true"
MAVEN_OPTS+=" -Daether.enhancedLocalRepository.trackingFilename=_untracked"
"""
_GRADLE = re.compile(r"((?:^|[;&|(]\s*)(?:\S*/)?gradlew?)(?= )(?!.* --continue\b)")
_MAVEN_RAN = re.compile(r"^(?:\[\w+\] )?Tests run: \d+, Failures: ", re.MULTILINE)
_BROKEN = {
    "maven": re.compile(
        r"^\[ERROR\] (?:Failed to execute goal (?:on project|\S*(?:compiler|surefire|kotlin)-)"
        r"|Plugin \S+ or one of its dependencies).*|^(?:\[ERROR\] )?The forked VM terminated.*",
        re.MULTILINE,
    ),
    "gradle": re.compile(
        r"^Execution failed for task '\S*(?:compile\w*|[tT]est)'.*\n> (?!There were failing).*",
        re.MULTILINE,
    ),
}


def keep_going(command: str) -> str:
    return _GRADLE.sub(r"\1 --continue", command)


def read(context: CommandContext, results: Results) -> None:
    if _MAVEN_RAN.search(context.printed):
        results.runners.add("maven")
    for runner, pattern in _BROKEN.items():
        if found := pattern.search(context.printed):
            results.runners.add(runner)
            cause = " ".join(found[0].split())[:300]
            results.problems.append(f"{runner.title()} did not run every test: {cause}")


RUNNER = Runner(read, _PRELUDE, rewrite=keep_going)
