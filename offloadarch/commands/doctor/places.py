"""Where `doctor` looks when it is given no path."""

import os
import re
import site
import sys
from collections.abc import Iterable, Mapping

from offloadarch.commands.doctor import this_machine
from offloadarch.core.machines import sysfs
from offloadarch.vendors.amd.detection import installed_rocm

_ROCM_LIBRARY = re.compile(r"lib(?:roc|hip|MIOpen|migraphx|rccl|amdhip64).*\.so")
# The rest of a conda installation holds its other environments and its cache.
_FOLDERS_IN_CONDA = ("lib", "Lib", "Library", "targets")


def active_environment(environment: Mapping[str, str]) -> list[str]:
    """Return the active virtual or conda environment, or else the packages of the Python that runs offloadarch."""
    if environment.get("VIRTUAL_ENV"):
        return _existing([environment["VIRTUAL_ENV"]])
    conda = environment.get("CONDA_PREFIX")
    in_conda = [os.path.join(conda, name) for name in _FOLDERS_IN_CONDA] if conda else []
    runs_in_another_environment = sys.prefix not in (sys.base_prefix, conda)
    if conda and not runs_in_another_environment:
        return _existing(in_conda)
    users_own = [site.getusersitepackages()] if site.ENABLE_USER_SITE else []
    return _existing([*site.getsitepackages(), *users_own, *in_conda])


def rocm(environment: Mapping[str, str]) -> list[str]:
    """Return AMD's own installation of ROCm, and the distribution's ROCm libraries."""
    root = this_machine.root(environment)
    paths = [installed_rocm.prefix(root, environment)]
    for folder in installed_rocm.system_folders(root):
        paths += (os.path.join(folder, name) for name in sysfs.names(folder) if _ROCM_LIBRARY.match(name))
    return _existing(paths)


def _existing(paths: Iterable[str]) -> list[str]:
    """Return the paths that exist, each file once."""
    return list({os.path.realpath(path): path for path in paths if os.path.exists(path)}.values())
