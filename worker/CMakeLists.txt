covfarm_layer(covfarm_worker FOLDERS capture core doctor executor suites tree USES covfarm_coverage)

add_subdirectory(capture/preload)
covfarm_embed(covfarm_worker capture_library ${CMAKE_CURRENT_BINARY_DIR}/capture/preload/capture.so
              DEPENDS covfarm_capture)

set(lit ${CMAKE_CURRENT_SOURCE_DIR}/suites/lit)
covfarm_embed(covfarm_worker lit_config ${lit}/lit.cfg)
foreach(module driver processes runner substitutions unit_tests)
  covfarm_embed(covfarm_worker lit_${module} ${lit}/covfarm_${module}.py)
endforeach()
