find_program(PROTOC_C protoc-c REQUIRED)
covfarm_layer(proto FOLDERS proto LINKS PkgConfig::libprotobuf-c)

set(generated ${PROJECT_BINARY_DIR}/generated)
file(MAKE_DIRECTORY ${generated})
file(GLOB schemas CONFIGURE_DEPENDS *.proto)
foreach(schema ${schemas})
  cmake_path(GET schema STEM name)
  set(outputs ${generated}/proto/${name}.pb-c.c ${generated}/proto/${name}.pb-c.h)
  add_custom_command(OUTPUT ${outputs} DEPENDS ${schemas} VERBATIM
                     COMMAND ${PROTOC_C} -I ${PROJECT_SOURCE_DIR} --c_out ${generated} ${schema})
  target_sources(covfarm_proto PRIVATE ${outputs})
endforeach()
