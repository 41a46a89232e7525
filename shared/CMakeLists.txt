covfarm_layer(covfarm_shared FOLDERS binary llvm profile USES covfarm_proto)
