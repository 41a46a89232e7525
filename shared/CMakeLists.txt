covfarm_layer(covfarm_shared FOLDERS binary llvm net profile USES covfarm_proto)
