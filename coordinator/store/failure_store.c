#include "coordinator/store/failure_store.h"

#include "shared/job/packed.h"

void store_add_failed_attempt(Store *store, uint64_t job, uint32_t test,
                              const FailedAttempt *attempt) {
    ProtobufCBinaryData packed = pack_message(attempt);
    database_write(store, "REPLACE INTO failed_attempts VALUES (?1, ?2, ?3, checksum(?4, ?2), ?4)",
                   job, test, (uint64_t)attempt->output.len, BYTES_OF_FIELD(packed));
    g_free(packed.data);
}

FailedAttempt *store_take_failed_attempt(Store *store, uint64_t job, uint32_t test,
                                         uint64_t *output_size) {
    Rows rows = database_read(store,
                              "SELECT checked(attempt, test, checksum), output_size "
                              "FROM failed_attempts WHERE job = ? AND test = ?",
                              job, test);
    bool found = rows_next(&rows);
    FailedAttempt *attempt =
        found ? unpack_message(&failed_attempt__descriptor, rows_bytes(&rows, 0), NULL) : NULL;
    *output_size = found ? (uint64_t)rows_integer(&rows, 1) : 0;
    rows_close(&rows);
    database_write(store, "DELETE FROM failed_attempts WHERE job = ? AND test = ?", job, test);
    return attempt;
}

void store_each_failed_attempt(Store *store, uint64_t job, FailedAttemptVisitor *visit,
                               void *context) {
    g_auto(Rows) rows =
        database_read(store, "SELECT test, output_size FROM failed_attempts WHERE job = ?", job);
    while (rows_next(&rows))
        visit((uint64_t)rows_integer(&rows, 0), (uint64_t)rows_integer(&rows, 1), context);
}

void store_add_kept_test(Store *store, uint64_t job, uint32_t test, const KeptTest *kept) {
    ProtobufCBinaryData packed = pack_message(kept);
    database_write(store, "REPLACE INTO kept_tests VALUES (?1, ?2, ?3, checksum(?4, ?2), ?4)", job,
                   test, (uint64_t)kept_test__get_packed_size(kept), BYTES_OF_FIELD(packed));
    g_free(packed.data);
}

void store_remove_kept_test(Store *store, uint64_t job, uint32_t test) {
    database_write(store, "DELETE FROM kept_tests WHERE job = ? AND test = ?", job, test);
}

KeptTest *store_kept_test(Store *store, uint64_t job, uint32_t test) {
    g_auto(Rows) rows = database_read(
        store, "SELECT checked(kept, test, checksum) FROM kept_tests WHERE job = ? AND test = ?",
        job, test);
    return rows_next(&rows) ? unpack_message(&kept_test__descriptor, rows_bytes(&rows, 0), NULL)
                            : NULL;
}

KeptTotals store_kept_totals(Store *store, uint64_t job) {
    g_auto(Rows) rows = database_read(
        store, "SELECT count(*), ifnull(sum(size), 0) FROM kept_tests WHERE job = ?", job);
    return rows_next(&rows)
               ? (KeptTotals){(uint64_t)rows_integer(&rows, 0), (uint64_t)rows_integer(&rows, 1)}
               : (KeptTotals){0};
}
