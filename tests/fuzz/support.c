#include "tests/fuzz/support.h"

#include "shared/job/problem.h"
#include "shared/profile/indexed_format.h"
#include "shared/profile/indexed_reader.h"

#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

const char *fuzz_file(Bytes content) {
    static int descriptor;
    static char *path;
    if (!path) {
        descriptor = memfd_create("input", MFD_CLOEXEC);
        g_assert_no_errno(fchmod(descriptor, 0600));
        path = g_strdup_printf("/proc/self/fd/%d", descriptor);
    }
    g_assert_no_errno(ftruncate(descriptor, (off_t)content.size));
    g_assert_cmpint(pwrite(descriptor, content.data, content.size, 0), ==, content.size);
    return path;
}

void fuzz_split(Bytes input, Bytes *first, Bytes *second) {
    Reader reader = reader_of(input);
    size_t size = reader_u32(&reader);
    *first = reader_take(&reader, MIN(size, reader_left(&reader)));
    *second = reader_take(&reader, reader_left(&reader));
}

void fuzz_check_encoding(const CounterSum *sum) {
    g_autoptr(GBytes) counts = counter_sum_encode(sum);
    g_autoptr(CounterSum) copy = counter_sum_new(counter_sum_module(sum));
    g_assert_true(counter_sum_add(copy, bytes_of(counts), NULL));
    g_autoptr(GBytes) again = counter_sum_encode(copy);
    g_assert_true(g_bytes_equal(counts, again));
}

void fuzz_check_reduce(const ReduceInput *inputs, size_t count, size_t seed) {
    unsigned version = INDEXED_OLDEST + (seed % (INDEXED_NEWEST - INDEXED_OLDEST + 2));
    ReduceOptions options = {.indexed_version = version > INDEXED_NEWEST ? 0 : version,
                             .sparse = seed & 8,
                             .keep_vtable_names = true};
    g_autoptr(GPtrArray) problems = problem_array_new();
    g_autofree char *data = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&data, &size);
    bool written = reduce_write(inputs, count, &options, out, problems, NULL);
    fclose(out);
    g_autoptr(GError) error = NULL;
    IndexedProfile profile;
    if (written)
        indexed_read((Bytes){(const uint8_t *)data, size}, &profile, &error);
    g_assert_no_error(error);
}
