"""Prints the answer of `slim`."""

import re
from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from pathlib import PurePath

from offloadarch.commands import output
from offloadarch.commands.slim.command import slim
from offloadarch.commands.slim.options import SlimRequest
from offloadarch.commands.slim.report import FileSaving, Slimming
from offloadarch.core.vendor import vendors
from offloadarch.support.wording import counted, escaped, listed


def run(request: SlimRequest) -> None:
    reading, writing = (partial(output.with_progress, label=label) for label in ("reading", "writing"))
    result = slim(request, reading, writing)
    output.notes(result.details)
    if request.format == "json":
        fields = result._asdict()
        output.document(fields.pop("details"), **fields)
        return
    tables: dict[tuple[str, ...], Sequence[Sequence[str]]] = {
        ("saved", "package"): [(_size(each.saved), escaped(each.package)) for each in result.packages],
        ("saved", "before", "after", "file"): _file_rows(result.files),
        ("left in", "file and reason"): [(_size(e.bytes), escaped(f"{e.file}: {e.reason}")) for e in result.left],
    }
    for header, rows in tables.items():
        if rows:
            output.table(header, rows)
            output.lines([""])
    output.lines([_total(result, request.dry_run)])


def _file_rows(files: Sequence[FileSaving]) -> list[tuple[str, ...]]:
    """Return a row for each file. Those that are removed from one folder share a row."""
    rows = [file for file in files if not file.removed]
    removed: dict[str, list[FileSaving]] = defaultdict(list)
    for file in files:
        if file.removed:
            removed[_folder_of(file.file)].append(file)
    for folder, some in removed.items():
        name = f"{folder}: {counted(len(some), 'file')} removed" if len(some) > 1 else f"{some[0].file}: removed"
        rows.append(
            FileSaving(name, None, sum(file.before for file in some), 0, sum(file.saved for file in some), True)
        )
    rows.sort(key=lambda row: -row.saved)
    return [(_size(row.saved), _size(row.before), _size(row.after), escaped(row.file)) for row in rows]


def _folder_of(file: str) -> str:
    """Return a file's folder or, if that lies in a processor's own, such as amd-gfx942, the folder above those."""
    prefixes = "|".join(prefix for vendor in vendors().values() for prefix in vendor.prefixes)
    folders = PurePath(file).parents
    return str(next((each.parent for each in folders if re.match(f"([a-z]+-)?({prefixes})", each.name)), folders[0]))


def _total(result: Slimming, is_dry_run: bool) -> str:
    if not result.files:
        return f"Nothing to remove for {listed(result.gpus)}, from {_size(result.before)}."
    verb = "Would save" if is_dry_run else "Saved"
    share = f"{_size(result.saved)} of {_size(result.before)} ({result.saved / max(result.before, 1):.0%})"
    return f"{verb} {share} for {listed(result.gpus)}, which leaves {_size(result.after)}."


def _size(size: int) -> str:
    for unit, step in (("GB", 10**9), ("MB", 10**6), ("kB", 10**3)):
        if size >= step:
            return f"{size / step:.{2 if unit == 'GB' else 1}f} {unit}"
    return f"{size} B"
