# Steers a project that has never heard of offloadarch:
#
#   cmake -DCMAKE_PROJECT_TOP_LEVEL_INCLUDES=$(offloadarch path hook) -DOFFLOAD_ARCH=rdna3 ...
#
# Before CMake 3.24, use CMAKE_PROJECT_INCLUDE_BEFORE, which is read by every project() call.

include_guard(GLOBAL)
include("${CMAKE_CURRENT_LIST_DIR}/OffloadArchConfig.cmake")

get_property(_offloadarch_in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
if(NOT _offloadarch_in_try_compile)
  _offloadarch_call(hook)
  # The plan may have asked for the variables by which projects are known. The top project's are set already.
  get_property(_offloadarch_has_asked GLOBAL PROPERTY _OFFLOADARCH_WANTED SET)
  if(_offloadarch_has_asked)
    _offloadarch_call(project)
  endif()
endif()
