covfarm_layer(index FOLDERS coverage/index USES binary)
covfarm_layer(engine FOLDERS coverage/engine USES binary)
covfarm_layer(bundle FOLDERS coverage/bundle USES engine index)
covfarm_layer(coverage FOLDERS coverage/diff coverage/query coverage/report
              USES bundle llvm LINKS ${IBERTY} PkgConfig::zlib)
covfarm_layer(site FOLDERS coverage/site USES coverage)

# The browser has the dashboard's style sheet under its own.
file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/coverage/*.*)
list(APPEND pages ${PROJECT_SOURCE_DIR}/web/style.css ${PROJECT_SOURCE_DIR}/web/icon.svg)
foreach(part core clike c cpp objectivec rust swift)
  list(APPEND pages ${PRISM_DIR}/components/prism-${part}.min.js)
endforeach()
configure_file(${PRISM_LICENCE} prism-licence.txt COPYONLY)
covfarm_embed_files(covfarm_site coverage_pages ${pages}
                    ${CMAKE_CURRENT_BINARY_DIR}/prism-licence.txt)
