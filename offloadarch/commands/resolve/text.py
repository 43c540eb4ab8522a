"""Prints the result of `resolve`."""

from offloadarch.builds.emit import EMITTERS
from offloadarch.builds.emit.values import Values
from offloadarch.commands import output
from offloadarch.commands.resolve.command import resolve, steer
from offloadarch.commands.resolve.options import ResolveRequest
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure
from offloadarch.support.options import as_flag
from offloadarch.support.wording import escaped, listed


def run(request: ResolveRequest) -> None:
    if request.compress and (request.tool is not None or request.format not in ("flags", "json")):
        reason = "--compress adds compiler flags, and this output has none."
        raise failure("bad-option", "compress", reason, "Use it with --format flags or json, and without --for.")
    if request.tool is None:
        output.result(render(request.resolve._replace(compress=request.compress), request.format, request.explain))
    else:
        _print_words(request.resolve, request.tool, request.format)


def _print_words(request: Request, tool: str, form: str) -> None:
    if form not in ("lines", "space", "json"):
        reason = f"a tool has a spelling of its own, so it does not go with the format {form}."
        raise failure("bad-option", form, reason, "Give {} lines, space or json.", "format")
    steering = steer(request, tool)
    output.notes(steering.details)
    if form == "json":
        output.document(steering.details, tool=steering.tool.name, targets=steering.targets, words=steering.words)
    elif form == "space":
        output.lines([" ".join(steering.words)])
    else:
        output.lines(steering.words)


def render(request: Request, form: str, explain: bool = False) -> str:
    """Resolve a request, print its notes, and return its list in this format."""
    resolution = resolve(request)
    text = EMITTERS[form](Values(resolution, request.selection, as_flag))
    if explain:
        for target in resolution.targets:
            output.say(escaped(f"note: {target} comes from {listed(resolution.origins[target])}."))
    output.notes(resolution.details)
    return text
