"""The command that offloadarch_verify, or a Meson test, runs on a built file."""

import argparse
import os
import sys
from collections.abc import Sequence

from offloadarch.bridge.work_folder import WorkFolder
from offloadarch.commands.verify.command import VerifyRequest, verify
from offloadarch.support.errors import as_error
from offloadarch.support.notes import texts
from offloadarch.support.wording import escaped


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    request = VerifyRequest(
        paths=tuple(options.files),
        expect=" ".join(options.expect) if options.expect else None,
        covers=" ".join(options.covers) if options.covers else None,
        languages=tuple(options.languages.split()),
    )
    try:
        if options.work:
            WorkFolder(options.work).load_catalog()
        verification = verify(request)
        for note in verification.notes:
            print(f"offloadarch: note: {escaped(note)}", file=sys.stderr)
        if verification.error:
            raise verification.error
    except Exception as caught:
        return _report(caught, options.cmake, options.warn)
    if options.build and "-generic" in f"{request.expect} {request.covers}":
        for warning in _warnings_on_generics(options):
            print(f"offloadarch: warning: {escaped(warning)}", file=sys.stderr)
    return 0


def _warnings_on_generics(options: argparse.Namespace) -> Sequence[str]:
    """Return a warning if device code reads its processor's name. Trouble in finding that out never fails a build."""
    from offloadarch.bridge import build_target
    from offloadarch.commands.compare import name_reads

    try:
        objects = build_target.objects(options.objects, options.files)
        return texts(name_reads.warnings(options.build, objects, os.path.join(options.work, "name-reads")))
    except Exception as caught:
        return [f"it is unknown whether device code reads its processor's name: {as_error(caught).reason}"]


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("offloadarch's verify", allow_abbrev=False)
    parser.add_argument("files", nargs="*")
    parser.add_argument("--expect", action="append", help="the files hold exactly these targets")
    parser.add_argument("--covers", action="append", help="the files load on every GPU of these targets")
    parser.add_argument("--warn", action="store_true", help="a failure is only a warning")
    # The rest comes from our own CMake and Meson files.
    parser.add_argument("--languages", default="", help=argparse.SUPPRESS)
    parser.add_argument("--cmake", action="store_true", help=argparse.SUPPRESS)
    for option in ("--work", "--build", "--objects"):
        parser.add_argument(option, help=argparse.SUPPRESS)
    return parser


def _report(caught: Exception, in_cmake: bool, warn_only: bool) -> int:
    """Print a failure, and return the exit status."""
    error = as_error(caught)
    text = escaped(error.text(lambda _: "COVERS" if in_cmake else "--covers"))
    if warn_only:
        print(f"offloadarch: warning: {text}", file=sys.stderr)
        return 0
    if in_cmake:
        text += " To build all the same, set OFFLOAD_ARCH_VERIFY to WARN or OFF."
    print(f"offloadarch: error: {text}", file=sys.stderr)
    return error.exit_code
