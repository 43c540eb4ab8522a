# offloadarch_verify(<target> [COVERS])
#
# Fails the build unless each source was compiled for exactly its list, and the built file holds nothing else. With
# COVERS, the file must load on every GPU of the list, and may hold more. The user's OFFLOAD_ARCH_VERIFY can be ON,
# WARN or OFF.

function(offloadarch_verify target)
  if(NOT "${ARGN}" MATCHES "^(COVERS)?$")
    _offloadarch_fail("offloadarch_verify does not take '${ARGN}'. Write offloadarch_verify(<target> [COVERS]).")
  endif()
  _offloadarch_require_own_target(offloadarch_verify "${target}" FALSE)
  _offloadarch_record_call("${target}" verify OffloadArch "${ARGN}")
  _offloadarch_target_file(target_file "${target}")
  _offloadarch_launcher(launcher)
  get_property(python GLOBAL PROPERTY _offloadarch_python)
  get_property(type TARGET "${target}" PROPERTY TYPE)
  get_property(home TARGET "${target}" PROPERTY BINARY_DIR)
  set(files "$<TARGET_FILE:${target}>")
  if(type STREQUAL "OBJECT_LIBRARY")
    set(files "$<TARGET_OBJECTS:${target}>")
  endif()
  # The checksum of the plan is in the command, so that the check runs again when the plan changes.
  set(
    command
    COMMAND
    "${python}"
    "${launcher}"
    verify
    "${files}"
    "--target-file=${target_file}"
  )
  list(APPEND command "--build=${CMAKE_BINARY_DIR}" "--work=${CMAKE_BINARY_DIR}/CMakeFiles/offloadarch")
  list(APPEND command "--checksum=$<TARGET_PROPERTY:${target},_OFFLOADARCH_CHECKSUM>" COMMAND_EXPAND_LISTS VERBATIM)

  # CMake allows POST_BUILD only in the target's own directory, and not for an object library.
  if(home STREQUAL CMAKE_CURRENT_BINARY_DIR AND NOT type STREQUAL "OBJECT_LIBRARY")
    add_custom_command(TARGET "${target}" POST_BUILD ${command})
  else()
    add_custom_target("${target}-offloadarch-verify" ALL ${command} COMMENT "Verifying the targets in ${target}")
    add_dependencies("${target}-offloadarch-verify" "${target}")
  endif()
endfunction()
