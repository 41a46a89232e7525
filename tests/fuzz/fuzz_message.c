/* The wire's envelopes and lz4 fields, around which covfarm keeps the budgets. */
#include "shared/base/compress.h"
#include "shared/job/packed.h"
#include "tests/fuzz/support.h"

static void check_message(const ProtobufCMessageDescriptor *descriptor, Bytes input) {
    void *message = message_unpack(descriptor, input.data, input.size);
    if (message)
        message_free(message_copy(message));
    message_free(message);
    message_free(unpack_message(descriptor, input, NULL));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {data, size};
    check_message(&request__descriptor, input);
    check_message(&reply__descriptor, input);
    check_message(&results__descriptor, input);
    check_message(&counts__descriptor, input);
    g_autoptr(GBytes) packed = compress_bytes(input);
    g_autoptr(GBytes) plain = decompress_bytes(bytes_of(packed), size, NULL);
    g_assert_true(plain && bytes_equal(bytes_of(plain), input));
    return 0;
}
