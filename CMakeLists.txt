cmake_minimum_required(VERSION 3.18)
project(stepc VERSION 0.1.0 LANGUAGES C)

option(STEPC_WERROR "Treat warnings as errors" OFF)
option(STEPC_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(STEPC_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_FLAGS_RELEASE "-O2") # assertions stay on
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes)
add_compile_options(-Werror=switch) # a target's table of ops is a switch, which may have no gap
add_compile_options(-fno-math-errno) # or no loop with a square root would become vector code
add_compile_definitions(_GNU_SOURCE STEPC_VERSION="${PROJECT_VERSION}")
include_directories(${PROJECT_SOURCE_DIR})
if(STEPC_WERROR)
  add_compile_options(-Werror)
endif()
if(STEPC_SANITIZE)
  add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -g -O1)
  add_link_options(-fsanitize=address,undefined)
endif()

find_package(Threads REQUIRED)
find_library(TCC_LIBRARY tcc)
find_library(CJSON_LIBRARY cjson)
find_library(ZIP_LIBRARY zip)
find_library(ZLIB_LIBRARY z)
find_library(YAJL_LIBRARY yajl)
if(NOT (TCC_LIBRARY AND CJSON_LIBRARY AND ZIP_LIBRARY AND ZLIB_LIBRARY AND YAJL_LIBRARY))
  message(FATAL_ERROR "stepc needs libtcc, cJSON, libzip, zlib and yajl. On Debian or Ubuntu:\n"
    "  apt install libtcc-dev libcjson-dev libzip-dev zlib1g-dev libyajl-dev libopenblas-dev")
endif()

file(GLOB embedded CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
  examples/*.model frontend/library/*.model frontend/library/*/*.model
  frontend/families/*.model
  base/dtype.h base/precision.h base/rounding.h base/ignored_target.h base/rate_schedule.h
  base/narrow.h base/tile_limits.h
  base/tables/*.def analysis/devices.json report/templates/*
  runtime/*.h runtime/emitted/* runtime/tile/*.h runtime/tensors/tensor.h
  runtime/cpu/team.[ch] runtime/cpu/runner.[ch] runtime/cpu/blas_matmul.c
  runtime/cuda/state.h runtime/cuda/launch.h runtime/cuda/program.h runtime/cuda/device/*
  runtime/cuda/vendor/*)
string(REPLACE ";" "," embedded_argument "${embedded}")
add_custom_command(OUTPUT embedded_files.c
  COMMAND ${CMAKE_COMMAND} -DROOT=${PROJECT_SOURCE_DIR} -DFILES=${embedded_argument}
    -DOUTPUT=embedded_files.c -P ${PROJECT_SOURCE_DIR}/cmake/embed.cmake
  DEPENDS ${embedded} cmake/embed.cmake
  COMMENT "Embedding source files" VERBATIM)

# A library of every C file under the folder of the same name.
function(add_module name)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.c)
  list(FILTER sources EXCLUDE REGEX "/(main|tile/build|emitted/[a-z_]+)\\.c$")
  add_library(${name} STATIC ${sources})
  target_link_libraries(${name} PUBLIC ${ARGN})
endfunction()

add_module(base m ${CJSON_LIBRARY} ${ZIP_LIBRARY} ${ZLIB_LIBRARY} ${YAJL_LIBRARY})
add_module(ir base)
add_module(frontend ir)
add_module(codegen ir)
add_module(runtime base ${TCC_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS})
add_module(analysis ir)
add_module(report analysis)
add_module(driver frontend codegen runtime analysis)
add_module(cli driver report)
target_sources(base PRIVATE embedded_files.c)

# The tile primitives are one source, built for each instruction set as `isa_NAME`.
function(add_isa name)
  add_library(isa_${name} OBJECT ${PROJECT_SOURCE_DIR}/runtime/tile/build.c)
  target_compile_definitions(isa_${name} PRIVATE ISA=${name})
  target_compile_options(isa_${name} PRIVATE -Wno-psabi -ffp-contract=fast ${ARGN})
endfunction()

add_isa(generic -DSIMD_GENERIC)
target_sources(runtime PRIVATE $<TARGET_OBJECTS:isa_generic>)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_isa(avx2 -mavx2 -mfma)
  add_isa(avx512 -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma)
  target_sources(runtime PRIVATE $<TARGET_OBJECTS:isa_avx2> $<TARGET_OBJECTS:isa_avx512>)
endif()

add_executable(stepc cli/main.c)
target_link_libraries(stepc cli)

add_subdirectory(packaging)

if(STEPC_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
