# Starts Python, which answers a request with a plan.

# Sets <out> to the script that starts Python's side. An installed package and a checkout have it in different places.
function(_offloadarch_launcher out)
  get_filename_component(root "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/../.." ABSOLUTE)
  if(EXISTS "${root}/bridge/launch.py")
    set(${out} "${root}/bridge/launch.py" PARENT_SCOPE)
  else()
    set(${out} "${root}/offloadarch/bridge/launch.py" PARENT_SCOPE)
  endif()
endfunction()

# Sets <out> to the steps of the plan for a request.
function(_offloadarch_ask out request)
  set(work "${CMAKE_BINARY_DIR}/CMakeFiles/offloadarch")
  string(SHA1 name "${request}")
  get_property(has_asked GLOBAL PROPERTY _offloadarch_python SET)
  if(has_asked AND EXISTS "${work}/plans/${name}")
    # Python keeps the plans that depend on nothing but their request. The first call of each configure clears them if
    # offloadarch or its catalog has changed.
    file(READ "${work}/plans/${name}" plan)
  else()
    file(WRITE "${work}/request.json" "${request}")
    _offloadarch_run_python(plan "${work}" ${name} ${has_asked})
  endif()
  string(REGEX MATCHALL "{[^\n]*}" steps "${plan}")
  set(${out} "${steps}" PARENT_SCOPE)
endfunction()

# Tries one Python after another. The one that worked before comes first, and then the one in which offloadarch is
# installed, because that one has the package that reads compressed code.
function(_offloadarch_run_python out)
  _offloadarch_launcher(launcher)
  get_property(_offloadarch_known GLOBAL PROPERTY _offloadarch_python)
  set(candidates "${_offloadarch_known}")
  if(launcher MATCHES "^(.*)/[Ll]ib(64)?(/[^/]+)?/site-packages/offloadarch/bridge/launch.py$")
    list(APPEND candidates "${CMAKE_MATCH_1}/bin/python3" "${CMAKE_MATCH_1}/Scripts/python.exe")
  endif()
  list(APPEND candidates "${Python3_EXECUTABLE}" "${Python_EXECUTABLE}")
  list(APPEND candidates "python3;python;python3.15;python3.14;python3.13;python3.12;python3.11;python3.10")
  set(complaints "")
  foreach(python IN ITEMS ${candidates})
    execute_process(
      COMMAND "${python}" -I -S -X utf8 "${launcher}" cmake "${ARGV1}" ${ARGV2} ${ARGV3}
      RESULT_VARIABLE status
      OUTPUT_VARIABLE plan
      ERROR_VARIABLE errors
      ENCODING UTF-8
      TIMEOUT 600
    )
    # launch.py starts with this line if the Python is new enough.
    if(NOT plan MATCHES "^offloadarch\n")
      string(APPEND complaints "${errors}")
      continue()
    elseif(NOT status STREQUAL "0")
      string(REGEX MATCH "[^\n]*\n?$" cause "${errors}")
      _offloadarch_fail("its resolver failed under ${python} (${status}). Install offloadarch again.\n ${cause}")
    endif()
    find_program(_offloadarch_python_path "${python}" PATHS ENV PATH NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH NO_CACHE)
    set_property(GLOBAL PROPERTY _offloadarch_python "${_offloadarch_python_path}")
    set(${out} "${plan}" PARENT_SCOPE)
    return()
  endforeach()
  set(fix "Put one on the PATH, or set Python3_EXECUTABLE.")
  _offloadarch_fail("it needs Python 3.10 or later, and found none that works. ${fix}\n${complaints}")
endfunction()
