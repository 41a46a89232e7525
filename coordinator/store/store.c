#include "coordinator/store/store.h"

#include "coordinator/store/block_store.h"
#include "shared/base/compress.h"
#include "shared/job/narrowing.h"
#include "shared/job/packed.h"
#include "shared/job/spec.h"
#include "shared/os/files.h"

#include <xxhash.h>

enum {
    LEASES_PER_MS = 1000 /* far more than a coordinator can grant */
};

/* Released steps never change: a new format is a new step at the end. Blobs are lz4, of the message
 * that their comment names. AUTOINCREMENT keeps identities from repeating after a restart. The
 * table `atlases` holds probe maps, and `footprints` hit sets. */
static const char *const migrations[] = {
    "CREATE TABLE jobs ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, nonce INTEGER NOT NULL UNIQUE,"
    "  submitted_ms INTEGER NOT NULL, finished_ms INTEGER,"
    "  closed INTEGER NOT NULL DEFAULT 0, early_exit INTEGER, early_reason TEXT,"
    "  status BLOB /* JobStatus */, spec BLOB NOT NULL /* JobSpec */);"
    "CREATE TABLE listings ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, listing BLOB /* Listing */);"
    "CREATE TABLE leases ("
    "  id INTEGER PRIMARY KEY AUTOINCREMENT, job INTEGER NOT NULL, worker INTEGER NOT NULL,"
    "  worker_name TEXT NOT NULL, tests BLOB NOT NULL /* Holding */);"
    "CREATE TABLE entries ("
    "  id INTEGER PRIMARY KEY, job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE,"
    "  notable INTEGER NOT NULL, worker TEXT NOT NULL, time_ms INTEGER NOT NULL,"
    "  delta_bytes INTEGER NOT NULL, module_bytes INTEGER NOT NULL, results BLOB /* Results */);"
    "CREATE INDEX entries_by_job ON entries (job);"
    "CREATE INDEX notable_entries ON entries (job) WHERE notable;"
    "CREATE TABLE counts (job INTEGER NOT NULL, counts BLOB NOT NULL /* Counts */);"
    "CREATE TABLE audits ("
    "  job INTEGER NOT NULL, llvm_major INTEGER NOT NULL, failure TEXT NOT NULL, profile BLOB);"
    "CREATE TABLE trend ("
    "  job INTEGER PRIMARY KEY, suite TEXT NOT NULL, partial INTEGER NOT NULL,"
    "  finished_ms INTEGER NOT NULL, tests INTEGER NOT NULL,"
    "  functions INTEGER NOT NULL, functions_reached INTEGER NOT NULL,"
    "  counters INTEGER NOT NULL, counters_reached INTEGER NOT NULL);"
    "CREATE INDEX trend_by_suite ON trend (suite, partial);"
    "CREATE TABLE atlases ("
    "  job INTEGER NOT NULL, id BLOB NOT NULL, probes INTEGER NOT NULL, atlas BLOB NOT NULL,"
    "  PRIMARY KEY (job, id));"
    "CREATE TABLE footprints ("
    "  job INTEGER NOT NULL, atlas BLOB NOT NULL, test INTEGER NOT NULL, probes BLOB /* plain */,"
    "  PRIMARY KEY (job, atlas, test));"
    "CREATE TABLE modules (id BLOB PRIMARY KEY, size INTEGER NOT NULL);"
    "CREATE TABLE module_pieces ("
    "  module BLOB NOT NULL, start INTEGER NOT NULL, data BLOB, PRIMARY KEY (module, start));"
    "CREATE TABLE job_modules ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, module BLOB NOT NULL,"
    "  PRIMARY KEY (job, module)) WITHOUT ROWID;",

    /* Checksums, and failures that are held back for a worker. `tests` is NULL where it is not
       known. */
    "ALTER TABLE jobs ADD spec_checksum INTEGER; ALTER TABLE jobs ADD status_checksum INTEGER;"
    "ALTER TABLE listings ADD checksum INTEGER; ALTER TABLE footprints ADD checksum INTEGER;"
    "ALTER TABLE entries ADD checksum INTEGER; ALTER TABLE entries ADD held_for INTEGER;"
    "ALTER TABLE counts ADD checksum INTEGER; ALTER TABLE counts ADD held_for INTEGER;"
    "ALTER TABLE counts ADD tests INTEGER; ALTER TABLE audits ADD held_for INTEGER;"
    "CREATE INDEX counts_by_job ON counts (job, held_for);"
    "CREATE INDEX held_entries ON entries (job, held_for) WHERE held_for IS NOT NULL;"
    "CREATE INDEX jobs_by_finish ON jobs (finished_ms);"
    "UPDATE jobs SET spec_checksum = checksum(spec, nonce), status_checksum = checksum(status, id);"
    "UPDATE listings SET checksum = checksum(listing, job);"
    "UPDATE footprints SET checksum = checksum(probes, test);"
    "UPDATE entries SET checksum = checksum(results, job);"
    "UPDATE counts SET checksum = checksum(counts, job);",

    /* Bundles: see block_store.h. A ModuleMapping is stored as a module is. */
    "CREATE TABLE blocks ("
    "  hash BLOB PRIMARY KEY, size INTEGER NOT NULL, checksum INTEGER NOT NULL, data BLOB NOT "
    "NULL);"
    "CREATE TABLE block_uses (hash BLOB PRIMARY KEY, last_job INTEGER NOT NULL) WITHOUT ROWID;"
    "CREATE TABLE bundles ("
    "  job INTEGER PRIMARY KEY REFERENCES jobs ON DELETE CASCADE, checksum INTEGER NOT NULL,"
    "  blocks BLOB NOT NULL /* hashes, plain */);"
    "ALTER TABLE job_modules ADD is_mapping INTEGER;",

    /* See failure_store.h. */
    "CREATE TABLE failed_attempts ("
    "  job INTEGER NOT NULL, test INTEGER NOT NULL, output_size INTEGER NOT NULL,"
    "  checksum INTEGER NOT NULL, attempt BLOB NOT NULL /* FailedAttempt */,"
    "  PRIMARY KEY (job, test));",

    "CREATE TABLE kept_tests ("
    "  job INTEGER NOT NULL, test INTEGER NOT NULL, size INTEGER NOT NULL,"
    "  checksum INTEGER NOT NULL, kept BLOB NOT NULL /* KeptTest */, PRIMARY KEY (job, test));",

    /* The trend's series and lines (trend.h), and lost workers. A point has no `series` until it is
       described, and no `variant` if its job was unknown by then. */
    "ALTER TABLE trend ADD label TEXT NOT NULL DEFAULT ''; ALTER TABLE trend ADD series TEXT;"
    "ALTER TABLE trend ADD variant TEXT; ALTER TABLE trend ADD complete INTEGER;"
    "ALTER TABLE trend ADD commit_id TEXT;"
    "DROP INDEX trend_by_suite; CREATE INDEX trend_by_suite ON trend (suite, label, partial);"
    "CREATE INDEX trend_by_series ON trend (series);"
    "CREATE TABLE trend_lines ("
    "  job INTEGER PRIMARY KEY REFERENCES trend ON DELETE CASCADE, warning TEXT NOT NULL,"
    "  checksum INTEGER NOT NULL, folders BLOB NOT NULL /* see folder_lines.h */);"
    "CREATE TABLE lost_workers ("
    "  job INTEGER NOT NULL REFERENCES jobs ON DELETE CASCADE, time_ms INTEGER NOT NULL,"
    "  name TEXT NOT NULL, tests INTEGER NOT NULL, PRIMARY KEY (job, time_ms, name));",
    NULL,
};

