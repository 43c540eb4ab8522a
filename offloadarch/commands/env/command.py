"""The commands `env` and `resolve --for`, which spell a list for other people's builds."""

import os
import re
from collections.abc import Collection
from functools import cached_property

from offloadarch.builds.steering import own_variables, settings, shells
from offloadarch.builds.steering.environment import Build, environment
from offloadarch.builds.steering.settings import Steering
from offloadarch.commands.env.options import EnvRequest
from offloadarch.commands.resolve.command import resolve
from offloadarch.core.catalog import tools
from offloadarch.core.catalog.model import VendorName, Version
from offloadarch.selection.request import Request
from offloadarch.selection.resolution import Resolution
from offloadarch.support.notes import Note

_SECONDS_TO_ASK_NVCC = 30


class RequestedChoice:
    """The answers to one request. Each is worked out once, and only if a tool needs it."""

    def __init__(self, request: Request) -> None:
        self._request = request

    @cached_property
    def resolution(self) -> Resolution:
        return resolve(self._request)

    @cached_property
    def expanded(self) -> Resolution:
        return resolve(self._request._replace(generics="expand"))

    @cached_property
    def cuda_release(self) -> Version | None:
        """The newest release that --cuda allows, or else that of the request's nvcc or of the one on the PATH."""
        from offloadarch.core.catalog import releases
        from offloadarch.support import process

        if self._request.cuda:
            return releases.matching("cuda", self._request.cuda)[-1].minor
        programs = [command.program for command in self._request.compilers if command.model != "hip"]
        try:
            (outcome,) = process.run_all([[programs[0] if programs else "nvcc", "--version"]], _SECONDS_TO_ASK_NVCC)
        except OSError:
            return None
        release = re.search(r"release ([0-9]+)\.([0-9]+)", outcome.output)
        return (int(release[1]), int(release[2])) if release else None


def steer(request: Request, tool: str, vendors: Collection[VendorName] = ()) -> Steering:
    """Return the list in this tool's terms. If `vendors` are given, the tool builds only their targets."""
    choice = RequestedChoice(request)
    steering = settings.steer(tools.named(tool), choice, vendors)
    return steering._replace(details=(*choice.resolution.details, *steering.details))


def env(request: EnvRequest) -> tuple[list[str], tuple[Note, ...]]:
    """Return the lines that set the variables in the request's shell, or in the one in use, and the notes."""
    choice = RequestedChoice(request.resolve)
    steered = environment(choice, build_for(request, choice)._replace(portable=request.format == "dotenv"))
    return shells.assignments(request.format or shells.in_use(), steered.variables), steered.details


def build_for(request: EnvRequest, choice: RequestedChoice) -> Build:
    """Return what the request says about the build. Raises an error for a bad --for or --set."""
    build = Build(os.environ, tool=None if request.tool is None else tools.named(request.tool))
    if not request.own_variables:
        return build
    formats = own_variables.parse(request.own_variables)
    return build._replace(own_variables=own_variables.values(formats, choice.resolution))
