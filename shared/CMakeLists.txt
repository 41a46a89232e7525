covfarm_layer(covfarm_shared FOLDERS binary inspect llvm merge net profile USES covfarm_proto)
