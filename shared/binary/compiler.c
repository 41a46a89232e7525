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

/* The runtime's messages survive any stripping, and newer runtimes have more of them. The raw
 * version may show that it is newer still. */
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
    const LlvmRelease *first = first_release_writing(raw_version);
    Bytes constants = binary_section(binary, ".rodata").bytes;
    for (size_t i = 0; i < G_N_ELEMENTS(marks); i++) {
        unsigned major = MAX(marks[i].major, first ? first->major : 0);
        if ((raw_version == 0 || llvm_raw_version(major) == raw_version) &&
            holds(constants, marks[i].message))
            return major;
    }
    return 0;
}

static unsigned major_writing(Binary *binary, unsigned raw_version) {
    unsigned major = major_in_comment(binary, raw_version);
    return major ? major : major_of_runtime(binary, raw_version);
}

/* Whether the first few records, read as that version, point at the binary's counters. */
static bool records_fit(Binary *binary, unsigned raw_version) {
    enum {
        ENOUGH = 16
    };
    BinarySection records = binary_section(binary, "__llvm_prf_data");
    BinarySection counters = binary_section(binary, "__llvm_prf_cnts");
    unsigned pointer_size = binary_facts(binary)->pointer_size;
    Reader reader = reader_of(records.bytes);
    for (unsigned i = 0; i < ENOUGH && reader_left(&reader) > 0; i++) {
        uint64_t address = records.address + reader.offset;
        RawRecord next = raw_record_read(&reader, raw_version, pointer_size);
        uint32_t offset = (uint32_t)(address + next.counter_pointer - counters.address);
        if (next.record.counter_count == 0 || offset >= counters.size)
            return false;
    }
    return true;
}

/* Stripping removes the version word, and a new runtime may have no message of its own. */
static unsigned guess_raw_version(Binary *binary) {
    unsigned guess = llvm_raw_version(major_writing(binary, 0));
    for (unsigned version = guess; guess && version <= RAW_VERSION_NEWEST; version++)
        if (records_fit(binary, version))
            return version;
    return guess;
}

unsigned binary_llvm_major(Binary *binary, unsigned raw_version) {
    return major_writing(binary, raw_version ? raw_version : binary_raw_version(binary, NULL));
}

unsigned binary_raw_version(Binary *binary, uint64_t *flags) {
    uint64_t word = version_word(binary);
    if (flags)
        *flags = word & PROFILE_FLAGS;
    return word || !binary_facts(binary)->is_instrumented ? (uint32_t)word
                                                          : guess_raw_version(binary);
}
