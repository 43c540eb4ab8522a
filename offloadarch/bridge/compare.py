"""The test that offloadarch_compare, or a line in a meson.build, adds to a project."""

import os
import sys
from collections.abc import Sequence
from typing import Annotated, NamedTuple

from offloadarch.bridge import build_target
from offloadarch.bridge.work_folder import WorkFolder
from offloadarch.commands import options
from offloadarch.support.errors import as_error
from offloadarch.support.notes import texts
from offloadarch.support.options import Option, repeatable
from offloadarch.support.wording import escaped

# CTest and Meson both report a test that ends with this status as skipped.
_SKIPPED = 77


class CompareTest(NamedTuple):
    files: Annotated[tuple[str, ...], repeatable("Compare only these Meson targets.", "PATH", positional=True)] = ()
    targets: Annotated[str | None, Option("The list to compare, in place of the build's.")] = None
    ignore: Annotated[tuple[str, ...], repeatable("Leave out these kernels.", "GLOB")] = ()
    jobs: Annotated[int | None, Option("Run this many compilers at once.")] = None
    build: Annotated[str, Option("The build folder.")] = ""
    work: Annotated[str, Option("Our own folder in it.")] = ""
    target_file: Annotated[str, Option("The file that describes a CMake target.")] = ""


def main(arguments: Sequence[str]) -> int:
    # The build may use another Python than the one that offloadarch is installed in, beside the packages that it needs.
    sys.path.append(os.path.realpath(__file__).rsplit(os.sep, 3)[0])
    try:
        _compare(options.make_request(CompareTest, options.read(CompareTest, arguments)))
    except Exception as caught:
        error = as_error(caught)
        if error.details[0].code == "empty-list":
            print(f"offloadarch: {escaped(error.reason)}")
            return _SKIPPED
        print(f"offloadarch: error: {escaped(error.text(_spelling))}", file=sys.stderr)
        return error.exit_code
    return 0


def _compare(test: CompareTest) -> None:
    from offloadarch.commands.compare import report
    from offloadarch.commands.compare.command import compare
    from offloadarch.commands.compare.options import CompareRequest

    WorkFolder(test.work).load_catalog()
    objects = build_target.objects(test.target_file, test.files) if test.target_file or test.files else None
    comparison = compare(CompareRequest((), test.build, test.targets, test.jobs, test.ignore, objects=objects))
    for text in texts(comparison.details, _spelling):
        print(f"offloadarch: note: {escaped(text)}", file=sys.stderr)
    print(*report.lines(comparison), sep="\n", flush=True)
    report.check(comparison)


def _spelling(option: str) -> str:
    if option == "ignore":
        return "IGNORE in offloadarch_compare, or --ignore"
    return f"`offloadarch compare -p BUILD_DIR --{option}`"
