#pragma once

#include <glib.h>
#include <stdint.h>

/* The smallest shared library that a loader for EM_X86_64, EM_AARCH64, EM_386 or EM_ARM accepts. */
GBytes *empty_library(uint16_t machine, uint32_t flags);
