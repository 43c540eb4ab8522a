# offloadarch_code_objects(<name> SOURCE <file> [REQUIRE <capability>...] [SUPPORTED <item>...] [BUILT_AS <item>...]
#                          [FLAGS <flag>...])
#
# Adds the target <name>, which makes one loadable file for each GPU target from a source of HIP, CUDA or OpenCL C.
# Sets <name>_FILES and <name>_TARGETS.

function(offloadarch_code_objects name)
  _offloadarch_describe_arguments()
  cmake_parse_arguments(PARSE_ARGV 1 _offloadarch "" "SOURCE" "")
  set(source "${_offloadarch_SOURCE}")
  cmake_path(ABSOLUTE_PATH source NORMALIZE OUTPUT_VARIABLE path)
  if(NOT EXISTS "${path}")
    # As in add_library, a file that is not in the source folder is one that the build generates.
    cmake_path(ABSOLUTE_PATH source BASE_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}" OUTPUT_VARIABLE path)
  endif()
  _offloadarch_put(facts path "${path}")
  _offloadarch_plan(code_objects)

  get_property(outputs GLOBAL PROPERTY _offloadarch_outputs)
  foreach(output IN LISTS outputs)
    get_property(command GLOBAL PROPERTY "_offloadarch_command ${output}")
    add_custom_command(
      OUTPUT "${output}"
      COMMAND "${command}"
      DEPENDS "${path}"
      DEPFILE "${output}.d"
      COMMAND_EXPAND_LISTS
      VERBATIM
    )
  endforeach()
  add_custom_target("${name}" ALL DEPENDS ${outputs})
  # The check at the end of the configure can't see these commands, so it is told that the model is built.
  get_property(model GLOBAL PROPERTY _offloadarch_model)
  set_property(GLOBAL APPEND PROPERTY _OFFLOADARCH_READ "${model}")
endfunction()
