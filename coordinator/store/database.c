#include "coordinator/store/database.h"

#include "shared/base/error.h"
#include "shared/base/hash.h"
#include "shared/base/log.h"

#include <glib/gstdio.h>
#include <sys/statvfs.h>
#include <xxhash.h>

enum {
    BUSY_TIMEOUT_MS = 10 * 1000
};

struct Database {
    char *path;
    sqlite3 *connection;
    GHashTable *statements; /* the address of the SQL text to its sqlite3_stmt */
    GError *error;
    GError *damage;
};

static bool is_damage(int result) {
    return result == SQLITE_CORRUPT || result == SQLITE_NOTADB;
}

static void check(Database *database, int result) {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || database->error)
        return;
    fail(&database->error, is_damage(result) ? ERROR_DAMAGED : ERROR_INVALID, "%s: %s",
         database->path, sqlite3_errmsg(database->connection));
}

static int64_t checksum_of(sqlite3_value **arguments) {
    const void *blob = sqlite3_value_blob(arguments[0]);
    return (int64_t)XXH3_64bits_withSeed(blob, (size_t)sqlite3_value_bytes(arguments[0]),
                                         (uint64_t)sqlite3_value_int64(arguments[1]));
}

static void sql_checksum(sqlite3_context *call, int count G_GNUC_UNUSED,
                         sqlite3_value **arguments) {
    sqlite3_result_int64(call, checksum_of(arguments));
}

static void sql_checked(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **arguments) {
    if (checksum_of(arguments) == sqlite3_value_int64(arguments[2]))
        sqlite3_result_value(call, arguments[0]);
}

static void execute(Database *database, const char *sql) {
    if (!database->error)
        check(database, sqlite3_exec(database->connection, sql, NULL, NULL, NULL));
}

static void finalize(void *statement) {
    sqlite3_finalize(statement);
}

static int64_t read_version(Database *database) {
    g_auto(Rows) rows = database_read(database, "PRAGMA user_version");
    return rows_next(&rows) ? rows_integer(&rows, 0) : 0;
}

static void check_version(Database *database, int64_t version, int64_t latest) {
    if ((version > latest || version < 0) && !database->error)
        fail(&database->error, ERROR_INVALID,
             "%s has format version %" G_GINT64_FORMAT ", and this covfarm reads up to "
             "%" G_GINT64_FORMAT ": upgrade covfarm",
             database->path, version, latest);
}

static void migrate(Database *database, const char *const *migrations) {
    int64_t latest = g_strv_length((char **)migrations);
    if (read_version(database) == latest) {
        execute(database, "PRAGMA journal_mode = WAL"); /* a copy does not have it */
        return;
    }
    execute(database,
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    int64_t version = read_version(database);
    check_version(database, version, latest);
    for (; version < latest && !database->error; version++)
        execute(database, migrations[version]);
    g_autofree char *stamp = g_strdup_printf("PRAGMA user_version = %" G_GINT64_FORMAT, latest);
    execute(database, stamp);
}

/* A process that was killed may have written a commit without syncing it. Its successor would
 * believe that commit, and acknowledge a repeated request without ever writing. */
static void sync_inherited_log(Database *database) {
    sqlite3_file *log = NULL;
    if (!database->error)
        sqlite3_file_control(database->connection, "main", SQLITE_FCNTL_JOURNAL_POINTER,
                             (void *)&log);
    int result = log && log->pMethods ? log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) : SQLITE_OK;
    if (result != SQLITE_OK)
        fail(&database->error, ERROR_INVALID, "%s: %s", database->path, sqlite3_errstr(result));
}

static Database *connect_to(const char *path, int flags) {
    Database *database = g_new0(Database, 1);
    database->path = g_strdup(path);
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    check(database, sqlite3_open_v2(path, &database->connection, flags, NULL));
    sqlite3_create_function(database->connection, "checksum", 2, SQLITE_UTF8, NULL, sql_checksum,
                            NULL, NULL);
    sqlite3_create_function(database->connection, "checked", 3, SQLITE_UTF8, NULL, sql_checked,
                            NULL, NULL);
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    return database;
}

