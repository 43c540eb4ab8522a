"""Writes a list as a CMake module, for a build that has neither Python nor offloadarch."""

from offloadarch.builds.emit.values import Values
from offloadarch.core.model import Model, models
from offloadarch.core.vendor import vendors

# The variables that hold each language's list. The first is CMake's own. Releases of hip-config read the others.
_VARIABLES = {
    "HIP": "CMAKE_HIP_ARCHITECTURES GPU_TARGETS AMDGPU_TARGETS GPU_BUILD_TARGETS",
    "CUDA": "CMAKE_CUDA_ARCHITECTURES",
}
# The language and the compiler that take each list of flags.
_COMPILERS = {"flags": "HIP,Clang", "cuda_flags": "CUDA,Clang", "nvcc_flags": "CUDA,NVIDIA"}

_SET_VARIABLES = """
foreach(_offloadarch_name {names})
  if(CMAKE_CURRENT_SOURCE_DIR STREQUAL CMAKE_SOURCE_DIR)
    set(${{_offloadarch_name}} {value} CACHE STRING "Set by a module that offloadarch wrote" FORCE)
  endif()
  set(${{_offloadarch_name}} {value})
endforeach()
"""

_SET_HIP_PLATFORM = """if(NOT CMAKE_HIP_PLATFORM AND NOT DEFINED ENV{HIP_PLATFORM})
  set(CMAKE_HIP_PLATFORM amd) # hipconfig may answer nvidia wherever nvcc is installed
endif()
"""

_REFUSE_DEFAULT = """
# The list has no {vendor} target, and {language} must not fall back on CMake's default.
function(_offloadarch_refuse_default_{language})
  get_property(help CACHE CMAKE_{language}_ARCHITECTURES PROPERTY HELPSTRING)
  set(cached "$CACHE{{CMAKE_{language}_ARCHITECTURES}}")
  if((help STREQUAL "{language} architectures" AND CMAKE_{language}_ARCHITECTURES STREQUAL cached){other_use})
    message(FATAL_ERROR "offloadarch: {language} is in use, but the list has no {vendor} target. Add one.")
  endif()
endfunction()
if(NOT CMAKE_SCRIPT_MODE_FILE)
  cmake_language(DEFER CALL _offloadarch_refuse_default_{language})
endif()
"""


def module(values: Values) -> str:
    """Return the module's text. Target IDs need no escaping in it."""
    parts = [f"# Written by {values.signature}.\n# Include it before enable_language() or find_package(hip).\n"]
    for name, items in values.lists().items():
        if items or name not in ("cuda_flags", "nvcc_flags"):
            parts.append(f'set(OffloadArch_{name.upper()} "{";".join(items)}")\n')
    for model in sorted(models().values(), key=lambda model: model.vendors):
        architectures = values.architectures(model.vendors[0])
        parts.append(_set_list(model, architectures) if architectures else _refuse_default(model))
    return "".join(parts + _compress(values))


def _compress(values: Values) -> list[str]:
    """Return a line for each compiler of CMake's GPU languages that has flags for compression."""
    return [
        f'add_compile_options("$<$<COMPILE_LANG_AND_ID:{_COMPILERS[name]}>:SHELL:{" ".join(flags)}>")\n'
        for name, flags in values.resolution.compression.items()
    ]


def _set_list(model: Model, architectures: list[str]) -> str:
    value = ";".join(architectures)
    code = _SET_VARIABLES.format(names=_VARIABLES[model.cmake_language], value=f'"{value}"')
    if model.cmake_language == "HIP":
        code += _SET_HIP_PLATFORM
    return code


def _refuse_default(model: Model) -> str:
    """Return code that fails the configure if the project compiles for a vendor that the list lacks."""
    other_use = " OR TARGET hip::device" if model.cmake_language == "HIP" else ""
    return _REFUSE_DEFAULT.format(
        language=model.cmake_language, vendor=vendors()[model.vendors[0]].title, other_use=other_use
    )
