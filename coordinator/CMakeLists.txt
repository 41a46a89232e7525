covfarm_layer(covfarm_coordinator FOLDERS fleet http USES covfarm_shared)

file(GLOB dashboard CONFIGURE_DEPENDS http/dashboard/*.*)
foreach(file ${dashboard})
  cmake_path(GET file STEM name)
  covfarm_embed(covfarm_coordinator dashboard_${name} ${file})
endforeach()
