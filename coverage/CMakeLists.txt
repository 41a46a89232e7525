covfarm_layer(index FOLDERS coverage/index USES binary)
covfarm_layer(coverage FOLDERS coverage/diff coverage/query coverage/report
              USES index llvm LINKS ${IBERTY})
