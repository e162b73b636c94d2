"""This module defines the arguments and flags that several commands take."""

from typing import Annotated

from typer import Argument, Option

RunId = Annotated[str, Argument(metavar="RUN", help="A run's id, or the start of it.")]
Json = Annotated[bool, Option("--json", help="One JSON object a line; progress on stderr.")]
Repo = Annotated[str, Option("--repo", metavar="PATH|URL", help="The repository.")]
Base = Annotated[
    str | None, Option("--base", metavar="REF", help="Default: the checked-out commit.")
]
Check = Annotated[
    str | None,
    Option("--check", metavar="CMD", help="The test command, or `none`. Default: detected."),
]
Install = Annotated[
    bool,
    Option("--install", help="Run `setup` on the change, with the network, and test its packages."),
]
NoSandbox = Annotated[
    bool, Option("--no-sandbox", help="Run commands unconfined, with your own permissions.")
]
Jobs = Annotated[int | None, Option("--jobs", min=1, metavar="N", help="Agents at work at once.")]
Model = Annotated[str | None, Option("--model", metavar="ID", help="Plans and works.")]
Detach = Annotated[bool, Option("--detach", help="Leave the work to `mergewright worker`.")]
MaxHops = Annotated[
    int | None, Option("--max-hops", min=1, metavar="N", help="Attempts in a row at one contract.")
]
MaxSteps = Annotated[
    int | None, Option("--max-steps", min=1, metavar="N", help="Model calls in one hop.")
]
MaxCost = Annotated[float | None, Option("--max-cost", metavar="USD", help="Dollars for one run.")]
Deadline = Annotated[
    str | None, Option("--deadline", metavar="20m", help="Agent time for one contract.")
]
Quick = Annotated[bool, Option("--quick", help="Run only the tests that reach the change.")]
