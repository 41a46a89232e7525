# tests/run gives both builds to one ctest, so a test's name starts with its build's.
if(COVFARM_SANITIZE)
  set(variant sanitized)
else()
  set(variant plain)
endif()

# Each tests/unit/test_NAME.c is one GLib test program; the other C files there support them all.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
file(GLOB unit_support CONFIGURE_DEPENDS unit/*.c)
list(REMOVE_ITEM unit_support ${unit_tests})
add_library(unit_support STATIC ${unit_support})
target_link_libraries(unit_support PUBLIC covfarm_client covfarm_coordinator covfarm_worker)
target_compile_definitions(unit_support PUBLIC SOURCE_FOLDER="${PROJECT_SOURCE_DIR}")
foreach(source ${unit_tests})
  cmake_path(GET source STEM name)
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE unit_support)
  add_test(NAME ${variant}/unit/${name} COMMAND ${name})
  set_tests_properties(${variant}/unit/${name} PROPERTIES TIMEOUT 120)
endforeach()

add_subdirectory(sim)

# A covfarm with planted weaknesses, which e2e/test_reuse_edits.py must notice.
add_executable(weakened_covfarm e2e/weakened_covfarm.c ${PROJECT_SOURCE_DIR}/cli/main.c)
target_link_libraries(weakened_covfarm PRIVATE covfarm_cli)
target_link_options(weakened_covfarm PRIVATE
  LINKER:--wrap=fingerprints_find,--wrap=fingerprints_common,--wrap=tally_add_late_counts)

# The distribution's Python has pytest; another one on PATH may not.
set(COVFARM_PYTHON /usr/bin/python3 CACHE FILEPATH "The Python that runs the end-to-end tests")
file(GLOB e2e_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(source ${e2e_tests})
  cmake_path(GET source STEM name)
  add_test(NAME ${variant}/e2e/${name}
           COMMAND ${CMAKE_COMMAND} -E env COVFARM=$<TARGET_FILE:covfarm>
                   ${COVFARM_PYTHON} -m pytest -q -p no:cacheprovider ${source})
  # Larger files start first. The lock keeps one file from running for both builds at once.
  file(SIZE ${source} size)
  math(EXPR seconds "${size} / 500") # roughly, for covfarm's estimate of the time left
  set_tests_properties(${variant}/e2e/${name} PROPERTIES
                       TIMEOUT 900 COST ${seconds} RESOURCE_LOCK ${name})
endforeach()

add_executable(grow_index bench/grow_index.c)
target_link_libraries(grow_index PRIVATE covfarm_coverage)
add_executable(time_reduce bench/time_reduce.c)
target_link_libraries(time_reduce PRIVATE covfarm_coverage)
add_executable(swarm bench/swarm.c)
target_link_libraries(swarm PRIVATE covfarm_worker)

# The fuzz targets have a build of their own. This library only lets the linters see them.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.c)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_sources PRIVATE covfarm_coverage)
if(COVFARM_SANITIZE)
  add_test(NAME sanitized/fuzz
           COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/run --work ${PROJECT_BINARY_DIR}/fuzz)
  set_tests_properties(sanitized/fuzz PROPERTIES TIMEOUT 900 COST 100000)
endif()
