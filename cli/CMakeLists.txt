covfarm_layer(cli FOLDERS cli cli/commands cli/options cli/print USES client coordinator worker)

add_executable(covfarm main.c)
target_link_libraries(covfarm PRIVATE covfarm_cli)
set_target_properties(covfarm PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS covfarm)
