# One file for each target, of which the program loads the one for its GPU. It needs a clang.
cmake_minimum_required(VERSION 3.21)
project(modules LANGUAGES CXX)

find_package(OffloadArch CONFIG REQUIRED)
offloadarch_select(DEFAULT "cdna;rdna3" GENERICS fold LANGUAGE CXX)
offloadarch_code_objects(fill SOURCE fill.hip FLAGS -O2 -nogpulib -nogpuinc)

find_library(amdhip64 amdhip64 REQUIRED)
add_executable(load load.cpp)
add_dependencies(load fill)
target_compile_definitions(load PRIVATE "SHIPPED=\"$<JOIN:${fill_TARGETS}, >\"")
target_link_libraries(load PRIVATE OffloadArch::headers "${amdhip64}")

install(TARGETS load)
install(FILES ${fill_FILES} TYPE BIN)
