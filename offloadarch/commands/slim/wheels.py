"""Unpacks the members of a wheel that are to be changed, and packs them into a new wheel."""

import posixpath
import re
from collections.abc import Mapping
from functools import partial

from zlib_ng import zlib_ng

from offloadarch.commands.slim import record_formats
from offloadarch.commands.slim.plan import Replacement, SlimPlan
from offloadarch.formats.containers import zip_file
from offloadarch.formats.io.limits import Unreadable
from offloadarch.formats.io.region import Region, in_memory
from offloadarch.formats.model import Location
from offloadarch.formats.rewriting import zip_file as zip_writer
from offloadarch.formats.rewriting.pieces import CannotRewrite, Scratch

_RECORD = re.compile(r"[^/]+\.dist-info/RECORD")
_SIGNATURES = (".dist-info/RECORD.jws", ".dist-info/RECORD.p7s")


class WheelEditor:
    def __init__(self, location: Location, region: Region, scratch: Scratch) -> None:
        self._location = location
        self._region = region
        self._scratch = scratch
        members = list(zip_file.members(region, zlib_ng))
        self._members = {member.name: member for member in members}
        if len(self._members) < len(members):
            raise Unreadable("it is corrupt: two of its members have the same name")

    def names(self) -> list[str]:
        return [name for name, member in self._members.items() if not member.is_link]

    def unpacked(self, name: str) -> Region:
        """Return a member as a temporary file, as rewriting it reads it in no particular order."""
        member = self._members[name]
        region = self._scratch.add(member.open().chunks()).as_whole_file()
        member.finish_listing()
        return region

    def take_changes(self, plan: SlimPlan) -> None:
        """Replace the changes that are planned for the members with one for the wheel."""
        changes: dict[str, Region | None] = {}
        for name in self._members:
            location = self._location.inside(posixpath.normpath(name).lstrip("/"))
            if location in plan.removals:
                changes[name] = plan.removals.pop(location)
            elif replacement := plan.replacements.pop(location, None):
                replacement.check(replacement.content)
                changes[name] = replacement.content
        try:
            if changes:
                plan.replacements[self._location] = Replacement(self._packed(changes), check=lambda _: None)
        except CannotRewrite as error:
            saved = (self._members[name].info.file_size - (new.size if new else 0) for name, new in changes.items())
            plan.leave(self._location, sum(saved), str(error))

    def _packed(self, changes: Mapping[str, Region | None]) -> Region:
        if any(name.endswith(_SIGNATURES) for name in self._members):
            raise CannotRewrite("it is signed")
        checksums = {name: record_formats.checksum(content) if content else None for name, content in changes.items()}
        records = {}
        for name in filter(_RECORD.fullmatch, self._members):
            record = self._members[name].open().read_table("its RECORD")
            records[name] = in_memory(record_formats.PIP.with_changes(record, checksums))
        content = self._scratch.add_written(partial(zip_writer.write, self._region, {**changes, **records}))
        if content.size >= self._region.size:
            raise CannotRewrite("it would not get smaller when it is compressed anew")
        # Each changed member has been checked, so what is left is that all of them unpack. Raises Unreadable.
        for member in zip_file.members(content, zlib_ng):
            member.open()
            member.check_to_end()
        return content
