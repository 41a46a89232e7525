# The library that notes a test's inputs. It is built as the capture library is, and is preloaded
# behind it. -fno-builtin keeps the compiler from turning its loops into calls of libc.
string(REGEX REPLACE "-f(sanitize|profile|coverage)[^ ]*" "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
string(REGEX REPLACE "-f(sanitize|profile|coverage)[^ ]*" "" CMAKE_MODULE_LINKER_FLAGS
                     "${CMAKE_MODULE_LINKER_FLAGS}")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(covfarm_trace MODULE ${sources} ../preload/buffer.c ../preload/system.c)
set_target_properties(covfarm_trace PROPERTIES C_VISIBILITY_PRESET hidden PREFIX ""
                      OUTPUT_NAME trace LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(covfarm_trace PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(covfarm_trace SYSTEM PRIVATE ${LIBRARIES_INCLUDE_DIRS})
target_compile_definitions(covfarm_trace PRIVATE _GNU_SOURCE)
target_compile_options(covfarm_trace PRIVATE -O2 -U_FORTIFY_SOURCE -fno-builtin -ffunction-sections
                       -fdata-sections -fno-delete-null-pointer-checks)
target_link_options(covfarm_trace PRIVATE
                    LINKER:-z,now,-z,noseparate-code,-z,norelro,--as-needed,--strip-debug
                    LINKER:--gc-sections,-Bsymbolic-functions)
