# Puts offloadarch's headers on the include path of targets.
#
# clang hashes its arguments into each HIP object, so a path into the build folder would make the file depend on where
# it is built. Sources therefore get a path relative to the folder in which the compiler runs. It is filled in at the
# end of the configure, when all targets exist.

function(_offloadarch_define_headers)
  get_property(in_try_compile GLOBAL PROPERTY IN_TRY_COMPILE)
  if(CMAKE_SCRIPT_MODE_FILE OR in_try_compile OR TARGET OffloadArch::headers)
    return()
  endif()
  add_library(OffloadArch::headers INTERFACE IMPORTED GLOBAL)
  _offloadarch_give_headers(OffloadArch::headers INTERFACE)
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL _offloadarch_place_headers)
endfunction()

function(_offloadarch_give_headers target scope)
  get_property(given TARGET "${target}" PROPERTY _OFFLOADARCH_HEADERS_${scope})
  if(given)
    return()
  endif()
  set_property(TARGET "${target}" PROPERTY _OFFLOADARCH_HEADERS_${scope} TRUE)
  set(relative "$<TARGET_PROPERTY:_OFFLOADARCH_INCLUDE>")
  # A custom command that reads INCLUDE_DIRECTORIES, or another build, runs elsewhere and gets the absolute path.
  set(is_relative "$<AND:$<BOOL:${relative}>,$<BOOL:$<COMPILE_LANGUAGE>>>")
  set(absolute "${CMAKE_BINARY_DIR}/CMakeFiles/offloadarch/include")
  target_include_directories("${target}" ${scope} "$<BUILD_INTERFACE:$<$<NOT:${is_relative}>:${absolute}>>")
  target_compile_options("${target}" ${scope} "$<BUILD_INTERFACE:$<${is_relative}:-I${relative}>>")
endfunction()

# Makes sure that the headers exist. The first call of Python writes them, whatever it asks.
function(_offloadarch_write_headers)
  get_property(has_asked GLOBAL PROPERTY _offloadarch_python SET)
  if(NOT has_asked)
    _offloadarch_call(headers)
  endif()
endfunction()

# Gives each target the relative path to the headers. Ninja compiles in the top build folder, and Make in the target's.
function(_offloadarch_place_headers)
  _offloadarch_targets_below(targets "${CMAKE_SOURCE_DIR}")
  foreach(target IN LISTS targets)
    set(from "${CMAKE_BINARY_DIR}")
    if(NOT CMAKE_GENERATOR MATCHES "Ninja")
      get_property(from TARGET "${target}" PROPERTY BINARY_DIR)
    endif()
    file(RELATIVE_PATH relative "${from}" "${CMAKE_BINARY_DIR}/CMakeFiles/offloadarch/include")
    if(CMAKE_GENERATOR MATCHES "Ninja|Makefiles")
      set_property(TARGET "${target}" PROPERTY _OFFLOADARCH_INCLUDE "${relative}")
    endif()
    get_property(own TARGET "${target}" PROPERTY LINK_LIBRARIES)
    get_property(passed_on TARGET "${target}" PROPERTY INTERFACE_LINK_LIBRARIES)
    if("${own};${passed_on}" MATCHES "OffloadArch::headers")
      _offloadarch_write_headers()
    endif()
  endforeach()
endfunction()

# Replaces a target's link to OffloadArch::headers with an include path. Once the target is exported, its consumers may
# not have offloadarch.
function(_offloadarch_unlink_headers target)
  get_property(links TARGET "${target}" PROPERTY INTERFACE_LINK_LIBRARIES)
  if("OffloadArch::headers" IN_LIST links)
    _offloadarch_give_headers("${target}" INTERFACE)
  endif()
  if("${links}" MATCHES "OffloadArch::headers")
    list(REMOVE_ITEM links OffloadArch::headers "$<LINK_ONLY:OffloadArch::headers>")
    set_property(TARGET "${target}" PROPERTY INTERFACE_LINK_LIBRARIES "${links}")
  endif()
endfunction()
