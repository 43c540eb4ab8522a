"""The `inspect` command: says what built files hold."""

from zlib_ng import zlib_ng

from offloadarch.commands.inspect.options import InspectRequest
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.commands.named_machines import NamedMachines
from offloadarch.commands.resolve.command import resolve
from offloadarch.judge import inspection, reading
from offloadarch.judge.inspection import Inspection
from offloadarch.selection.request import Request
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress


def inspect(request: InspectRequest, progress: Progress = iter) -> Inspection:
    load_catalog()
    if not request.paths:
        raise failure("bad-option", "paths", "there is no file to inspect.", "Name one.")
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
    contents = reading.read(
        request.paths, progress=progress, is_for_gpus=bool(machines), finds_runtimes=has_runtimes, zlib=zlib_ng
    )
    found = inspection.inspect(contents, expected, machines)
    return found._replace(remarks=tuple(dict.fromkeys([*notes, *found.remarks])))
