/* A per-test index, and each kind of question. The input holds its blocks unpacked and without
 * checksums, or nearly every mutation would only break those; it is also read as it is. */
#include "coverage/index/index_join.h"
#include "coverage/query/impact.h"
#include "coverage/query/place.h"
#include "shared/base/compress.h"
#include "shared/base/writer.h"
#include "tests/fuzz/support.h"

enum {
    SLOT_SIZE = 512 /* block N lies at N times this, so that the input can name it */
};

/* From (u8 whether it is packed, u8 size, bytes)... The last block is the root. */
static GBytes *assemble(Bytes input) {
    GString *out = g_string_new(INDEX_MAGIC);
    write_u32(out, INDEX_VERSION);
    uint64_t offset = 0;
    for (Reader reader = reader_of(input); reader_left(&reader) > 0;) {
        bool is_packed = reader_u8(&reader);
        Bytes block = reader_take(&reader, reader_u8(&reader));
        g_autoptr(GBytes) packed = compress_bytes(block);
        block = is_packed ? bytes_of(packed) : block;
        for (offset += SLOT_SIZE; out->len < offset;)
            write_number(out, 0, MIN(offset - out->len, sizeof(uint64_t)));
        write_uleb(out, block.size);
        write_u32(out, index_checksum(block));
        write_bytes(out, block);
    }
    write_u64(out, offset);
    return g_string_free_to_bytes(out);
}

static void ask(GBytes *file) {
    g_autoptr(TestIndex) index = index_new(file, "index", NULL);
    if (!index)
        return;
    g_autoptr(GPtrArray) both = g_ptr_array_new();
    g_ptr_array_add(both, index);
    g_ptr_array_add(both, index);
    index_free(index_join(both, true, "both", NULL));
    g_auto(Gathering) reaching = index_gathering(index);
    for (const char *const *place = (const char *[]){"f", "a.c", "a.c:3", "a.c:f", NULL}; *place;
         place++)
        place_gather(index, *place, &reaching, NULL);
    g_assert_cmpuint(test_set_count(reaching.tests), <=, index_test_count(index));

    char text[] = "--- a.c\n+++ a.c\n@@ -2,2 +2,3 @@\n-a;\n+case b:\n c\n+d;\n@@ -9 +9,0 @@\n-e;\n"
                  "--- t.s\n+++ t.s\n@@ -1 +1 @@\n-a\n+b\n";
    g_autoptr(GPtrArray) patch = patch_parse(text, NULL);
    g_autoptr(Impact) impact = impact_of(index, NULL, patch, "/", "/");
    g_assert_cmpuint(impact->choices->len, ==, index_test_count(index));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    g_autoptr(GBytes) as_it_is = g_bytes_new_static(data, size);
    g_autoptr(GBytes) assembled = assemble((Bytes){data, size});
    ask(as_it_is);
    ask(assembled);
    return 0;
}
