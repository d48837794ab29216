# Builds the same source once per instruction set, each as an extension module of its own, so that
# no wide instruction can leak into code that an older processor runs.
cmake_minimum_required(VERSION 3.20)
project(spdcore_kernels LANGUAGES NONE)

option(SPDNAS_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

include(CheckLanguage)
check_language(CXX)
if(CMAKE_CXX_COMPILER)
  enable_language(CXX)
  find_package(Python COMPONENTS Interpreter Development.Module)
endif()
if(NOT CMAKE_CXX_COMPILER_ID MATCHES "GNU|Clang" OR MSVC OR NOT Python_Development.Module_FOUND)
  message(WARNING "The native kernels need GCC or Clang and Python's headers; leaving them out.")
  return()
endif()

find_package(pybind11 CONFIG REQUIRED)
# On Linux the kernels share torch's OpenMP runtime and its threads. Elsewhere a second runtime
# would be loaded beside torch's, which aborts the process.
if(CMAKE_SYSTEM_NAME STREQUAL "Linux" AND CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  find_package(OpenMP COMPONENTS CXX)
endif()

function(add_kernels instruction_set)
  set(target _kernels_${instruction_set})
  pybind11_add_module(${target} NO_EXTRAS python/module.cpp)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE .)
  target_compile_definitions(${target} PRIVATE SPDCORE_MODULE=${target})
  target_compile_options(${target} PRIVATE -Wall -Wextra -fno-math-errno -ffp-contract=fast ${ARGN})
  if(OpenMP_CXX_FOUND)
    target_link_libraries(${target} PRIVATE OpenMP::OpenMP_CXX)
  endif()
  if(SPDNAS_SANITIZE)
    set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
    target_compile_options(${target} PRIVATE ${sanitizers} -O1 -g1)
    target_link_options(${target} PRIVATE ${sanitizers})
  endif()
  install(TARGETS ${target} DESTINATION spdcore/linalg)
endfunction()

add_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  add_kernels(avx2 -mavx2 -mfma)
  add_kernels(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
endif()