Store *store_open(const char *path, bool durable, GError **error) {
    return database_open(path, migrations, durable, error);
}

static GBytes *packed_blob(const void *message) {
    ProtobufCBinaryData packed = pack_message(message);
    return g_bytes_new_take(packed.data, packed.len);
}

/* NULL, with the damage noted, if the column fails its checksum or cannot be unpacked. */
static void *rows_message(const Rows *rows, int column, const ProtobufCMessageDescriptor *type) {
    void *message = unpack_message(type, rows_bytes(rows, column), NULL);
    if (!message) {
        g_autofree char *what =
            g_strdup_printf("a stored %s record is not what was written", type->short_name);
        database_note_damage(rows->database, what);
    }
    return message;
}

static void raise_sequence(Store *store, const char *table, uint64_t least) {
    database_write(store,
                   "INSERT INTO sqlite_sequence SELECT ?1, 0 WHERE ?1 NOT IN (SELECT name FROM "
                   "sqlite_sequence)",
                   table);
    database_write(store, "UPDATE sqlite_sequence SET seq = max(seq, ?) WHERE name = ?", least,
                   table);
}

/* ---- Jobs ---- */

void job_record_clear(JobRecord *job) {
    message_free(job->spec);
    g_free(job->early_reason);
}

/* Never 0, which stands for an identity that is not known. */
uint64_t job_identity(uint64_t nonce) {
    nonce = GUINT64_TO_LE(nonce);
    return XXH3_64bits(&nonce, sizeof nonce) | 1;
}

