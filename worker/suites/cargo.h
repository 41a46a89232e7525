/* The surroundings that `cargo test` gives a test program. */
#pragma once

#include <glib.h>

typedef struct {
    char *package; /* the folder to run in; NULL if the program's package is not found */
    GStrv env;
} CargoSetting;

/* Looks for the program's sources from the folders above it, then from the working folder. */
CargoSetting cargo_setting(const char *program);
void cargo_setting_clear(CargoSetting *setting);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CargoSetting, cargo_setting_clear)
