# Builds the same source once per instruction set, each as an extension module of its own, so that
# no wide instruction can leak into code that an older processor runs.
cmake_minimum_required(VERSION 3.20)
project(spdcore_kernels LANGUAGES NONE)

option(SPDNAS_SANITIZE "Build with AddressSanitizer and UBSan" OFF)
option(SPDNAS_THIS_MACHINE "Build only the widest kernels that this processor runs" OFF)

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
  pybind11_add_module(${target} NO_EXTRAS
    python/spectral.cpp python/views.cpp python/module.cpp
    python/layers.cpp python/means.cpp python/solving.cpp)
  # Each unit pays some seconds for pybind11's headers, so two units beat both one and six.
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 3)
  target_compile_features(${target} PRIVATE cxx_std_17)
  target_include_directories(${target} PRIVATE .)
  target_compile_definitions(${target} PRIVATE SPDCORE_MODULE=${target})
  target_compile_options(${target} PRIVATE
    -Wall -Wextra -fno-math-errno -ffp-contract=fast ${${instruction_set}_flags})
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

set(avx2_flags -mavx2 -mfma)
set(avx512_flags -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
set(instruction_sets baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|amd64")
  list(APPEND instruction_sets avx2 avx512)
endif()

if(SPDNAS_THIS_MACHINE)
  execute_process(COMMAND ${CMAKE_CXX_COMPILER} -march=native -dM -E -x c++ /dev/null
    OUTPUT_VARIABLE macros ERROR_QUIET)
  set(instruction_sets baseline)
  if(macros MATCHES "__AVX512BW__")
    set(instruction_sets avx512)
  elseif(macros MATCHES "__AVX2__")
    set(instruction_sets avx2)
  endif()
endif()

foreach(name IN LISTS instruction_sets)
  add_kernels(${name})
endforeach()
