# Defines the functions offloadarch_*, and the target OffloadArch::headers. See docs/cmake.md.
#
# These files decide nothing. They gather facts (detail/facts.cmake), send them to Python (detail/bridge.cmake), and
# carry out the plan that comes back (detail/plan.cmake).

if(CMAKE_VERSION VERSION_LESS 3.21)
  set(OffloadArch_FOUND FALSE)
  set(OffloadArch_NOT_FOUND_MESSAGE "offloadarch needs CMake 3.21 or later.")
  return()
endif()

cmake_policy(PUSH)
cmake_policy(VERSION 3.21...4.0)
include("${CMAKE_CURRENT_LIST_DIR}/detail/bridge.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/calls.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/facts.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/finish.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/headers.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/detail/plan.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/apply.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/code_objects.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/compare.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/install.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/resolve.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/select.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/sources.cmake")
include("${CMAKE_CURRENT_LIST_DIR}/verify.cmake")
_offloadarch_define_headers()
cmake_policy(POP)
