covfarm_layer(covfarm_shared FOLDERS answers binary inspect llvm merge net profile USES covfarm_proto)
