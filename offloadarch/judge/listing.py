"""The targets of one built file, for a selection that names it as `@FILE`."""

from offloadarch.judge import inspection, paths
from offloadarch.support.errors import OffloadArchError


def list_targets(path: str) -> inspection.Inspection:
    """Return what the file holds. Raises OffloadArchError if it holds no device code, or if any of it went unread."""
    found = inspection.judge(paths.read_all([path], finds_stubs=False), inspection.Questions([], None), [])
    faults = [fault for fault in found.faults if fault.code != "unexpected-list"]
    if faults:
        raise OffloadArchError(*faults)
    return found
