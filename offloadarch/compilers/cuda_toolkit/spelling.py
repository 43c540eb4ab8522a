"""How nvcc spells targets."""

import re
from collections.abc import Sequence

from offloadarch.compilers.commands.arguments import options, targets_in
from offloadarch.core.target_id import TargetId, of_vendor
from offloadarch.vendors.nvidia import rules as nvidia

TARGET_OPTIONS = ("-gencode", "--generate-code", "-arch", "--gpu-architecture", "-code", "--gpu-code")


def flags(targets: Sequence[TargetId]) -> list[str]:
    return [f"-gencode=arch=compute_{nvidia.number(target)},code={target}" for target in of_vendor(targets, "nvidia")]


def named_targets(arguments: Sequence[str]) -> set[TargetId]:
    targets: set[TargetId] = set()
    architecture: set[TargetId] = set()
    has_code_option = False
    for option, value in options(arguments, TARGET_OPTIONS):
        named = targets_in(re.findall(r"(?:sm|compute)_\w+", value.rpartition("code=")[2]))
        if option in ("-arch", "--gpu-architecture"):
            architecture = named
        else:
            targets |= named
            has_code_option = has_code_option or option in ("-code", "--gpu-code")
    if has_code_option:
        return targets
    # By itself, -arch=sm_80 means the cubin and its PTX.
    return targets | architecture | {nvidia.twin(target) for target in architecture if not target.ptx}
