covfarm_layer(store FOLDERS coordinator/store USES profile tree LINKS PkgConfig::sqlite3)
covfarm_layer(coordinator_core FOLDERS coordinator/core USES index store)
covfarm_layer(finish FOLDERS coordinator/finish USES bundle coordinator_core llvm)
covfarm_layer(auth FOLDERS coordinator/auth USES net LINKS ${MBEDX509} ${MBEDCRYPTO})
covfarm_layer(coordinator FOLDERS coordinator coordinator/fleet coordinator/http
              USES auth finish site)

file(GLOB dashboard CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/web/*.*)
covfarm_embed_files(covfarm_coordinator dashboard_files ${dashboard})
