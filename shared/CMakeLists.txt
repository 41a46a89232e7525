covfarm_layer(covfarm_shared FOLDERS binary llvm merge net profile USES covfarm_proto)
