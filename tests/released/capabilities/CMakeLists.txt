cmake_minimum_required(VERSION 3.21)
project(tiles LANGUAGES CXX)

find_package(OffloadArch CONFIG REQUIRED)
offloadarch_select(DEFAULT "cdna;rdna3;rdna4")
enable_language(HIP)

add_library(tiles STATIC tiles.cpp portable.hip)
offloadarch_apply(tiles)
offloadarch_verify(tiles)

# Each of these kernels is compiled only for the targets that can run it.
foreach(capability mfma wmma)
  offloadarch_resolve(${capability} TARGETS ${OffloadArch_TARGETS} REQUIRE ${capability} ALLOW_EMPTY)
  if(${capability}_TARGETS)
    add_library(${capability} OBJECT ${capability}.hip)
    offloadarch_apply(${capability} FROM ${capability})
    offloadarch_verify(${capability})
    target_link_libraries(tiles PRIVATE ${capability})
  endif()
endforeach()

add_executable(list_kernels main.cpp)
target_link_libraries(list_kernels PRIVATE tiles)
