#include "coordinator/core/failure_output.h"

enum {
    FULL_OUTPUT_MIB = 32,
    ANY_OUTPUT_MIB = 96,
    END_SIZE = 256,
};

static const char gap[] = "\n[...]\n";

static void keep_ends(ProtobufCBinaryData *output) {
    memcpy(output->data + END_SIZE, gap,
           strlen(gap)); /* NOLINT(bugprone-not-null-terminated-result) */
    memmove(output->data + END_SIZE + strlen(gap), output->data + output->len - END_SIZE, END_SIZE);
    output->len = END_SIZE + strlen(gap) + END_SIZE;
}

bool failure_output_fit(ProtobufCBinaryData *output, uint64_t kept) {
    size_t size = output->len;
    if (kept >= (uint64_t)ANY_OUTPUT_MIB << 20)
        output->len = 0;
    else if (kept + size > (uint64_t)FULL_OUTPUT_MIB << 20 &&
             size > END_SIZE + strlen(gap) + END_SIZE)
        keep_ends(output);
    return output->len < size;
}

Problem *failure_output_note(void) {
    return problem_new(PROBLEM_OUTPUT_DROPPED,
                       "the failures printed more than %d MiB, so later ones keep only the ends of "
                       "their output, and none past %d MiB; run some of them again to see more",
                       FULL_OUTPUT_MIB, ANY_OUTPUT_MIB);
}
