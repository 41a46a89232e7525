covfarm_layer(worker_core FOLDERS worker/core USES profile)
covfarm_layer(capture FOLDERS worker/capture USES binary llvm)
covfarm_layer(inputs FOLDERS worker/inputs USES capture)
covfarm_layer(reuse FOLDERS worker/reuse USES coverage inputs LINKS PkgConfig::libzstd)
covfarm_layer(executor FOLDERS worker/executor worker/suites USES reuse tree)
covfarm_layer(worker FOLDERS worker worker/doctor worker/tree USES executor net worker_core)

add_subdirectory(capture/preload)
covfarm_embed(covfarm_capture capture_library
              ${CMAKE_CURRENT_BINARY_DIR}/capture/preload/capture.so DEPENDS covfarm_preload)
add_subdirectory(capture/trace)
covfarm_embed(covfarm_capture trace_library ${CMAKE_CURRENT_BINARY_DIR}/capture/trace/trace.so
              DEPENDS covfarm_trace)

set(lit ${CMAKE_CURRENT_SOURCE_DIR}/suites/lit)
covfarm_embed(covfarm_executor lit_config ${lit}/lit.cfg)
foreach(module driver inputs processes rerun runner substitutions tries unit_tests versions)
  covfarm_embed(covfarm_executor lit_${module} ${lit}/covfarm_${module}.py)
endforeach()
