"""HIP, which a package may bring with it."""

import os
import re
from collections.abc import Iterable, Mapping, Sequence

from offloadarch.core.catalog.model import dotted
from offloadarch.core.runtime_library import RuntimeLibrary
from offloadarch.core.target_id import TargetId, facts
from offloadarch.core.vendor import Version
from offloadarch.support.notes import Note
from offloadarch.vendors.amd import load_rule

# auditwheel adds a hash to the name of a library that it copies into a wheel.
_NEEDED = re.compile(r"(?:libamdhip64(?:-\w+)?\.so\.|amdhip64_)([0-9]{1,2})\b")
_FILE = re.compile(r"libamdhip64(?:-\w+)?\.so\.([0-9]+)\.([0-9]+)\.")


class HipLibrary(RuntimeLibrary):
    dll_folders = ("_rocm_sdk_*/bin",)

    def major_release(self, needed: Sequence[str], built_by: int) -> int | None:
        return max((int(match[1]) for match in map(_NEEDED.match, needed) if match), default=None)

    def can_be_shipped(self, name: str) -> bool:
        return name.startswith(("libamdhip64", "amdhip64"))

    def release_at(self, real_path: str, torch: Mapping[str, Version]) -> Version | None:
        """Return the release in the file's name. PyTorch's copy has none there, so PyTorch is asked."""
        match = _FILE.match(os.path.basename(real_path))
        if match:
            return int(match[1]), int(match[2])
        return torch.get("hip") if os.path.dirname(real_path).split(os.sep)[-2:] == ["torch", "lib"] else None

    def oldest_release(self, gpu: TargetId, loaded: Iterable[TargetId]) -> Version:
        return max([facts(gpu).releases.toolkit.first, *(load_rule.window(target, gpu).first for target in loaded)])

    def too_old(self, major: int, release: Version) -> str:
        return f"it needs HIP {major}, and the one that it would use is {dotted(release)}"

    def refusal(self, gpu: TargetId, release: Version | None) -> Note | None:
        releases = facts(gpu).releases.toolkit
        if releases.admits(release):
            return None
        if releases.end is None:
            fix = f"Use ROCm {dotted(releases.first)} or later."
        else:
            fix = f"Use a ROCm before {dotted(releases.end)}." if releases.end else ""
        hip = f"HIP {dotted(release)}" if release else "The newest HIP"
        return Note("unsupported", gpu.processor, f"{hip} does not list {gpu.processor}.", fix)


PART = HipLibrary()
