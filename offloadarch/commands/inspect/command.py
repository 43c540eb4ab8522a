"""The `inspect` command: says what built files hold."""

from offloadarch.commands.inspect.options import InspectRequest
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.commands.named_machines import NamedMachines
from offloadarch.commands.resolve.command import resolve
from offloadarch.core.target_id import TargetId
from offloadarch.judge import inspection, reading
from offloadarch.judge.inspection import Inspection
from offloadarch.selection.items import plain_ids
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress
from offloadarch.support.wording import listed


def inspect(request: InspectRequest, progress: Progress = iter) -> Inspection:
    load_catalog()
    if not request.paths:
        raise failure("bad-option", "paths", "there is no file to inspect.", "Name one.")
    if request.from_build:
        return _of_build_target(request)
    expected, machines = None, None
    notes: list[Note] = []
    if request.expect is not None:
        resolution = resolve(Request(request.expect))
        expected = resolution.targets
        notes += resolution.details
    if request.runs_on is not None:
        named = NamedMachines(request.runs_on)
        machines = named.machines
        notes += named.notes
    has_runtimes = any(machine.runtimes or machine.is_here for machine in machines or ())
    contents = reading.read(request.paths, progress=progress, is_for_gpus=bool(machines), finds_runtimes=has_runtimes)
    found = inspection.inspect(contents, expected, machines)
    return found._replace(remarks=tuple(dict.fromkeys([*notes, *found.remarks])))


def _of_build_target(request: InspectRequest) -> Inspection:
    """Inspect the files of one build target together, for the vendors that both it and its resolved list have."""
    libraries = [
        each for path in reading.read(request.paths, is_for_gpus=bool(request.runs_on)) for each in path.libraries
    ]
    vendors = request.vendors | {library.vendor for library in libraries}

    def narrowed(text: str) -> list[TargetId]:
        return [target for target in plain_ids(text) if target.vendor in vendors] or list(plain_ids(text))

    expected = None if request.expect is None else narrowed(request.expect)
    machines = None if request.runs_on is None else [inspection.machine_for(narrowed(request.runs_on))]
    # It may link another vendor's code that was built elsewhere.
    wanted = {target.vendor for target in expected or ()}
    if any(library.vendor in wanted for library in libraries):
        libraries = [library for library in libraries if library.vendor in wanted or library.unread]
    return inspection.inspect([reading.Contents(listed(request.paths), libraries)], expected, machines)
