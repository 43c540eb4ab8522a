"""Checks a request for `audit`, and runs it."""

import os

from offloadarch.commands.audit.aims import aims
from offloadarch.commands.audit.auditor import Auditor
from offloadarch.commands.audit.findings import Audit
from offloadarch.commands.audit.options import AuditRequest
from offloadarch.commands.load_catalog import load_catalog
from offloadarch.core import catalog
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.progress import Progress


def audit(request: AuditRequest, reading: Progress = iter, compiling: Progress = iter) -> Audit:
    """`reading` and `compiling` are told how far those two steps have come."""
    load_catalog()
    notes: list[Note] = []
    its_aims = aims(request.targets, request.like, notes)
    for folder in request.include_dirs:
        if not os.path.isdir(folder):
            raise failure("bad-file", folder, f"{folder} is not a folder.", "Correct {}.", "include_dirs")
    if request.jobs is not None and request.jobs < 1:
        raise failure("bad-option", "jobs", f"{request.jobs} compilers can't do the work.", "Allow at least one.")
    try:
        return Auditor(request, its_aims, notes, reading, compiling).run()
    finally:
        catalog.forget()  # much of what an audit derives from the catalog is about its sources too
