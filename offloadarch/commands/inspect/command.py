"""The `inspect` command: says what built files hold."""

from collections.abc import Iterable

from offloadarch.commands.inspect.options import InspectRequest
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.commands.resolve.command import resolve
from offloadarch.commands.resolve.world import Host
from offloadarch.core import loading
from offloadarch.core.loading import NEWEST
from offloadarch.core.target_id import TargetId, facts
from offloadarch.judge import inspection, paths
from offloadarch.judge.inspection import Inspection, Questions
from offloadarch.selection.gpus import gpus_in
from offloadarch.selection.items import plain_ids
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress


def inspect(request: InspectRequest, progress: Progress = iter) -> Inspection:
    load_catalog()
    if not request.paths:
        raise failure("bad-option", "paths", "there is no file to inspect.", "Name one.")
    notes: list[Note] = []
    questions = _questions_of_build(request) if request.from_build else _questions_of_user(request, notes)
    found = paths.read_all(request.paths, progress, finds_stubs=bool(questions.gpus))
    return inspection.judge(found, questions, notes)


def _questions_of_build(request: InspectRequest) -> Questions:
    """Return what a build asks. Its lists are already resolved, so they hold only target IDs."""
    expected = None if request.expect is None else plain_ids(request.expect)
    gpus = None if request.runs_on is None else _gpus_that_load(plain_ids(request.runs_on))
    return Questions(expected, gpus, together=True, vendors=request.vendors)


def _gpus_that_load(targets: Iterable[TargetId]) -> list[TargetId]:
    concrete = (target for target in targets if facts(target).kind != "spirv")
    return sorted({gpu for target in concrete for gpu in loading.rule(target).gpus(target)})


def _questions_of_user(request: InspectRequest, notes: list[Note]) -> Questions:
    """Resolve the user's selections, and add what there is to say about them to `notes`."""
    expected, gpus, runtime = None, None, NEWEST
    if request.expect is not None:
        resolution = resolve(Request(request.expect))
        expected = resolution.targets
        notes += resolution.details
    if request.runs_on is not None:
        host = Host(Request(""))
        gpus, remarks = gpus_in(request.runs_on, host)
        notes += remarks
        this_machine = host.detected()
        if this_machine:
            runtime = this_machine.runtime("nvidia")
    return Questions(expected, gpus, runtime=runtime)
