"""The names of Tensile's files, and the parts that an index names.

Each processor has an index. A lazy index names parts, and each part is a file that describes some kernels and a file
with their code. A "fallback" part's description is shared by all processors.
"""

import importlib
import re
import zlib

from offloadarch.formats.io.limits import Unreadable

_SUFFIXES = (".dat", ".dat.zlib", ".yaml")
_INDEX = re.compile(r"TensileLibrary(?:_(?:lazy_)?(gfx[0-9a-z-]+))?\.(?:dat|dat\.zlib|yaml)")
_YAML_PART = re.compile(rb"\bvalue: *['\"]?(TensileLibrary_[\w+-]+)")
# Tensile tries a code object's name with each of these before the suffix.
_XNACK_FORMS = {"": None, "-xnack-": False, "-xnack+": True}
# A real lazy index has less than 2 MiB.
_MAX_INDEX_BYTES = 16 << 20


def is_own_file(name: str) -> bool:
    """Return whether Tensile gives its files such names."""
    return name.startswith(("TensileLibrary", "Kernels.so-000"))


def is_index(name: str) -> bool:
    return bool(_INDEX.fullmatch(name))


def is_lazy_index(name: str) -> bool:
    return name.startswith("TensileLibrary_lazy_") and is_index(name)


def index_processor(name: str) -> str | None:
    """Return the processor that a file of this name is the index of, if it is one."""
    match = _INDEX.fullmatch(name)
    return match[1] if match else None


def index_files(processor: str) -> list[str]:
    """Return the names under which a processor's index is looked for, in order."""
    stems = (f"TensileLibrary_lazy_{processor}", f"TensileLibrary_{processor}", "TensileLibrary")
    return [stem + suffix for stem in stems for suffix in _SUFFIXES]


def description_files(part: str) -> list[str]:
    """Return the names that a part's description may have."""
    return [part + suffix for suffix in _SUFFIXES]


def code_files(part: str, processor: str, xnack: bool | None = None) -> list[str]:
    """Return the names that a part's code may have, for one xnack mode or, with None, for either."""
    stem = f"{part}_{processor}" if part.endswith("_fallback") else part
    return [stem + form + suffix for suffix in (".co", ".hsaco") for form in _forms(xnack)]


def helper_files(processor: str, xnack: bool | None = None) -> list[str]:
    """Return the names that the file of helper kernels may have. Every part may call those."""
    return [f"Kernels.so-000-{processor}{form}.hsaco" for form in _forms(xnack)]


def files_of_part(part: str, processor: str) -> list[str]:
    """Return every name that Tensile may open for a part."""
    return description_files(part) + code_files(part, processor)


def _forms(xnack: bool | None) -> list[str]:
    return [form for form, mode in _XNACK_FORMS.items() if xnack is None or mode in (None, xnack)]


def parts(index: bytes, name: str) -> frozenset[str]:
    """Return the parts that an index names. `name` is the index's file name, which tells its format."""
    if name.endswith(".zlib"):
        try:
            index = zlib.decompressobj().decompress(index, _MAX_INDEX_BYTES + 1)
        except zlib.error as error:
            raise Unreadable(f"it does not inflate ({error})") from None
    if len(index) > _MAX_INDEX_BYTES:
        raise Unreadable(f"it is larger than the limit of {_MAX_INDEX_BYTES >> 20} MiB")
    if name.endswith(".yaml"):
        return frozenset(part.decode() for part in _YAML_PART.findall(index))
    return _parts_in_message_pack(index)


def _parts_in_message_pack(index: bytes) -> frozenset[str]:
    found: set[str] = set()

    def note_part(table: dict[object, object]) -> bool:
        """Stands in for each table as it is decoded, so that the index is never held whole."""
        if table.get("type") == "Placeholder":
            found.add(str(table.get("value")))
        return "library" in table

    try:
        is_an_index = importlib.import_module("msgpack").unpackb(index, object_hook=note_part, strict_map_key=False)
    except (TypeError, ValueError):
        is_an_index = False
    if is_an_index is not True:
        raise Unreadable("it is truncated or corrupt: it is not a Tensile index")
    return frozenset(found)
