/* A linked ELF file, as fingerprints read it; and the same bytes as a cached table. */
#include "coverage/fingerprint/table.h"
#include "tests/fuzz/support.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Table table;
    if (table_read(&table, (Bytes){data, size}))
        table_find(&table, size, 0);

    g_autoptr(GBytes) made = table_of_file((Bytes){data, size});
    g_assert_true(table_read(&table, bytes_of(made)));
    g_assert_true(!table.lack ||
                  (table.entries.size == 0 && g_utf8_validate(table.lack, -1, NULL)));
    for (Reader entries = reader_of(table.entries); reader_left(&entries) > 0;) {
        uint64_t name_hash = reader_u64(&entries);
        Fingerprint found = table_find(&table, name_hash, reader_u64(&entries));
        g_assert_true(found.code == reader_u64(&entries));
        g_assert_true(found.data == reader_u64(&entries));
    }
    return 0;
}
