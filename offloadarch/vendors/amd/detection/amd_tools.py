"""Finds AMD GPUs on Windows and in WSL, where there is no sysfs to read, by running AMD's own tools."""

import os
import re
import shutil
from collections.abc import Mapping

from offloadarch.core.machines.model import Device, Findings
from offloadarch.core.target_id import TargetId, read_features
from offloadarch.support.notes import Note
from offloadarch.support.process import Job, run_one
from offloadarch.support.wording import listed
from offloadarch.vendors.amd.detection.overrides import OVERRIDE

_TIMEOUT_SECONDS = 20
_PROCESSOR = r"gfx[1-9][0-9]?[0-9a-f]{2}(?:-strict)?"
_MODES = r"(?::(?:sramecc|xnack)[+-])*"
# The tools in the order in which they are tried, each with the label that it prints before a GPU's target ID.
_LABELS = {
    "hipInfo": r"gcnArchName:\s*",
    "offload-arch": "",
    "amdgpu-arch": "",
    "rocminfo": r"Name:\s*",
    "clinfo": r"(?:Device )?Name:?\s*",
}


def detect(platform: str, environment: Mapping[str, str], physical: bool) -> Findings:
    """Return the GPUs that the first tool to name one reports.

    The tools go through the runtime, which applies the variables that hide or rename GPUs.
    """
    variables = [name for name in environment if name.endswith("_VISIBLE_DEVICES") or name.startswith(OVERRIDE)]
    notes = []
    if physical:
        environment = {name: value for name, value in environment.items() if name not in variables}
    elif variables:
        names = listed(sorted(variables))
        notes.append(Note("detection", names, f"the runtime's answer follows {names}."))

    search_path = _search_path(environment)
    for tool, label in _LABELS.items():
        program = shutil.which(tool, path=search_path)
        if program is None:
            continue
        try:
            outcome = run_one(Job([program], environment=environment), _TIMEOUT_SECONDS)
        except OSError as error:
            notes.append(Note("detection", program, f"{program} failed: {error}."))
            continue
        devices = _devices(outcome.output, label)
        if devices:
            return Findings(devices, tuple(notes))

    absence = (
        f"{platform} has no KFD topology, and none of {listed(_LABELS)} named an AMD GPU. "
        "Pass its name, such as gfx1100 or rx-7900-xtx."
    )
    return Findings(notes=tuple(notes), absence=absence)


def _search_path(environment: Mapping[str, str]) -> str:
    prefixes = (environment.get("HIP_PATH"), environment.get("ROCM_PATH", "/opt/rocm"))
    folders = [os.path.join(prefix, "bin") for prefix in prefixes if prefix]
    return os.pathsep.join([environment.get("PATH", ""), *folders])


def _devices(output: str, label: str) -> tuple[Device, ...]:
    devices = []
    for processor, modes in re.findall(rf"^\s*{label}({_PROCESSOR})({_MODES})\s*$", output, re.MULTILINE):
        features = read_features(processor, modes.split(":"))
        devices.append(Device(TargetId(processor=processor, features=features)))
    return tuple(devices)
