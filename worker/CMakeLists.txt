covfarm_layer(covfarm_worker FOLDERS capture executor suites USES covfarm_shared)