uint64_t store_add_job(Store *store, const JobSpec *spec, uint64_t nonce, Millis now) {
    g_autoptr(GBytes) packed = packed_blob(spec);
    return (uint64_t)database_write(store,
                                    "INSERT INTO jobs (nonce, submitted_ms, spec, spec_checksum) "
                                    "VALUES (?1, ?2, ?3, checksum(?3, ?1))",
                                    nonce, now, bytes_of(packed));
}

uint64_t store_job_with_nonce(Store *store, uint64_t nonce) {
    g_auto(Rows) rows = database_read(store, "SELECT id FROM jobs WHERE nonce = ?", nonce);
    return rows_next(&rows) ? (uint64_t)rows_integer(&rows, 0) : 0;
}

void store_close_job(Store *store, const JobRecord *job) {
    database_write(store,
                   "UPDATE jobs SET closed = 1, early_exit = ?, early_reason = ? WHERE id = ?",
                   job->early_outcome, job->early_reason, job->id);
}

void store_set_final_status(Store *store, const JobStatus *status, Millis now) {
    g_autoptr(GBytes) packed = packed_blob(status);
    database_write(
        store,
        "UPDATE jobs SET status = ?1, status_checksum = checksum(?1, id), finished_ms = ?2 "
        "WHERE id = ?3",
        bytes_of(packed), now, status->id);
    database_write(store, "DELETE FROM leases WHERE job = ?", status->id);
}

static void drop_unused_modules(Store *store) {
    database_write(store, "DELETE FROM modules WHERE id NOT IN (SELECT module FROM job_modules)");
    database_write(
        store, "DELETE FROM module_pieces WHERE module NOT IN (SELECT module FROM job_modules)");
}

static void drop_working_rows(Store *store, uint64_t job) {
    database_write(store, "DELETE FROM job_modules WHERE job = ? AND is_mapping", job);
    database_write(store, "DELETE FROM counts WHERE job = ?", job);
    database_write(store, "DELETE FROM audits WHERE job = ?", job);
    database_write(store, "DELETE FROM atlases WHERE job = ?", job);
    database_write(store, "DELETE FROM footprints WHERE job = ?", job);
    database_write(store, "DELETE FROM failed_attempts WHERE job = ?", job);
    database_write(store, "DELETE FROM kept_tests WHERE job = ?", job);
}

void store_drop_working_data(Store *store, uint64_t job) {
    drop_working_rows(store, job);
    drop_unused_modules(store);
}

uint64_t store_latest_job_number(Store *store) {
    g_auto(Rows) rows = database_read(store, "SELECT seq FROM sqlite_sequence WHERE name = 'jobs'");
    return rows_next(&rows) ? (uint64_t)rows_integer(&rows, 0) : 0;
}

void store_skip_job_numbers(Store *store, uint64_t up_to) {
    raise_sequence(store, "jobs", up_to);
}

bool store_lacks_job(Store *store, uint64_t id) {
    g_auto(Rows) rows = database_read(store, "SELECT count(*) FROM jobs WHERE id = ?", id);
    return rows_next(&rows) && rows_integer(&rows, 0) == 0;
}

