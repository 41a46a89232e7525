# The library that is preloaded into tests. It links libc alone and is never sanitised or
# instrumented, whatever flags the rest is built with.
string(REGEX REPLACE "-f(sanitize|profile|coverage)[^ ]*" "" CMAKE_C_FLAGS "${CMAKE_C_FLAGS}")
string(REGEX REPLACE "-f(sanitize|profile|coverage)[^ ]*" "" CMAKE_MODULE_LINKER_FLAGS
                     "${CMAKE_MODULE_LINKER_FLAGS}")

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(covfarm_preload MODULE ${sources})
set_target_properties(covfarm_preload PROPERTIES C_VISIBILITY_PRESET hidden PREFIX ""
                      OUTPUT_NAME capture LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(covfarm_preload PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(covfarm_preload SYSTEM PRIVATE ${LIBRARIES_INCLUDE_DIRS})
target_compile_definitions(covfarm_preload PRIVATE _GNU_SOURCE)

# -O2 makes the interposers end in jumps, so that the next library still sees who called it.
target_compile_options(covfarm_preload PRIVATE -O2 -U_FORTIFY_SOURCE -ftls-model=initial-exec
                       -fno-delete-null-pointer-checks)

# Binding at load time keeps the dynamic loader out of signal handlers. Every process of every test
# maps this library, and each segment costs it a system call.
target_link_options(covfarm_preload PRIVATE
                    LINKER:-z,now,-z,noseparate-code,-z,norelro,--as-needed,--strip-debug)
