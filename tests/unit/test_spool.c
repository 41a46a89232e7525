/* A journal as it looks at every moment of its writing, and the counts that relatives share. */
#include "shared/base/writer.h"

#include "shared/profile/counter_sum.h"
#include "tests/unit/checks.h"
#include "tests/unit/synthetic_module.h"
#include "worker/capture/journal.h"

static void append(GString *journal, EntryHeader header, Bytes path) {
    Bytes body = LITERAL("\1\1\0\0\0");
    header.magic = ENTRY_MAGIC;
    header.path_size = (uint32_t)path.size;
    header.body_size = (uint32_t)body.size;
    header.checksum = entry_checksum(header, path.data, body.data);
    write_bytes(journal, (Bytes){(const uint8_t *)&header, sizeof header});
    write_bytes(journal, path);
    write_bytes(journal, body);
}

static void append_sound(GString *journal, Bytes path) {
    append(journal, (EntryHeader){.kind = ENTRY_COUNTS}, path);
}

/* Reads `early` bytes while more may come, and then the rest. Each entry gives its path, and each
 * stretch of damage a "!". */
static char *read_in_two(const GString *journal, size_t early) {
    GString *seen = g_string_new(NULL);
    Reader reader = reader_of((Bytes){(const uint8_t *)journal->str, early});
    for (int whole = 0; whole <= 1; whole++, reader.bytes.size = journal->len) {
        Entry entry;
        for (JournalStep step; (step = journal_next(&reader, whole, &entry)) != JOURNAL_END;) {
            if (step == JOURNAL_ENTRY)
                write_bytes(seen, entry.path);
            else if (!g_str_has_suffix(seen->str, "!"))
                g_string_append_c(seen, '!');
        }
    }
    return g_string_free(seen, FALSE);
}

static void assert_always_reads_as(const GString *journal, const char *expected) {
    for (size_t early = 0; early <= journal->len; early++) {
        g_autofree char *seen = read_in_two(journal, early);
        g_assert_cmpstr(seen, ==, expected);
    }
}

static void test_growing_entry_is_waited_for(void) {
    g_autoptr(GString) journal = g_string_new(NULL);
    append_sound(journal, LITERAL("a"));
    append_sound(journal, LITERAL("b"));
    assert_always_reads_as(journal, "ab");
}

static void test_torn_entry_costs_no_other(void) {
    g_autoptr(GString) torn = g_string_new(NULL);
    append_sound(torn, LITERAL("torn"));
    for (size_t size = 1; size < torn->len; size++) {
        g_autoptr(GString) journal = g_string_new(NULL);
        append_sound(journal, LITERAL("a"));
        g_string_append_len(journal, torn->str, (gssize)size);
        assert_always_reads_as(journal, "a!");
        append_sound(journal, LITERAL("b"));
        assert_always_reads_as(journal, "a!b");
    }
}

static void test_senseless_entries_are_damage(void) {
    g_autoptr(GString) journal = g_string_new(NULL);
    append(journal, (EntryHeader){.kind = ENTRY_KINDS}, LITERAL("kind"));
    append_sound(journal, LITERAL("a"));
    append(journal, (EntryHeader){.kind = ENTRY_COUNTS, .detail = COUNTS_KINDS}, LITERAL("detail"));
    append_sound(journal, LITERAL("b"));
    append_sound(journal, LITERAL("with\0NUL"));
    append_sound(journal, LITERAL("c"));
    append_sound(journal, LITERAL("checksum"));
    journal->str[journal->len - 1]++;
    assert_always_reads_as(journal, "!a!b!c!");
}

static void test_subtraction(void) {
    FunctionRecord record = {.counter_count = 3, .bitmap_size = 2, .site_counts = {2}};
    g_autoptr(Module) module = synthetic_module_of("f", PROFILE_IR, &record, 1);
    Bytes counts = LITERAL("\1\5\1\5\1\5\0"
                           "\2\6\0"
                           "\1\1\7\1\1\2\7\3\x08\3\0");
    Bytes taken = LITERAL("\1\5\1\6\1\1\0"
                          "\2\2\0"
                          "\1\1\7\1\1\1\x08\1\0");
    g_autoptr(GBytes) left = counts_subtract(module, counts, taken, NULL);
    assert_bytes(bytes_of(left), LITERAL("\3\4\0"
                                         "\2\6\0"
                                         "\2\2\7\3\x08\2\0"));
    g_autoptr(GError) error = NULL;
    g_assert_null(counts_subtract(module, counts, LITERAL("\4\1\0\0\0"), &error));
    assert_refused(error, "its 5 bytes of counts are damaged, *");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/journal/growing", test_growing_entry_is_waited_for);
    g_test_add_func("/journal/torn", test_torn_entry_costs_no_other);
    g_test_add_func("/journal/senseless", test_senseless_entries_are_damage);
    g_test_add_func("/counts/subtraction", test_subtraction);
    return g_test_run();
}