GArray *store_unfinished_jobs(Store *store) {
    return rows_collect_integers(
        database_read(store, "SELECT id FROM jobs WHERE finished_ms IS NULL ORDER BY id"));
}

bool store_load_job(Store *store, uint64_t id, JobRecord *job) {
    g_auto(Rows) rows = database_read(
        store,
        "SELECT checked(spec, nonce, spec_checksum), submitted_ms, closed, early_exit, "
        "early_reason, nonce FROM jobs WHERE id = ?",
        id);
    JobSpec *spec = rows_next(&rows) ? rows_message(&rows, 0, &job_spec__descriptor) : NULL;
    if (!spec)
        return false;
    *job = (JobRecord){
        .id = id,
        .nonce = (uint64_t)rows_integer(&rows, 5),
        .spec = spec,
        .submitted = rows_integer(&rows, 1),
        .closed = rows_integer(&rows, 2) != 0,
        .early_outcome = rows_integer(&rows, 3) == JOB_REFUSED ? JOB_REFUSED : JOB_INCOMPLETE,
        .early_reason = *rows_text(&rows, 4) ? g_strdup(rows_text(&rows, 4)) : NULL,
    };
    return true;
}

JobStatus *damaged_job_status(uint64_t id, const char *cause) {
    JobStatus *status = MESSAGE_NEW(job_status);
    status->id = id;
    status->state = JOB_STATE__DONE;
    status->exit_code = JOB_INCOMPLETE;
    status->verdict = g_strdup_printf(
        "job %" G_GUINT64_FORMAT " is lost, because %s; submit it again", id, cause);
    return status;
}

#define SELECT_FINISHED_JOBS                                                                       \
    "SELECT checked(status, id, status_checksum), id, nonce FROM jobs WHERE finished_ms IS NOT "   \
    "NULL "

/* The first release stored no identity or suite key in a status. */
static JobStatus *rows_status(const Rows *rows) {
    uint64_t id = (uint64_t)rows_integer(rows, 1);
    JobStatus *status = unpack_message(&job_status__descriptor, rows_bytes(rows, 0), NULL);
    if (!status)
        status = damaged_job_status(id, "its stored status is damaged");
    status->identity = job_identity((uint64_t)rows_integer(rows, 2));
    JobRecord record;
    if (!status->suite_key && store_load_job(rows->database, id, &record)) {
        status->suite_key = job_suite_key(record.spec);
        job_record_clear(&record);
    }
    return status;
}

JobStatus *store_finished_job(Store *store, uint64_t id) {
    g_auto(Rows) rows = database_read(store, SELECT_FINISHED_JOBS "AND id = ?", id);
    return rows_next(&rows) ? rows_status(&rows) : NULL;
}

void store_latest_finished_jobs(Store *store, const JobFilter *filter, unsigned count,
                                FarmStatus *into) {
    g_auto(Rows) rows = database_read(store, SELECT_FINISHED_JOBS "ORDER BY id DESC");
    while (count > 0 && rows_next(&rows)) {
        g_autoptr(JobStatus) job = rows_status(&rows);
        if (job_filter_fits(filter, job)) {
            MESSAGE_APPEND(into, jobs, g_steal_pointer(&job));
            count--;
        }
    }
}

static json_t *narrowing_of_job(Store *store, uint64_t id) {
    JobRecord record;
    if (!store_load_job(store, id, &record))
        return NULL;
    json_t *narrowing = job_narrowing_json(record.spec);
    job_record_clear(&record);
    return narrowing;
}

uint64_t store_previous_job(Store *store, const JobStatus *job) {
    if (!*job->label)
        return 0;
    JobFilter filter = JOB_FILTER__INIT;
    filter.any_owner = filter.complete = true;
    filter.label = job->label;
    json_auto_t *own = narrowing_of_job(store, job->id);
    uint64_t latest = 0;
    g_auto(Rows) rows = database_read(
        store, SELECT_FINISHED_JOBS "AND id < ? AND finished_ms <= ? ORDER BY id DESC", job->id,
        job->submitted_unix_ms);
    while (rows_next(&rows)) {
        g_autoptr(JobStatus) earlier = rows_status(&rows);
        if (!job_filter_fits(&filter, earlier))
            continue;
        json_auto_t *narrowing = narrowing_of_job(store, earlier->id);
        if (json_object_size(narrowing) == 0 || json_equal(narrowing, own))
            return earlier->id;
        latest = MAX(latest, earlier->id);
    }
    return latest;
}

