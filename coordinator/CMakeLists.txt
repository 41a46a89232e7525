covfarm_layer(covfarm_coordinator FOLDERS auth core finish fleet http store USES covfarm_coverage)

file(GLOB dashboard CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*.*)
foreach(file ${dashboard})
  cmake_path(GET file STEM name)
  covfarm_embed(covfarm_coordinator dashboard_${name} ${file})
endforeach()
