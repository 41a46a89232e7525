covfarm_layer(index FOLDERS coverage/index USES binary)
covfarm_layer(engine FOLDERS coverage/engine USES binary)
covfarm_layer(fingerprint FOLDERS coverage/fingerprint USES engine)
covfarm_layer(bundle FOLDERS coverage/bundle USES engine index)
covfarm_layer(coverage FOLDERS coverage/diff coverage/query coverage/report
              USES bundle fingerprint llvm LINKS ${IBERTY} PkgConfig::zlib)
covfarm_layer(site FOLDERS coverage/site USES coverage)

# The browser takes its colours from the first paragraph of the dashboard's style sheet.
set(style ${PROJECT_SOURCE_DIR}/web/style.css)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${style})
file(READ ${style} colours)
string(FIND "${colours}" "\n\n" end)
string(SUBSTRING "${colours}" 0 ${end} colours)
if(NOT colours MATCHES "--page:.*prefers-color-scheme: dark.*--page:")
  message(FATAL_ERROR "${style} must begin with its light and dark colours, in one paragraph")
endif()
file(CONFIGURE OUTPUT colours.css CONTENT "@colours@\n" @ONLY)

file(GLOB pages CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/coverage/*.*)
list(APPEND pages ${CMAKE_CURRENT_BINARY_DIR}/colours.css ${PROJECT_SOURCE_DIR}/web/icon.svg)
foreach(part core clike c cpp objectivec rust swift)
  list(APPEND pages ${PRISM_DIR}/components/prism-${part}.min.js)
endforeach()
configure_file(${PRISM_LICENCE} prism-licence.txt COPYONLY)
covfarm_embed_files(covfarm_site coverage_pages ${pages}
                    ${CMAKE_CURRENT_BINARY_DIR}/prism-licence.txt)
