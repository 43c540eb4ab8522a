"""The ways in which tools write targets. A setting in tools.json names one of these as its `style`."""

from collections.abc import Callable, Mapping, Sequence

from offloadarch.core.catalog.model import dotted
from offloadarch.core.target_id import TargetId, facts
from offloadarch.vendors.nvidia import rules as nvidia

_Targets = Sequence[TargetId]


def _ids(targets: _Targets) -> list[str]:
    return [str(target) for target in targets]


def _without_ptx(targets: _Targets) -> list[TargetId]:
    return [target for target in targets if not target.ptx]


def _capability(target: TargetId) -> str:
    """Return the compute capability with its suffix, such as 9.0a."""
    return dotted(facts(target).version) + target.suffix


def _torch(targets: _Targets) -> list[str]:
    return [
        f"{_capability(cubin)}+PTX" if nvidia.twin(cubin) in targets else _capability(cubin)
        for cubin in _without_ptx(targets)
    ]


def _xla(targets: _Targets) -> list[str]:
    """Return XLA's names, in which compute_90 means both the cubin and its PTX."""
    return _ids([nvidia.twin(cubin) if nvidia.twin(cubin) in targets else cubin for cubin in _without_ptx(targets)])


def _gencode(targets: _Targets) -> list[str]:
    return [flag.removeprefix("-gencode=") for flag in nvidia.nvcc_flags(targets)]


def _onnxruntime(targets: _Targets) -> list[str]:
    """Return CMake's names as ONNX Runtime reads them.

    It takes a plain number for the cubin alone, so PTX is always written out. Only a plain "f" form means both, and
    some releases turn 120f-real into 120a-real.
    """
    words = []
    for target in targets:
        if target.suffix == "f" and nvidia.cubin(target) in targets:
            words.append(nvidia.number(target))
        else:
            words += nvidia.cmake_architectures([target])
    return list(dict.fromkeys(words))


def _kokkos_nvidia(targets: _Targets) -> list[str]:
    return [f"{facts(cubin).architecture}{nvidia.number(cubin)}".upper() for cubin in _without_ptx(targets)]


# Each comment shows the style's words for sm_80, sm_90 and compute_90.
STYLES: Mapping[str, Callable[[_Targets], Sequence[str]]] = {
    "id": _ids,  # sm_80 sm_90 compute_90
    "upper": lambda targets: [name.upper() for name in _ids(targets)],  # SM_80 SM_90 COMPUTE_90
    "cubin": lambda targets: _ids(_without_ptx(targets)),  # sm_80 sm_90
    "number": lambda targets: [nvidia.number(cubin) for cubin in _without_ptx(targets)],  # 80 90
    "virtual": lambda targets: [nvidia.number(target) for target in targets if target.ptx],  # 90
    "dotted": lambda targets: [_capability(cubin) for cubin in _without_ptx(targets)],  # 8.0 9.0
    "torch": _torch,  # 8.0 9.0+PTX
    "xla": _xla,  # sm_80 compute_90
    "gencode": _gencode,  # arch=compute_80,code=sm_80 ...
    "cmake": nvidia.cmake_architectures,  # 80-real 90
    "onnxruntime": _onnxruntime,  # 80-real 90-real 90-virtual
    "kokkos": _kokkos_nvidia,  # AMPERE80 HOPPER90
}
