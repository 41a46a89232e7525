covfarm_layer(covfarm_shared FOLDERS answers binary inspect llvm merge net profile report tree
              USES covfarm_proto)
