"""Writes the files of `emit`."""

from offloadarch.builds.emit.headers import write as write_headers
from offloadarch.commands import output
from offloadarch.commands.emit.options import CMakeRequest, HeadersRequest, MesonRequest
from offloadarch.commands.resolve.command import resolve
from offloadarch.commands.resolve.text import render
from offloadarch.support.files import write_text


def cmake(request: CMakeRequest) -> None:
    _write(request, "cmake module")


def meson(request: MesonRequest) -> None:
    _write(request, "meson snippet")


def headers(request: HeadersRequest) -> None:
    if request.resolve is None:
        write_headers(request.output)
        return
    resolution = resolve(request.resolve)
    output.notes(resolution.details)
    write_headers(request.output, resolution.targets, request.resolve.compiler_flags)


def _write(request: CMakeRequest | MesonRequest, form: str) -> None:
    text = render(request.resolve._replace(compress=request.compress), form)
    if request.output is None or request.output == "-":
        output.result(text)
    else:
        write_text(request.output, text)
