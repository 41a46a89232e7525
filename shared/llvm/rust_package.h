#pragma once

/* The folder of the Cargo package from which a test program was built, or NULL. Looks for the
 * program's sources from the folders above it, then from the working folder. */
char *rust_package_of(const char *program);
