/* Which compiler instrumented a binary, from the traces that it left there. */
#include "shared/binary/binary.h"

#include "shared/profile/producer.h"

#include <stdlib.h>

static uint64_t version_word(Binary *binary) {
    Reader reader = reader_of(binary_symbol(binary, "__llvm_profile_raw_version"));
    return reader_u64(&reader);
}

static unsigned number_after(const char *text, const char *label) {
    const char *found = strstr(text, label);
    return found ? (unsigned)strtoul(found + strlen(label), NULL, 10) : 0;
}

/* The LLVM that Rust 1.`minor` is released with. */
static unsigned llvm_of_rust(unsigned minor) {
    enum {
        FIRST_MAJOR = 14
    };
    static const unsigned first_minors[] = {60, 65, 70, 73, 78, 82, 87, 91, 95};
    unsigned later = 0;
    while (later < G_N_ELEMENTS(first_minors) && first_minors[later] <= minor)
        later++;
    return later ? FIRST_MAJOR + later - 1 : 0;
}

/* Every object file adds its compiler's name to .comment. */
static unsigned major_in_comment(Binary *binary, unsigned raw_version) {
    unsigned newest = 0;
    Reader reader = reader_of(binary_section(binary, ".comment").bytes);
    while (reader_left(&reader) > 0) {
        const char *comment = reader_string(&reader);
        unsigned major = llvm_of_rust(number_after(comment, "rustc version 1."));
        if (major == 0)
            major = number_after(comment, "clang version ");
        unsigned writes = llvm_raw_version(major);
        if (raw_version == 0 || writes == raw_version || (writes == 0 && major > LLVM_NEWEST_KNOWN))
            newest = MAX(newest, major);
    }
    return newest;
}

static bool holds(Bytes bytes, const char *text) {
    return bytes.size > 0 && memmem(bytes.data, bytes.size, text, strlen(text));
}

/* The runtime's messages survive any stripping, and newer runtimes have more of them. */
static unsigned major_of_runtime(Binary *binary, unsigned raw_version) {
    static const struct {
        const char *message;
        unsigned major;
    } marks[] = {
        {"Unable to get binary ID for filename pattern", 22},
        {"Temporal profiles do not support profile merging", 19},
        {"Temporal profiles do not support profile merging", 18},
        {"Temporal profiles do not support profile merging", 17},
        {"LLVM Profile Error: ", 14},
    };
    Bytes constants = binary_section(binary, ".rodata").bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++)
        if ((raw_version == 0 || llvm_raw_version(marks[i].major) == raw_version) &&
            holds(constants, marks[i].message))
            return marks[i].major;
    return 0;
}

unsigned binary_llvm_major(Binary *binary, unsigned raw_version) {
    if (raw_version == 0)
        raw_version = (uint32_t)version_word(binary);
    unsigned major = major_in_comment(binary, raw_version);
    return major ? major : major_of_runtime(binary, raw_version);
}

unsigned binary_raw_version(Binary *binary, uint64_t *flags) {
    uint64_t word = version_word(binary);
    if (flags)
        *flags = word & PROFILE_FLAGS;
    if (word || !binary_facts(binary)->is_instrumented)
        return (uint32_t)word;
    return llvm_raw_version(binary_llvm_major(binary, 0));
}
