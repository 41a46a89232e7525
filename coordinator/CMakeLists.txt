covfarm_layer(covfarm_coordinator FOLDERS http USES covfarm_shared)
