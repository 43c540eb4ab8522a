# What the public functions share.

# Stops the configure. The leading space keeps CMake from wrapping the message.
function(_offloadarch_fail text)
  message(FATAL_ERROR " offloadarch: ${text}")
endfunction()

# Sets `facts` to the calling function's arguments, with the targets that they name. It is a macro because PARSE_ARGV
# reads the arguments of the function that it stands in, and is the only way to keep each of them in one piece.
macro(_offloadarch_describe_arguments)
  cmake_parse_arguments(PARSE_ARGV 0 _offloadarch "" "" "")
  set(facts "")
  set(_offloadarch_named "")
  _offloadarch_put(facts arguments "${_offloadarch_UNPARSED_ARGUMENTS}")
  foreach(_offloadarch_word IN ITEMS ${_offloadarch_UNPARSED_ARGUMENTS})
    foreach(_offloadarch_name IN LISTS _offloadarch_word)
      if(TARGET "${_offloadarch_name}")
        _offloadarch_describe_target(_offloadarch_member "${_offloadarch_name}")
        string(APPEND _offloadarch_named "${_offloadarch_member}")
      endif()
    endforeach()
  endforeach()
  _offloadarch_nest(facts targets "${_offloadarch_named}")
endmacro()

# Fails unless this project compiles <target>. An INTERFACE library passes too if <allow_header_only> is true.
function(_offloadarch_require_own_target caller target allow_header_only)
  if(NOT TARGET "${target}")
    _offloadarch_fail("${caller}: there is no target '${target}'. Create it first.")
  endif()
  get_target_property(type "${target}" TYPE)
  get_target_property(imported "${target}" IMPORTED)
  get_target_property(alias "${target}" ALIASED_TARGET)
  if(imported OR alias OR type STREQUAL "UTILITY" OR (type STREQUAL "INTERFACE_LIBRARY" AND NOT allow_header_only))
    _offloadarch_fail("${caller}: ${target} compiles nothing itself. Name the library or executable that does.")
  endif()
endfunction()

# Leaves a call on its target, with the list of <prefix> as it is now. The plan at the end of the configure carries
# it out, so that any number of targets cost one start of Python.
function(_offloadarch_record_call target call prefix option)
  set(facts "")
  _offloadarch_put(facts prefix "${prefix}")
  _offloadarch_put(facts option "${option}")
  _offloadarch_put(facts project "${PROJECT_SOURCE_DIR}")
  _offloadarch_put(facts compression "${_offloadarch_compression_${prefix}}")
  if(DEFINED ${prefix}_TARGETS)
    _offloadarch_properties_for(properties "${${prefix}_TARGETS}")
    string(JSON list GET "${properties}" OFFLOADARCH_TARGETS)
    _offloadarch_put(facts list "${list}")
  endif()
  set(member "")
  _offloadarch_nest(member ${call} "${facts}")
  set_property(TARGET "${target}" APPEND_STRING PROPERTY _OFFLOADARCH_CALLS "${member}")
  _offloadarch_finish_later()
endfunction()

# Sets <out> to a JSON object of the properties that make a target build this list. A list that the project has edited
# is resolved anew.
function(_offloadarch_properties_for out list)
  get_property(is_known GLOBAL PROPERTY "_offloadarch_list ${list}" SET)
  if(NOT is_known)
    set(facts "")
    _offloadarch_put(facts arguments "${list}")
    _offloadarch_plan(list)
  endif()
  get_property(properties GLOBAL PROPERTY "_offloadarch_list ${list}")
  set(${out} "${properties}" PARENT_SCOPE)
endfunction()

# Sets <out> to a file that tells a command about a target: a line of JSON from the plan, and then its object files.
function(_offloadarch_target_file out target)
  set(path "${CMAKE_BINARY_DIR}/CMakeFiles/offloadarch/targets/${target}-$<CONFIG>.txt")
  get_property(is_written TARGET "${target}" PROPERTY _OFFLOADARCH_RECORD SET)
  if(NOT is_written)
    set_property(TARGET "${target}" PROPERTY _OFFLOADARCH_RECORD "{}")
    set(record "$<TARGET_PROPERTY:${target},_OFFLOADARCH_RECORD>")
    file(GENERATE OUTPUT "${path}" CONTENT "${record}\n$<JOIN:$<TARGET_OBJECTS:${target}>,\n>\n")
  endif()
  set(${out} "${path}" PARENT_SCOPE)
endfunction()
