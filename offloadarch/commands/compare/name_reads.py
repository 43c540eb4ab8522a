"""Finds where a build's device code reads its processor's name, which under a generic target is the generic's.

The project's own compiler preprocesses each source, so that system headers count and branches that are not taken do
not. A build runs this module, so it may import only the standard library.
"""

import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from offloadarch.commands.compare import preprocessed
from offloadarch.compilers.commands import gpu_sources
from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.formats.device.kernels import reader_of
from offloadarch.sources import source_file
from offloadarch.support.cache import CachedAnswer
from offloadarch.support.errors import failure
from offloadarch.support.notes import Note
from offloadarch.support.process import RanAway, core_count, run_many
from offloadarch.support.wording import listed

# The audit's rule for the same fault, whose `offloadarch: ignore` comments count here too.
_RULE = "processor-name"
_PLACES_SHOWN = 3
_SECONDS = 600


def warnings(build_dir: str, objects: Sequence[str], cache_folder: str) -> list[Note]:
    """Return a warning if a source of these objects reads the name, and is built for a generic.

    `objects` are object files, or folders that hold them.
    """
    sources = [source for source in gpu_sources.read(build_dir, objects) if source.is_gpu_code and source.generics()]
    sources = [source for source in sources if _macros(source)]
    places = sorted(place for place in set(_places(sources, cache_folder)) if not _is_silenced(*place))
    if not places:
        return []
    shown = listed(f"{file}:{line}" for file, line in places[:_PLACES_SHOWN])
    if len(places) > _PLACES_SHOWN:
        shown += f" and {len(places) - _PLACES_SHOWN} more places"
    generics = listed(sorted({generic for source in sources for generic in source.generics()}))
    macros = " or ".join(sorted({macro for source in sources for macro in _macros(source)}))
    reason = (
        f"device code reads its processor's name ({macros}) at {shown}. Under {generics} that is not "
        "the name that the host sees, so kernels may be mistuned, or fail to launch."
    )
    return [Note("caveat", generics, reason, f"`offloadarch compare -p {build_dir}` checks it.")]


def _macros(source: GpuSource) -> tuple[str, ...]:
    reader = reader_of(source.vendor)
    return reader.name_macros if reader else ()


def _places(sources: Sequence[GpuSource], cache_folder: str) -> Iterator[tuple[str, int]]:
    """Yield the file and the line of each read. An answer holds until the object or a file that was read changes."""
    changed = {}
    for source in sources:
        cached = CachedAnswer(cache_folder, source)
        saved = cached.load()
        if saved is None:
            changed[source] = cached
        else:
            yield from map(tuple, json.loads(saved))
    for (source, cached), text in zip(changed.items(), _preprocess(list(changed)), strict=True):
        folder = source.compilation.folder
        reads = re.finditer(rf"(?:{'|'.join(_macros(source))})\b".encode(), text)
        found = list(filter(None, (preprocessed.origin(text, read.start(), folder) for read in reads)))
        cached.save(json.dumps(found), [source.object_file, *preprocessed.files_read(text, folder)])
        yield from found


def _preprocess(sources: Sequence[GpuSource]) -> Iterator[bytes]:
    """Yield the text of each source. It can take many megabytes, so only a few are on disk at a time."""
    at_once = core_count()
    for start in range(0, len(sources), at_once):
        with tempfile.TemporaryDirectory(prefix="offloadarch-") as folder:
            batch = {os.path.join(folder, str(n)): source for n, source in enumerate(sources[start : start + at_once])}
            jobs = [source.job(_command(source, output)) for output, source in batch.items()]
            for (output, source), ending in zip(batch.items(), run_many(jobs, _SECONDS), strict=True):
                if isinstance(ending, RanAway) or ending.status:
                    file = source.compilation.file
                    raise failure("cannot-build", file, f"{file} can't be preprocessed.")
                yield Path(output).read_bytes()


def _command(source: GpuSource, output: str) -> list[str]:
    # A macro that is defined as itself stays in the preprocessed text, and `#ifdef` still finds it.
    flags = [flag for macro in _macros(source) for flag in (f"-U{macro}", f"-D{macro}={macro}")]
    return [*source.preprocess_command(min(source.generics()), output), *flags]


def _is_silenced(path: str, line: int) -> bool:
    try:
        file = source_file.TextFile(path, source_file.read(path))
    except (OSError, ValueError):
        return False
    offset = sum(len(text) + 1 for text in file.normalized.split("\n")[: line - 1])
    return file.silences(offset, offset, _RULE)
