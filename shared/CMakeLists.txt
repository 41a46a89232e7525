covfarm_layer(covfarm_shared FOLDERS base binary job llvm net os profile tree
              USES covfarm_proto)
