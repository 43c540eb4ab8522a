"""Runs `run` for one request."""

import time
from collections.abc import Callable, Sequence

from offloadarch.builds.steering.environment import environment
from offloadarch.commands.env.command import RequestedChoice, build_for
from offloadarch.commands.env.options import EnvRequest
from offloadarch.commands.run import launching
from offloadarch.commands.run.options import RunRequest
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note


def run(request: RunRequest, show: Callable[[Sequence[Note]], None]) -> None:
    """Run the command, and then check the paths in `verify`. Notes go to `show` as soon as they are known.

    With nothing to verify, or if the command fails, this process ends as the command does, and the call never returns.
    """
    command, verify = request.command, request.verify
    if not command:
        fix = "Give it after --: offloadarch run native -- make"
        raise failure("bad-option", "command", "there is no command.", fix)
    if "" in verify:
        raise failure("bad-option", "", "a path to verify is empty.", "Give {} a file or a folder.", "verify")
    choice = RequestedChoice(request.resolve)
    if verify and not choice.resolution.targets:
        raise failure("empty-list", "", "the list is empty, so there is nothing to verify.", "Leave out {}.", "verify")
    build = build_for(EnvRequest(request.resolve, tool=request.tool, own_variables=request.own_variables), choice)
    steered = environment(choice, build._replace(command=command))
    show(steered.details)
    variables = {**launching.callers_environment(), **steered.variables}
    if not verify:
        launching.become(steered.command, variables)

    # It is imported before the build, as that may be a pip that replaces our files.
    from offloadarch.commands.run import causes, verification

    started = time.time()
    launching.run_or_end(steered.command, variables)
    finished = causes.Finished(command, started, choice.resolution.targets, steered.variables["OFFLOAD_ARCH"])
    verification.verify(verify, finished, show)
