covfarm_layer(profile_files FOLDERS client/inspect client/merge USES binary)
covfarm_layer(client FOLDERS client client/ship client/suites USES coverage net profile_files tree)
