"""The test that offloadarch_compare, or a line in a meson.build, adds to a project."""

import argparse
import os
import sys
from collections.abc import Sequence

from offloadarch.bridge import build_target
from offloadarch.bridge.work_folder import WorkFolder
from offloadarch.support.errors import as_error
from offloadarch.support.notes import texts
from offloadarch.support.wording import escaped

# CTest and Meson both report a test that ends with this status as skipped.
_SKIPPED = 77


def main(arguments: Sequence[str]) -> int:
    options = _parser().parse_intermixed_args(arguments)
    # The build may use another Python than the one that offloadarch is installed in, beside the packages that it needs.
    sys.path.append(os.path.realpath(__file__).rsplit(os.sep, 3)[0])
    try:
        _compare(options)
    except Exception as caught:
        error = as_error(caught)
        if error.details[0].code == "empty-list":
            print(f"offloadarch: {escaped(error.reason)}")
            return _SKIPPED
        print(f"offloadarch: error: {escaped(error.text(_spelling))}", file=sys.stderr)
        return error.exit_code
    return 0


def _compare(options: argparse.Namespace) -> None:
    from offloadarch.commands.compare import report
    from offloadarch.commands.compare.command import compare
    from offloadarch.commands.compare.options import CompareRequest

    WorkFolder(options.work).load_catalog()
    objects = build_target.objects(options.objects, options.files) if options.objects or options.files else None
    comparison = compare(
        CompareRequest((), options.build, options.targets, options.jobs, tuple(options.ignore), objects=objects)
    )
    for text in texts(comparison.details, _spelling):
        print(f"offloadarch: note: {escaped(text)}", file=sys.stderr)
    print(*report.lines(comparison), sep="\n", flush=True)
    report.check(comparison)


def _spelling(option: str) -> str:
    return f"`offloadarch compare -p BUILD_DIR --{option}`"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("offloadarch's compare", allow_abbrev=False)
    parser.add_argument("files", nargs="*", help="compare only the sources of these Meson targets")
    parser.add_argument("--targets", help="the list to compare, in place of the build's")
    parser.add_argument("--ignore", action="append", default=[], help="leave out these kernels")
    parser.add_argument("-j", dest="jobs", type=int, help="run this many compilers at once")
    # The rest comes from our own CMake and Meson files.
    for option in ("--build", "--objects", "--work"):
        parser.add_argument(option, help=argparse.SUPPRESS)
    return parser