GArray *store_expire_jobs(Store *store, unsigned count, Millis oldest) {
    GArray *ids = rows_collect_integers(database_read(
        store,
        "SELECT id FROM jobs WHERE finished_ms IS NOT NULL AND (finished_ms < ? OR id "
        "NOT IN (SELECT id FROM jobs ORDER BY finished_ms DESC, id DESC LIMIT ?))",
        oldest, count));
    for (guint i = 0; i < ids->len; i++) {
        drop_working_rows(store, g_array_index(ids, uint64_t, i));
        database_write(store, "DELETE FROM jobs WHERE id = ?", g_array_index(ids, uint64_t, i));
    }
    if (ids->len > 0) {
        drop_unused_modules(store);
        store_expire_blocks(store);
    }
    return ids;
}

void store_set_listing(Store *store, uint64_t job, Bytes packed) {
    database_write(store, "INSERT INTO listings VALUES (?1, ?2, checksum(?2, ?1))", job, packed);
}

Listing *store_listing(Store *store, uint64_t job) {
    g_auto(Rows) rows = database_read(
        store, "SELECT checked(listing, job, checksum) FROM listings WHERE job = ?", job);
    return rows_next(&rows) ? rows_message(&rows, 0, &listing__descriptor) : NULL;
}

/* ---- Leases ---- */

uint64_t store_add_lease(Store *store, uint64_t job, uint64_t worker, const char *worker_name,
                         const GArray *tests) {
    Holding holding = HOLDING__INIT;
    holding.n_tests = tests->len;
    holding.tests = (uint32_t *)tests->data;
    g_autoptr(GBytes) packed = packed_blob(&holding);
    return (uint64_t)database_write(store, "INSERT INTO leases VALUES (NULL, ?, ?, ?, ?)", job,
                                    worker, worker_name, bytes_of(packed));
}

void store_skip_lease_ids(Store *store, Millis now) {
    raise_sequence(store, "leases", (uint64_t)now * LEASES_PER_MS);
}

void store_remove_lease(Store *store, uint64_t lease) {
    database_write(store, "DELETE FROM leases WHERE id = ?", lease);
}

void store_each_lease(Store *store, LeaseVisitor *visit, void *context) {
    g_auto(Rows) rows =
        database_read(store, "SELECT tests, id, job, worker, worker_name FROM leases ORDER BY id");
    while (rows_next(&rows)) {
        Holding *holding = rows_message(&rows, 0, &holding__descriptor);
        if (!holding) /* its tests simply run again */
            continue;
        g_autoptr(GArray) tests = g_array_new(FALSE, FALSE, sizeof(uint32_t));
        g_array_append_vals(tests, holding->tests, (guint)holding->n_tests);
        message_free(holding);
        visit((uint64_t)rows_integer(&rows, 1), (uint64_t)rows_integer(&rows, 2),
              (uint64_t)rows_integer(&rows, 3), rows_text(&rows, 4), tests, context);
    }
}

/* ---- Results ---- */

void store_add_entry(Store *store, uint64_t job, const Entry *entry, Bytes packed, bool notable) {
    database_write(store,
                   "INSERT INTO entries VALUES "
                   "(NULL, ?1, ?2, ?3, ?4, ?5, ?6, ?7, checksum(?7, ?1), nullif(?8, 0))",
                   job, notable, entry->worker, entry->time, entry->delta_bytes,
                   entry->module_bytes, packed, entry->held_for);
}

#define SELECT_ENTRIES                                                                             \
    "SELECT checked(results, job, checksum), id, worker, time_ms, delta_bytes, module_bytes, "     \
    "held_for FROM entries "

