covfarm_layer(covfarm_coverage FOLDERS diff index query report USES covfarm_shared)
