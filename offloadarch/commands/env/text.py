"""Prints what `resolve --for` and `env` have to say."""

from offloadarch.commands import output
from offloadarch.commands.env import command as steer
from offloadarch.commands.env.options import EnvRequest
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


def run(request: EnvRequest) -> None:
    lines, notes = steer.env(request)
    output.notes(notes)
    output.lines(lines)