static void visit_entries(Rows rows, EntryVisitor *visit, void *context) {
    for (bool more = true; more && rows_next(&rows);) {
        g_autoptr(Results) results = rows_message(&rows, 0, &results__descriptor);
        Entry entry = {
            .id = (uint64_t)rows_integer(&rows, 1),
            .worker = rows_text(&rows, 2),
            .time = rows_integer(&rows, 3),
            .delta_bytes = (uint64_t)rows_integer(&rows, 4),
            .module_bytes = (uint64_t)rows_integer(&rows, 5),
            .held_for = (uint64_t)rows_integer(&rows, 6),
            .results = results,
        };
        more = !results || visit(&entry, context);
    }
    rows_close(&rows);
}

void store_each_entry(Store *store, uint64_t job, EntryVisitor *visit, void *context) {
    visit_entries(database_read(store, SELECT_ENTRIES "WHERE job = ? ORDER BY id", job), visit,
                  context);
}

void store_each_notable_entry(Store *store, uint64_t job, uint64_t after, EntryVisitor *visit,
                              void *context) {
    visit_entries(database_read(store,
                                SELECT_ENTRIES "WHERE job = ? AND notable AND id > ? ORDER BY id",
                                job, after),
                  visit, context);
}

static bool gather_entry(const Entry *entry, void *context) {
    GPtrArray *problems = context;
    const Results *results = entry->results;
    for (size_t i = 0; i < results->n_problems; i++)
        g_ptr_array_add(problems, message_copy(results->problems[i]));
    for (size_t i = 0; i < results->n_results; i++)
        for (size_t j = 0; j < results->results[i]->n_problems; j++)
            g_ptr_array_add(problems, message_copy(results->results[i]->problems[j]));
    return true;
}

void store_gather_problems(Store *store, uint64_t job, GPtrArray *problems) {
    store_each_notable_entry(store, job, 0, gather_entry, problems);
}

void store_add_counts(Store *store, uint64_t job, uint64_t held_for, uint32_t tests, Bytes packed) {
    database_write(store, "INSERT INTO counts VALUES (?1, ?2, checksum(?2, ?1), nullif(?3, 0), ?4)",
                   job, packed, held_for, tests);
}

void store_replace_counts(Store *store, uint64_t job, uint64_t held_for, uint32_t tests,
                          Bytes packed) {
    database_write(store, "DELETE FROM counts WHERE job = ? AND held_for IS nullif(?, 0)", job,
                   held_for);
    store_add_counts(store, job, held_for, tests, packed);
}

void store_each_counts(Store *store, uint64_t job, uint64_t held_for, CountsVisitor *visit,
                       void *context) {
    g_auto(Rows) rows =
        database_read(store,
                      "SELECT checked(counts, job, checksum), ifnull(tests, -1) FROM counts "
                      "WHERE job = ? AND held_for IS nullif(?, 0)",
                      job, held_for);
    while (rows_next(&rows)) {
        g_autoptr(Counts) counts = rows_message(&rows, 0, &counts__descriptor);
        if (counts)
            visit(counts, rows_integer(&rows, 1), context);
    }
}

void store_each_held_entry(Store *store, uint64_t job, uint64_t worker, EntryVisitor *visit,
                           void *context) {
    visit_entries(
        database_read(store, SELECT_ENTRIES "WHERE job = ? AND held_for = ?", job, worker), visit,
        context);
}

void store_drop_held(Store *store, uint64_t job, uint64_t worker) {
    database_write(store, "DELETE FROM entries WHERE job = ? AND held_for = ?", job, worker);
    database_write(store, "DELETE FROM counts WHERE job = ? AND held_for = ?", job, worker);
    database_write(store, "DELETE FROM audits WHERE job = ? AND held_for = ?", job, worker);
}

void store_release_held(Store *store, uint64_t job, uint64_t worker) {
    database_write(store, "UPDATE entries SET held_for = NULL WHERE job = ? AND held_for = ?", job,
                   worker);
    database_write(store, "UPDATE counts SET held_for = NULL WHERE job = ? AND held_for = ?", job,
                   worker);
}

