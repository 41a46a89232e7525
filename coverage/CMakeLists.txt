covfarm_layer(index FOLDERS coverage/index USES binary)
covfarm_layer(engine FOLDERS coverage/engine USES binary)
covfarm_layer(bundle FOLDERS coverage/bundle USES engine index)
covfarm_layer(coverage FOLDERS coverage/diff coverage/query coverage/report
              USES bundle llvm LINKS ${IBERTY} PkgConfig::zlib)
