"""Finds where a build's device code reads its processor's name, which under a generic target is the generic's.

The project's own compiler preprocesses each source, so that system headers count and branches that are not taken do
not. A build runs this module, so it may import only the standard library.
"""

import json
import re
from collections.abc import Iterator, Sequence

from offloadarch.commands.compare import preprocessed
from offloadarch.commands.compare.model import SourceForTarget
from offloadarch.compilers.commands import gpu_sources
from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.formats.device.kernels import reader_of
from offloadarch.sources import source_file
from offloadarch.support.cache import CachedAnswer
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.wording import in_brief, listed

# The audit's rule for the same fault, whose `offloadarch: ignore` comments count here too.
_RULE = "processor-name"


def warnings(build_dir: str, objects: Sequence[str], cache_folder: str) -> list[Note]:
    """Return a warning if a source of these objects reads the name, and is built for a generic.

    `objects` are object files, or folders that hold them.
    """
    sources = [source for source in gpu_sources.read(build_dir, objects) if source.is_gpu_code and source.generics()]
    readers = filter(None, map(reader_of, {source.vendor for source in sources}))
    macros = sorted(macro for reader in readers for macro in reader.name_macros)
    places = sorted(set(_places(sources, macros, cache_folder))) if macros else []
    shown = in_brief([f"{file}:{line}" for file, line in places if not _is_silenced(file, line)])
    if not shown:
        return []
    generics = listed(sorted({generic for source in sources for generic in source.generics()}))
    reason = (
        f"device code reads its processor's name ({' or '.join(macros)}) at {shown}. Under {generics} that is not "
        "the name that the host sees, so kernels may be mistuned, or fail to launch."
    )
    return [Note("caveat", generics, reason, f"`offloadarch compare -p {build_dir}` checks it.")]


def _places(sources: Sequence[GpuSource], macros: Sequence[str], cache_folder: str) -> Iterator[tuple[str, int]]:
    """Yield the file and the line of each read. An answer holds until the object or a file that was read changes."""
    changed = {}
    for source in sources:
        cached = CachedAnswer(cache_folder, source)
        if (saved := cached.load()) is None:
            changed[SourceForTarget(source, min(source.generics()))] = cached
        else:
            yield from map(tuple, json.loads(saved))
    # A macro that is defined as itself stays in the preprocessed text, and `#ifdef` still finds it.
    flags = [flag for macro in macros for flag in (f"-U{macro}", f"-D{macro}={macro}")]
    for ((source, _), cached), text in zip(changed.items(), preprocessed.texts(list(changed), flags), strict=True):
        file, folder = source.compilation.file, source.compilation.folder
        if not text:
            raise failure("cannot-build", file, f"{file} can't be preprocessed.")
        reads = re.finditer(rf"(?:{'|'.join(macros)})\b".encode(), text)
        found = list(filter(None, (preprocessed.origin(text, read.start(), folder) for read in reads)))
        cached.save(json.dumps(found), [source.object_file, *preprocessed.files_read(text, folder)])
        yield from found


def _is_silenced(path: str, line: int) -> bool:
    try:
        file = source_file.TextFile(path, source_file.read(path))
    except (OSError, ValueError):
        return False
    offset = sum(len(text) + 1 for text in file.normalized.split("\n")[: line - 1])
    return file.silences(offset, offset, _RULE)
