"""Prints the result of `resolve`."""

from offloadarch.builds.emit import EMITTERS
from offloadarch.builds.emit.values import Values
from offloadarch.commands import output
from offloadarch.commands.resolve.command import resolve
from offloadarch.commands.resolve.options import ResolveRequest
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure
from offloadarch.support.wording import escaped, listed


def run(request: ResolveRequest) -> None:
    if request.compress and (request.tool is not None or request.format not in ("flags", "json")):
        reason = "--compress adds compiler flags, and this output has none."
        raise failure("bad-option", "compress", reason, "Use it with --format flags or json, and without --for.")
    if request.tool is None:
        output.result(render(request.resolve._replace(compress=request.compress), request.format, request.explain))
        return
    from offloadarch.commands.env import text as steer

    steer.words(request.resolve, request.tool, request.format)


def render(request: Request, form: str, explain: bool = False) -> str:
    """Resolve a request, print its notes, and return its list in this format."""
    resolution = resolve(request)
    text = EMITTERS[form](Values(resolution, request.selection, output.as_flag))
    if explain:
        for target in resolution.targets:
            output.say(escaped(f"note: {target} comes from {listed(resolution.origins[target])}."))
    output.notes(resolution.details)
    return text
