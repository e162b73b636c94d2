"""This adapter reads `node --test`, and the runners that `hooks/preload.cjs` joins."""

import re

from worktrees.checks.events import read_events
from worktrees.checks.runner import CommandContext, Results, Runner

_PRELUDE = r"""
export NODE_OPTIONS="--require \"$MERGEWRIGHT_HOOKS/preload.cjs\" ${NODE_OPTIONS-}"
"""
# Node chooses its reporters before it preloads anything, so they go on its command line.
# The shim also puts back the preload, where a script has replaced NODE_OPTIONS.
_NODE = r"""
[[ ${NODE_OPTIONS-} == *"$MERGEWRIGHT_HOOKS"* ]] ||
    export NODE_OPTIONS="--require \"$MERGEWRIGHT_HOOKS/preload.cjs\" ${NODE_OPTIONS-}"
[[ " $* " == *" --test "* && ( $1 == -* || $1 == */tsx ) ]] || exec "$real" "$@"
args=()
while (($#)); do
    case $1 in
        --test-reporter | --test-reporter-destination) shift ;;
        --test-reporter=* | --test-reporter-destination=*) ;;
        --test) args+=(--test --test-reporter=spec --test-reporter-destination=stdout
            "--test-reporter=$MERGEWRIGHT_HOOKS/node.cjs" --test-reporter-destination=stderr) ;;
        *) args+=("$1") ;;
    esac
    shift
done
exec "$real" "${args[@]}"
"""
# Neither jest nor vitest tells a reporter of this.
_UNDER_COVERED = re.compile(r"^(Jest: .* threshold .* not met|ERROR: Coverage .* not meet)", re.M)


def read(context: CommandContext, results: Results) -> None:
    for runner in ("node", "jest", "vitest", "mocha", "tape", "ava"):
        read_events(context, results, runner)
    if results.runners & {"jest", "vitest"} and _UNDER_COVERED.search(context.printed):
        results.failed_otherwise = True


RUNNER = Runner(read, _PRELUDE, {"node": _NODE})
