covfarm_layer(covfarm_client FOLDERS inspect merge ship USES covfarm_coordinator covfarm_worker)
