"""Prints what `resolve --for`, `env` and `run` have to say."""

from collections.abc import Sequence

from offloadarch.builds.steering.shells import Shell
from offloadarch.commands import output
from offloadarch.commands.env import command as steer
from offloadarch.commands.run import command as run_command
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure


def words(request: Request, tool: str, form: str) -> None:
    if form not in ("lines", "space", "json"):
        reason = f"a tool has a spelling of its own, so it does not go with the format {form}."
        raise failure("bad-option", form, reason, "Give {} lines, space or json.", "format")
    steering = steer.steer(request, tool)
    output.notes(steering.details)
    if form == "json":
        output.document(steering.details, tool=steering.tool.name, targets=steering.targets, words=steering.words)
    elif form == "space":
        output.lines([" ".join(steering.words)])
    else:
        output.lines(steering.words)


def env(request: Request, tool: str | None, shell: Shell | None, own_variables: Sequence[str] = ()) -> None:
    lines, notes = steer.env(steer.SteerRequest(request, tool, own_variables), shell)
    output.notes(notes)
    output.lines(lines)


def run(
    request: Request,
    tool: str | None,
    command: Sequence[str],
    own_variables: Sequence[str] = (),
    verify: Sequence[str] = (),
) -> None:
    run_command.run(steer.SteerRequest(request, tool, own_variables), command, verify, output.notes)
