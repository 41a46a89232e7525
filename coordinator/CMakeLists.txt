covfarm_layer(covfarm_coordinator FOLDERS fleet http USES covfarm_shared)
