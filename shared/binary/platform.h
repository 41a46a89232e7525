/* What it takes to start a program, by its file. */
#pragma once

#include "shared/base/bytes.h"

typedef struct {
    char *foreign;        /* "macOS" or "Linux on AArch64"; NULL if it may run on this machine */
    const char *platform; /* of the workers that can run it; NULL for a script, or if none can */
    char *loader;         /* of a dynamically linked ELF program */
    char *interpreter;    /* of a script */
    char *command;        /* what the interpreter looks up on PATH, if that is `env` */
} ProgramNeeds;

/* Any bytes will do: what they do not tell stays NULL. */
ProgramNeeds program_needs(Bytes file);
void program_needs_clear(ProgramNeeds *needs);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProgramNeeds, program_needs_clear)

/* "Linux on x86-64". */
const char *own_platform(void);

/* The platform of the workers that can run all these files, or NULL if they leave that open or do
 * not agree. */
const char *common_platform(char *const *paths, size_t count);
