covfarm_layer(covfarm_shared FOLDERS llvm profile USES covfarm_proto)
