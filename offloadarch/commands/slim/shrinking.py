"""Makes the smaller copy of one file: an ELF file, a static archive, bundles with no host code, or a kpack archive."""

from collections.abc import Mapping, Sequence
from functools import partial

from offloadarch.commands.slim import images, promise
from offloadarch.commands.slim.keep_rule import KeepRule
from offloadarch.commands.slim.plan import Replacement, SlimPlan
from offloadarch.formats.device import readers
from offloadarch.formats.io.region import Region
from offloadarch.formats.model import BuiltFile, Bundle, Location
from offloadarch.formats.rewriting import elf_file, rewriters, static_archive
from offloadarch.formats.rewriting.pieces import CannotRewrite, Edit, Scratch, edited

_KINDS_LEFT_WHOLE = {
    "pe": "it is a Windows file",
    "lto": "it is an object from -flto, whose device code is a constant in its bitcode",
}


class Shrinker:
    """Adds to a plan the copies of files, and what has to stay in them."""

    def __init__(self, rule: KeepRule, scratch: Scratch, plan: SlimPlan) -> None:
        self._rule = rule
        self._scratch = scratch
        self._plan = plan

    def file(self, file: BuiltFile) -> None:
        copy = self._copy(file)
        if copy is not None:
            self._replace(file.location, [file], copy)

    def archive(self, location: Location, region: Region, members: Mapping[int, BuiltFile]) -> None:
        """`members` are by the offset of their content in the static archive."""
        copies = {}
        for offset, member in members.items():
            copy = self._copy(member)
            if copy is not None:
                copies[offset] = (member, copy)
        if not copies:
            return
        try:
            whole = static_archive.rewrite(region, {offset: copy for offset, (_, copy) in copies.items()})
        except CannotRewrite as error:
            self._plan.leave(location, sum(old.region.size - new.size for old, new in copies.values()), str(error))
        else:
            self._replace(location, list(members.values()), whole)

    def _replace(self, location: Location, originals: Sequence[BuiltFile], copy: Region) -> None:
        check = partial(promise.check, location, originals, rule=self._rule)
        self._plan.replacements[location] = Replacement(copy, check)

    def _copy(self, file: BuiltFile) -> Region | None:
        """Return the file without its spare code, or None if it is to stay as it is. Raises Unreadable."""
        reason = "it keeps fatbins among its own data, and what its host code does with them is not known"
        self._leave(file, images.spare_bytes(readers.among_data(file), self._rule), reason)
        spare = images.spare_bytes(file.bundles, self._rule)
        if not spare:
            return None
        try:
            return self._without_spare_code(file)
        except CannotRewrite as error:
            self._leave(file, spare, str(error))
            return None

    def _without_spare_code(self, file: BuiltFile) -> Region:
        if file.kind in _KINDS_LEFT_WHOLE:
            raise CannotRewrite(_KINDS_LEFT_WHOLE[file.kind])
        if file.kind == "kpack":
            kept = {each.images[index].name for each in file.bundles for index in images.kept_indexes(each, self._rule)}
            return _rewriter_of(file.bundles[0]).archive_with_only(file, kept)
        if any(bundle.format == "relocatable" for bundle in file.bundles):
            raise CannotRewrite("its device code is from -fgpu-rdc or OpenMP, in a form that is made for the linker")
        if file.bundles[0].format == "single":
            raise CannotRewrite("it is all for another GPU, but a program may open it whatever the GPU")
        smaller = self._smaller_bundles(file)
        if not smaller:
            raise CannotRewrite("its code would not get smaller when it is compressed anew")
        if file.kind == "elf":
            return self._elf_file(file, smaller)
        spans = (bundle.span for bundle in file.bundles if bundle.span.offset in smaller)
        return edited(file.region, [Edit(span, smaller[span.offset]) for span in spans])

    def _smaller_bundles(self, file: BuiltFile) -> dict[int, Region]:
        """Return the bundles that get smaller, by their offsets."""
        smaller = {}
        for bundle in file.bundles:
            kept = images.kept_indexes(bundle, self._rule)
            if len(kept) < len(bundle.images):
                copy = _rewriter_of(bundle).bundle_with_only(bundle, kept, self._scratch)
                if copy.size < bundle.stored.size:
                    smaller[bundle.span.offset] = copy
        return smaller

    def _elf_file(self, file: BuiltFile, smaller: Mapping[int, Region]) -> Region:
        rewritten = elf_file.rewrite(file, smaller)
        size = images.spare_bytes(rewritten.pinned, self._rule) + rewritten.stranded_bytes
        self._leave(file, size, "its host code may use some of its device code without going through the runtime")
        return rewritten.region

    def _leave(self, file: BuiltFile, size: int, reason: str) -> None:
        self._plan.leave(file.archive or file.location, size, reason)


def _rewriter_of(bundle: Bundle) -> rewriters.CodeRewriter:
    return rewriters.by_vendor().get(bundle.vendor, rewriters.CodeRewriter())