void store_add_audit(Store *store, uint64_t job, uint64_t held_for,
                     const AuditReference *reference) {
    database_write(store, "INSERT INTO audits VALUES (?, ?, ?, ?, nullif(?, 0))", job,
                   reference->llvm_major, reference->failure, BYTES_OF_FIELD(reference->profile),
                   held_for);
}

void store_each_audit(Store *store, uint64_t job, AuditVisitor *visit, void *context) {
    g_auto(Rows) rows =
        database_read(store, "SELECT llvm_major, failure, profile FROM audits WHERE job = ?", job);
    while (rows_next(&rows)) {
        Bytes profile = rows_bytes(&rows, 2);
        AuditReference reference = AUDIT_REFERENCE__INIT;
        reference.llvm_major = (uint32_t)rows_integer(&rows, 0);
        reference.failure = (char *)rows_text(&rows, 1);
        reference.profile = (ProtobufCBinaryData){profile.size, (uint8_t *)profile.data};
        visit(&reference, context);
    }
}

/* ---- Modules ---- */

void store_keep_module(Store *store, uint64_t job, const ContentHash *id) {
    database_write(store, "INSERT OR IGNORE INTO job_modules VALUES (?, ?, 0)", job, id);
}

void store_keep_mapping(Store *store, uint64_t job, const ContentHash *id) {
    database_write(store, "REPLACE INTO job_modules VALUES (?, ?, 1)", job, id);
}

void store_remove_module(Store *store, const ContentHash *id) {
    database_write(store, "DELETE FROM modules WHERE id = ?", id);
    database_write(store, "DELETE FROM module_pieces WHERE module = ?", id);
}

void store_add_module_piece(Store *store, const ContentHash *id, uint64_t offset, Bytes packed) {
    database_write(store, "INSERT INTO module_pieces VALUES (?, ?, ?)", id, offset, packed);
}

void store_complete_module(Store *store, const ContentHash *id, uint64_t size) {
    database_write(store, "INSERT INTO modules VALUES (?, ?)", id, size);
}

static GBytes *join_pieces(Store *store, const ContentHash *id) {
    g_auto(Rows) rows = database_read(store,
                                      "SELECT size, data FROM modules JOIN module_pieces "
                                      "ON module = id WHERE id = ? ORDER BY start",
                                      id);
    if (!rows_next(&rows))
        return NULL;
    g_autoptr(GByteArray) whole =
        g_byte_array_sized_new((guint)CLAMP(rows_integer(&rows, 0), 0, MAX_UNPACKED_SIZE));
    do {
        g_autoptr(GBytes) piece = decompress_bytes(rows_bytes(&rows, 1), PIECE_SIZE, NULL);
        if (!piece)
            return NULL;
        g_byte_array_append(whole, bytes_of(piece).data, (guint)bytes_of(piece).size);
    } while (rows_next(&rows));
    return g_byte_array_free_to_bytes(g_steal_pointer(&whole));
}

static GBytes *map_handed_over(const Store *store, const ContentHash *id) {
    g_autofree char *folder = g_path_get_dirname(database_path(store));
    g_autofree char *path = g_build_filename(folder, content_hash_text(id).text, NULL);
    return map_file(path, NULL);
}

static GBytes *find_encoding(Store *store, const ContentHash *id) {
    GBytes *encoding = join_pieces(store, id);
    return encoding ? encoding : map_handed_over(store, id);
}

GBytes *store_mapping(Store *store, const ContentHash *id) {
    g_autoptr(GBytes) encoding = find_encoding(store, id);
    ContentHash found = encoding ? content_hash(bytes_of(encoding)) : (ContentHash){0};
    return content_hash_equal(&found, id) ? g_steal_pointer(&encoding) : NULL;
}

Module *store_module(Store *store, const ContentHash *id) {
    g_autoptr(GBytes) encoding = find_encoding(store, id);
    g_autoptr(Module) module = encoding ? module_decode(encoding, NULL) : NULL;
    return module && content_hash_equal(module_id(module), id) ? g_steal_pointer(&module) : NULL;
}
