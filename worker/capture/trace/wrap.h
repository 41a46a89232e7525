/* How the library stands in for a function of libc. The stand-in has the function's name only for
 * the linker, so it does not matter how, or whether, libc's headers declare that name. */
#pragma once

#include "worker/capture/trace/note.h"

#include <dlfcn.h>
#include <errno.h>

/* Starts a definition, in which REAL(name) is the function that it hides, in one of libc's
 * versions. That is looked up at load time: a later dlsym would take the loader's lock, and would
 * free what dlerror has returned. */
#define STAND_IN_VERSION(type, name, parameters, version)                                          \
    static void *slot_##name;                                                                      \
    EXPORT type traced_##name parameters __asm__(#name);                                           \
    __attribute__((constructor)) static void prepare_##name(void) {                                \
        find_real(&slot_##name, #name, version);                                                   \
    }                                                                                              \
    static typeof(&traced_##name) real_##name(void) {                                              \
        if (!slot_##name)                                                                          \
            prepare_##name();                                                                      \
        return (typeof(&traced_##name))slot_##name;                                                \
    }                                                                                              \
    type traced_##name parameters

/* For a function of which libc has had only one version. */
#define STAND_IN(type, name, parameters) STAND_IN_VERSION(type, name, parameters, NULL)

/* Another name under which libc has the same function. */
#define ALIAS(other, name)                                                                         \
    EXPORT typeof(traced_##name) traced_##other __asm__(#other) __attribute__((alias(#name)));

#define REAL(name) (real_##name())

// NOLINTBEGIN(bugprone-macro-parentheses): `arguments` brings its own

/* The body of a stand-in that makes the call, and then a note that may use `result`. */
#define CALL_THEN(name, arguments, notes)                                                          \
    {                                                                                              \
        __auto_type result = REAL(name) arguments;                                                 \
        notes;                                                                                     \
        return result;                                                                             \
    }

/* The body of one that makes its note first. It ends in a jump, so libc sees the true caller. */
#define NOTE_THEN(name, arguments, notes)                                                          \
    {                                                                                              \
        notes;                                                                                     \
        return REAL(name) arguments;                                                               \
    }

// NOLINTEND(bugprone-macro-parentheses)

/* Keeps errno. */
void find_real(void **slot, const char *name, const char *version);
