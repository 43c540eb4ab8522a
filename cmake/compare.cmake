# offloadarch_compare(<target> [IGNORE <kernel>...])
#
# Adds the CTest test <target>-offloadarch-compare, which runs `offloadarch compare -p` on the target's sources. It
# fails if a pair is unsafe, and is skipped if the list has no pair. IGNORE takes globs for the names of kernels.

function(offloadarch_compare target)
  cmake_parse_arguments(PARSE_ARGV 1 _offloadarch "" "" "IGNORE")
  if(DEFINED _offloadarch_UNPARSED_ARGUMENTS)
    set(fix "Write offloadarch_compare(<target> [IGNORE <kernel>...]).")
    _offloadarch_fail("offloadarch_compare does not take '${_offloadarch_UNPARSED_ARGUMENTS}'. ${fix}")
  endif()
  _offloadarch_require_own_target(offloadarch_compare "${target}" FALSE)
  _offloadarch_record_call("${target}" compare OffloadArch "")
  if(NOT CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
    set(cause "${CMAKE_GENERATOR} writes no compile_commands.json")
    message(WARNING " offloadarch: ${target} is not compared, as ${cause}. Use a Ninja or Makefile generator.")
    return()
  endif()

  set_property(TARGET "${target}" PROPERTY EXPORT_COMPILE_COMMANDS ON)
  _offloadarch_target_file(target_file "${target}")
  _offloadarch_launcher(launcher)
  get_property(python GLOBAL PROPERTY _offloadarch_python)
  list(TRANSFORM _offloadarch_IGNORE PREPEND "--ignore=")
  add_test(
    NAME "${target}-offloadarch-compare"
    COMMAND
      "${python}" -X utf8 "${launcher}" compare "--build=${CMAKE_BINARY_DIR}" "--target-file=${target_file}"
      "--work=${CMAKE_BINARY_DIR}/CMakeFiles/offloadarch" ${_offloadarch_IGNORE}
  )
  set_tests_properties("${target}-offloadarch-compare" PROPERTIES SKIP_RETURN_CODE 77)
  _offloadarch_enable_testing()
endfunction()

# CTest finds a test only if testing is on in its directory and in each one above. Those of a parent project are its own
# business. The calls are deferred, because inside a function enable_testing() lasts only as long as the function.
function(_offloadarch_enable_testing)
  set(directory "${CMAKE_CURRENT_BINARY_DIR}")
  set(source "${CMAKE_CURRENT_SOURCE_DIR}")
  cmake_language(DEFER CALL enable_testing)
  while(NOT source STREQUAL PROJECT_SOURCE_DIR)
    _offloadarch_parent(directory "${directory}")
    get_property(source DIRECTORY "${directory}" PROPERTY SOURCE_DIR)
    cmake_language(DEFER DIRECTORY "${directory}" CALL enable_testing)
  endwhile()
endfunction()
