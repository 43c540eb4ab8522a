"""Finds where a build's device code reads its processor's name, which under a generic target is the generic's.

The project's own compiler preprocesses each source, so that system headers count and branches that are not taken do
not. A build runs this module, so it may import only the standard library.
"""

import contextlib
import hashlib
import json
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from offloadarch.compilers.commands import gpu_sources
from offloadarch.compilers.commands.gpu_sources import GpuSource
from offloadarch.sources import source_file
from offloadarch.support.errors import OffloadArchError, failure
from offloadarch.support.files import write_text
from offloadarch.support.notes import Note
from offloadarch.support.process import RanAway, core_count, run_many
from offloadarch.support.wording import listed

_MACROS = ("__amdgcn_processor__", "__amdgcn_target_id__")
_READ = re.compile(rb"__amdgcn_(?:processor|target_id)__\b")
_LINE_MARKER = re.compile(rb'\n# (\d+) "((?:[^"\\\n]|\\.)*)"[^\n]*')
# The audit's rule for the same fault, whose `offloadarch: ignore` comments count here too.
_RULE = "processor-name"
_PLACES_SHOWN = 3
_SECONDS = 600

# A file, and a line in it.
Place = tuple[str, int]


def warnings(build_dir: str, objects: Sequence[str], cache_folder: str) -> list[Note]:
    """Return a warning if a source of these objects reads the name, and is built for a generic.

    `objects` are object files, or folders that hold them.
    """
    sources = [source for source in gpu_sources.read(build_dir, objects) if source.is_gpu_code and source.generics()]
    places = sorted(place for place in _places(sources, cache_folder) if not _is_silenced(place))
    if not places:
        return []
    shown = listed(f"{file}:{line}" for file, line in places[:_PLACES_SHOWN])
    if len(places) > _PLACES_SHOWN:
        shown += f" and {len(places) - _PLACES_SHOWN} more places"
    generics = listed(sorted({generic for source in sources for generic in source.generics()}))
    reason = (
        f"device code reads its processor's name ({' or '.join(_MACROS)}) at {shown}. Under {generics} that is not "
        "the name that the host sees, so kernels may be mistuned, or fail to launch."
    )
    return [Note("caveat", generics, reason, f"`offloadarch compare -p {build_dir}` checks it.")]


def _places(sources: Sequence[GpuSource], cache_folder: str) -> set[Place]:
    """Return where these sources read the name. A source is preprocessed again only if its object file has changed."""
    places: set[Place] = set()
    changed = []
    for source in sources:
        saved = _load(source, cache_folder)
        if saved is None:
            changed.append(source)
        else:
            places.update(saved)
    for source, found in zip(changed, _preprocess(changed), strict=True):
        places.update(found)
        with contextlib.suppress(OSError, OffloadArchError):
            write_text(_cache_file(source, cache_folder), json.dumps([_object_time(source), found]))
    return places


def _load(source: GpuSource, cache_folder: str) -> list[Place] | None:
    with contextlib.suppress(OSError, ValueError, TypeError):
        time, places = json.loads(Path(_cache_file(source, cache_folder)).read_bytes())
        if time == _object_time(source):
            return [(str(file), int(line)) for file, line in places]
    return None


def _cache_file(source: GpuSource, cache_folder: str) -> str:
    return os.path.join(cache_folder, hashlib.sha256(ascii(source).encode()).hexdigest()[:32])


def _object_time(source: GpuSource) -> int:
    return os.stat(source.object_file).st_mtime_ns


def _preprocess(sources: Sequence[GpuSource]) -> Iterator[list[Place]]:
    """Yield the places of each source. Its text can take many megabytes, so only a few are on disk at a time."""
    # A macro that is defined as itself stays in the preprocessed text, and `#ifdef` still finds it.
    flags = [flag for macro in _MACROS for flag in (f"-U{macro}", f"-D{macro}={macro}")]
    at_once = core_count()
    for start in range(0, len(sources), at_once):
        batch = sources[start : start + at_once]
        with tempfile.TemporaryDirectory(prefix="offloadarch-") as folder:
            outputs = [os.path.join(folder, str(number)) for number in range(len(batch))]
            jobs = [
                source.job([*source.preprocess_command(min(source.generics()), output), *flags])
                for source, output in zip(batch, outputs, strict=True)
            ]
            for source, output, ending in zip(batch, outputs, run_many(jobs, _SECONDS), strict=True):
                if isinstance(ending, RanAway) or ending.status:
                    file = source.compilation.file
                    raise failure("cannot-build", file, f"{file} can't be preprocessed.")
                yield list(_reads(Path(output).read_bytes(), source.compilation.folder))


def _reads(text: bytes, folder: str) -> Iterator[Place]:
    """Yield the place of each read in preprocessed text, by the line marker before it."""
    for read in _READ.finditer(text):
        marker = _LINE_MARKER.match(text, max(0, text.rfind(b"\n# ", 0, read.start())))
        if marker:
            name = marker[2].decode("unicode_escape").encode("latin-1")
            line = int(marker[1]) + text.count(b"\n", marker.end() + 1, read.start())
            yield os.path.normpath(os.path.join(folder, os.fsdecode(name))), line


def _is_silenced(place: Place) -> bool:
    path, line = place
    try:
        file = source_file.TextFile(path, source_file.read(path))
    except (OSError, ValueError):
        return False
    offset = sum(len(text) + 1 for text in file.normalized.split("\n")[: line - 1])
    return file.silences(offset, offset, _RULE)