Database *database_open(const char *path, const char *const *migrations, bool durable,
                        GError **error) {
    g_autoptr(Database) database = connect_to(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
    execute(database, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");
    execute(database, "PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
                      "PRAGMA journal_size_limit = 8388608");
    migrate(database, migrations);
    if (durable)
        sync_inherited_log(database);
    return database_commit(database, error) ? g_steal_pointer(&database) : NULL;
}

bool database_seal(Database *database, GError **error) {
    execute(database, "PRAGMA journal_mode = DELETE");
    return database_commit(database, error);
}

Database *database_open_sealed(const char *path, int64_t latest, GError **error) {
    g_autoptr(Database) database = connect_to(path, SQLITE_OPEN_READONLY);
    check_version(database, read_version(database), latest);
    return database_commit(database, error) ? g_steal_pointer(&database) : NULL;
}

void database_set_aside(const char *path, const char *cause) {
    static const char *const suffixes[] = {"", "-wal", "-shm"};
    for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
        g_autofree char *file = g_strconcat(path, suffixes[i], NULL);
        g_autofree char *aside = g_strconcat(path, ".damaged", suffixes[i], NULL);
        g_unlink(aside);
        g_rename(file, aside);
    }
    log_warning("cache-damaged", "file", path, "cause", cause);
}

Database *database_open_cache(const char *path, const char *const *migrations, bool durable,
                              GError **error) {
    g_autoptr(GError) cause = NULL;
    Database *database = database_open(path, migrations, durable, &cause);
    if (g_error_matches(cause, COVFARM_ERROR, ERROR_DAMAGED)) {
        database_set_aside(path, cause->message);
        return database_open(path, migrations, durable, error);
    }
    if (cause)
        g_propagate_error(error, g_steal_pointer(&cause));
    return database;
}

void database_close(Database *database) {
    if (!database)
        return;
    g_hash_table_unref(database->statements);
    sqlite3_close(database->connection);
    g_clear_error(&database->error);
    g_clear_error(&database->damage);
    g_free(database->path);
    g_free(database);
}

const char *database_path(const Database *database) {
    return database->path;
}

static int bind(sqlite3_stmt *statement, int place, const SqlValue *value) {
    if (value->type == SQL_INTEGER)
        return sqlite3_bind_int64(statement, place, value->integer);
    if (value->type == SQL_TEXT)
        return sqlite3_bind_text(statement, place, value->text, -1, SQLITE_STATIC);
    Bytes blob = value->blob;
    return sqlite3_bind_blob64(statement, place, blob.size ? blob.data : (const uint8_t *)"",
                               blob.size, SQLITE_STATIC);
}

Rows database_read_values(Database *database, const char *sql, const SqlValue *values) {
    sqlite3_stmt *statement = g_hash_table_lookup(database->statements, sql);
    if (!statement) {
        check(database, sqlite3_prepare_v3(database->connection, sql, -1, SQLITE_PREPARE_PERSISTENT,
                                           &statement, NULL));
        g_hash_table_insert(database->statements, (char *)sql, statement);
    }
    int bound = 0;
    for (; statement && values[bound].type != SQL_END; bound++)
        check(database, bind(statement, bound + 1, &values[bound]));
    g_assert(bound == sqlite3_bind_parameter_count(statement));
    return (Rows){database, statement};
}

bool database_in_transaction(const Database *database) {
    return !sqlite3_get_autocommit(database->connection);
}

int64_t database_write_values(Database *database, const char *sql, const SqlValue *values) {
    if (!database_in_transaction(database))
        execute(database, "BEGIN IMMEDIATE");
    g_auto(Rows) rows = database_read_values(database, sql, values);
    rows_next(&rows);
    return sqlite3_last_insert_rowid(database->connection);
}

bool rows_next(Rows *rows) {
    if (rows->database->error)
        return false;
    int result = sqlite3_step(rows->statement);
    if (is_damage(result) && sqlite3_stmt_readonly(rows->statement))
        database_note_damage(rows->database, sqlite3_errstr(result));
    else
        check(rows->database, result);
    return result == SQLITE_ROW;
}

int64_t rows_integer(const Rows *rows, int column) {
    return sqlite3_column_int64(rows->statement, column);
}

const char *rows_text(const Rows *rows, int column) {
    const char *text = (const char *)sqlite3_column_text(rows->statement, column);
    return text ? text : "";
}

Bytes rows_bytes(const Rows *rows, int column) {
    const uint8_t *data = sqlite3_column_blob(rows->statement, column);
    return (Bytes){data, (size_t)sqlite3_column_bytes(rows->statement, column)};
}

GArray *rows_collect_integers(Rows rows) {
    GArray *integers = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    while (rows_next(&rows)) {
        uint64_t integer = (uint64_t)rows_integer(&rows, 0);
        g_array_append_val(integers, integer);
    }
    rows_close(&rows);
    return integers;
}

void rows_close(Rows *rows) {
    sqlite3_reset(rows->statement);
}

void database_note_damage(Database *database, const char *what) {
    if (!database->damage && !database->error) /* after an error, every read gives nothing */
        fail(&database->damage, ERROR_DAMAGED, "%s is damaged: %s", database->path, what);
}

bool database_was_sound(Database *database, GError **error) {
    if (!database->damage)
        return true;
    g_propagate_error(error, g_steal_pointer(&database->damage));
    return false;
}

bool database_commit(Database *database, GError **error) {
    g_clear_error(&database->damage);
    if (database_in_transaction(database))
        execute(database, "COMMIT");
    if (!database->error)
        return true;
    sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&database->error));
    return false;
}

uint64_t database_room(Database *database, uint64_t *disk_size) {
    struct statvfs disk;
    if (statvfs(database->path, &disk) != 0 || disk.f_blocks == 0) /* it does not say */
        return *disk_size = INT64_MAX;
    g_auto(Rows) rows = database_read(
        database, "SELECT freelist_count * page_size FROM pragma_freelist_count, pragma_page_size");
    *disk_size = (uint64_t)disk.f_blocks * disk.f_frsize;
    return ((uint64_t)disk.f_bavail * disk.f_frsize) +
           (rows_next(&rows) ? (uint64_t)rows_integer(&rows, 0) : 0);
}

G_DEFINE_AUTOPTR_CLEANUP_FUNC(sqlite3, sqlite3_close)

bool database_copy(const char *from, const char *to, GError **error) {
    g_autoptr(sqlite3) source = NULL;
    int result = sqlite3_open_v2(from, &source, SQLITE_OPEN_READWRITE, NULL);
    sqlite3_busy_timeout(source, BUSY_TIMEOUT_MS);
    char *sql = sqlite3_mprintf("VACUUM INTO %Q", to);
    if (result == SQLITE_OK)
        result = sqlite3_exec(source, sql, NULL, NULL, NULL);
    sqlite3_free(sql);
    return result == SQLITE_OK ||
           fail(error, is_damage(result) ? ERROR_DAMAGED : ERROR_INVALID,
                "cannot copy %s to %s: %s", from, to, sqlite3_errmsg(source));
}

void database_shrink(Database *database) {
    sqlite3_exec(database->connection, "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint", NULL,
                 NULL, NULL);
}
