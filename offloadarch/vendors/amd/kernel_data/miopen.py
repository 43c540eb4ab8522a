"""MIOpen's databases of tuned and compiled kernels. Without them it compiles and tunes at run time."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence

from offloadarch.core.target_id import TargetId
from offloadarch.formats.filesystem import FileSystem
from offloadarch.formats.kernel_data import Shortfall
from offloadarch.formats.model import Location
from offloadarch.vendors.amd.kernel_data.folders import KernelFolder, first_folder, names_used_by

_VARIABLE = "MIOPEN_SYSTEM_DB_PATH"
# The name goes on with the number of compute units. The other files there are models, which several processors share.
_DATABASE = re.compile(r"(gfx(?:[89][0-9a-f]{2}|1[0-9]{3})).*\.(?:db|fdb|kdb)(?:\.txt|\.bz2)?")


class MiopenDatabases(KernelFolder):
    project = "MIOpen"
    noun = "databases"
    is_optional = True

    def _is_own(self, name: str) -> bool:
        return bool(_DATABASE.fullmatch(name))

    def _processors(self) -> dict[str, str]:
        return {name: match[1] for name in self._sizes if (match := _DATABASE.fullmatch(name))}

    def shortfall(self, gpu: TargetId) -> Shortfall | None:
        if gpu.processor in self._processors().values():
            return None
        reason = f"{self.location} has no database for {gpu.processor}"
        return Shortfall(f"{reason}, so MIOpen will compile and tune its kernels at run time", "harmless")

    def places(self) -> list[str]:
        return [self.path] if self._sizes else []

    def sizes(self) -> dict[TargetId, int]:
        sizes: Counter[TargetId] = Counter()
        for name, processor in self._processors().items():
            sizes[TargetId(processor=processor)] += self._sizes[name]
        return +sizes

    def spare(self, gpus: Collection[TargetId]) -> list[Location]:
        used = names_used_by(gpus)
        return [self._location(name) for name, processor in self._processors().items() if processor not in used]


def of_library(files: FileSystem, folders: Sequence[str], environment: Mapping[str, str]) -> MiopenDatabases:
    return MiopenDatabases(files, environment.get(_VARIABLE) or first_folder(files, folders, ["../share/miopen/db"]))
