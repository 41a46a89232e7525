cmake_minimum_required(VERSION 3.22)
project(covfarm VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "Exact LLVM coverage of a test suite, sharded over many machines")

option(COVFARM_WERROR "Treat warnings as errors" OFF)
option(COVFARM_SANITIZE "Build with ASan and UBSan" OFF)
option(COVFARM_TESTS "Build the tests" OFF)
option(COVFARM_FUZZ "Build the libFuzzer targets; needs clang" OFF)

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral
                    $<$<BOOL:${COVFARM_WERROR}>:-Werror>)

include(GNUInstallDirs)
include(cmake/helpers.cmake)

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(glib REQUIRED IMPORTED_TARGET glib-2.0>=2.72)
foreach(requirement jansson>=2.11 libdeflate>=1.7 libdw>=0.171 libelf>=0.171 liblz4>=1.9
                    libprotobuf-c>=1.3 libxxhash>=0.8 libzstd>=1.4 sqlite3>=3.35 zlib>=1.2.11)
  string(REGEX REPLACE ">=.*" "" library ${requirement})
  pkg_check_modules(${library} REQUIRED IMPORTED_TARGET ${requirement})
endforeach()
# These come without a pkg-config file.
find_library(IBERTY iberty REQUIRED)
find_library(NNG nng REQUIRED)
find_library(MBEDX509 mbedx509 REQUIRED)
find_library(MBEDCRYPTO mbedcrypto REQUIRED)
# Prism highlights sources in the coverage browser. Its scripts are embedded in the program.
find_path(PRISM_DIR components/prism-core.min.js NO_CMAKE_FIND_ROOT_PATH
          PATHS /usr/share /usr/local/lib /usr/lib PATH_SUFFIXES nodejs/prismjs node_modules/prismjs
          DOC "The folder of the package prismjs")
find_file(PRISM_LICENCE NAMES LICENSE copyright PATHS ${PRISM_DIR} /usr/share/doc/node-prismjs
          NO_DEFAULT_PATH NO_CMAKE_FIND_ROOT_PATH)
if(NOT PRISM_DIR OR NOT PRISM_LICENCE)
  message(FATAL_ERROR "covfarm needs Prism and its licence. Debian's package is node-prismjs; see "
                      "deploy/setup, or name Prism's folder with -DPRISM_DIR")
endif()
# nng 2 and Mbed TLS 4 have dropped functions that covfarm calls.
covfarm_require_version(nng FROM 1.5 BELOW 2 HEADERS nng/nng.h
                        MACROS NNG_MAJOR_VERSION NNG_MINOR_VERSION)
covfarm_require_version("Mbed TLS" FROM 2.28 BELOW 4 HEADERS mbedtls/build_info.h mbedtls/version.h
                        MACROS MBEDTLS_VERSION_MAJOR MBEDTLS_VERSION_MINOR)

# What every part but the capture library is built with.
add_library(covfarm_settings INTERFACE)
target_include_directories(covfarm_settings INTERFACE ${PROJECT_SOURCE_DIR})
target_include_directories(covfarm_settings SYSTEM INTERFACE ${PROJECT_BINARY_DIR}/generated)
target_compile_definitions(covfarm_settings INTERFACE _GNU_SOURCE
                           COVFARM_VERSION="${PROJECT_VERSION}")
target_link_libraries(covfarm_settings INTERFACE PkgConfig::glib Threads::Threads m)
if(COVFARM_SANITIZE OR COVFARM_FUZZ)
  set(sanitize -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(covfarm_settings INTERFACE ${sanitize})
  # gcc's shared UBSan ignores log_path beside ASan, and the tests look for reports there.
  target_link_options(covfarm_settings INTERFACE ${sanitize}
                      "$<$<C_COMPILER_ID:GNU>:-static-libasan;-static-libubsan>")
endif()
if(COVFARM_FUZZ)
  target_compile_options(covfarm_settings INTERFACE -fsanitize=fuzzer-no-link)
  add_subdirectory(tests/fuzz)
endif()

add_subdirectory(proto)
add_subdirectory(shared)
add_subdirectory(coverage)
add_subdirectory(coordinator)
add_subdirectory(worker)
add_subdirectory(client)
add_subdirectory(cli)
add_subdirectory(deploy)

if(COVFARM_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
