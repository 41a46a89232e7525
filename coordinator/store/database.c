#include "coordinator/store/database.h"

#include "shared/base/error.h"
#include "shared/base/hash.h"

enum {
    BUSY_TIMEOUT_MS = 10 * 1000
};

struct Database {
    char *path;
    sqlite3 *connection;
    GHashTable *statements; /* the address of the SQL text to its sqlite3_stmt */
    GError *error;
};

static void check(Database *database, int result) {
    if (result == SQLITE_OK || result == SQLITE_ROW || result == SQLITE_DONE || database->error)
        return;
    fail(&database->error, ERROR_INVALID, "%s: %s", database->path,
         sqlite3_errmsg(database->connection));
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

static void migrate(Database *database, const char *const *migrations) {
    int64_t latest = g_strv_length((char **)migrations);
    if (read_version(database) == latest)
        return;
    execute(database,
            "PRAGMA auto_vacuum = INCREMENTAL; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE");
    int64_t version = read_version(database);
    if ((version > latest || version < 0) && !database->error)
        fail(&database->error, ERROR_INVALID,
             "%s has format version %" G_GINT64_FORMAT ", and this covfarm reads up to "
             "%" G_GINT64_FORMAT ": upgrade covfarm",
             database->path, version, latest);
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

Database *database_open(const char *path, const char *const *migrations, bool durable,
                        GError **error) {
    g_autoptr(Database) database = g_new0(Database, 1);
    database->path = g_strdup(path);
    database->statements = g_hash_table_new_full(NULL, NULL, NULL, finalize);
    check(database, sqlite3_open(path, &database->connection));
    sqlite3_busy_timeout(database->connection, BUSY_TIMEOUT_MS);
    execute(database, durable ? "PRAGMA synchronous = FULL" : "PRAGMA synchronous = OFF");
    execute(database, "PRAGMA foreign_keys = ON; PRAGMA secure_delete = OFF;"
                      "PRAGMA journal_size_limit = 8388608");
    migrate(database, migrations);
    if (durable)
        sync_inherited_log(database);
    return database_commit(database, error) ? g_steal_pointer(&database) : NULL;
}

void database_close(Database *database) {
    if (!database)
        return;
    g_hash_table_unref(database->statements);
    sqlite3_close(database->connection);
    g_clear_error(&database->error);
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

void database_fail(Database *database, GError *error) {
    if (database->error) {
        g_error_free(error);
        return;
    }
    g_propagate_prefixed_error(&database->error, error, "%s: ", database->path);
}

bool database_commit(Database *database, GError **error) {
    if (database_in_transaction(database))
        execute(database, "COMMIT");
    if (!database->error)
        return true;
    sqlite3_exec(database->connection, "ROLLBACK", NULL, NULL, NULL);
    g_propagate_error(error, g_steal_pointer(&database->error));
    return false;
}

void database_shrink(Database *database) {
    sqlite3_exec(database->connection, "PRAGMA incremental_vacuum; PRAGMA wal_checkpoint", NULL,
                 NULL, NULL);
}
