/* SQLite with prepared statements, migrations and one sticky error, so that a batch of changes is
 * written as plain statements and checked once, at its commit. One thread at a time. */
#pragma once

#include "coordinator/store/sql_value.h"
#include "shared/base/bytes.h"

#include <sqlite3.h>

typedef struct Database Database;

/* `migrations` ends with NULL; the n-th turns version n into n + 1. A newer file is refused. */
Database *database_open(const char *path, const char *const *migrations, bool durable,
                        GError **error);
/* For a cache. A file that is damaged is renamed to PATH.damaged, and a new one takes its place. */
Database *database_open_cache(const char *path, const char *const *migrations, bool durable,
                              GError **error);
/* Does that to a cache whose file is closed. */
void database_set_aside(const char *path, const char *cause);
void database_close(Database *database); /* accepts NULL */
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Database, database_close)

const char *database_path(const Database *database);

/* `sql` is a string literal, and a value follows for each of its placeholders: an integer, a
 * string, Bytes or the address of a ContentHash. Any other type does not compile. A write joins the
 * open transaction, or opens one, and returns the rowid that it inserted. */
#define database_write(database, sql, ...)                                                         \
    database_write_values(database, sql, SQL_VALUES(__VA_ARGS__))
int64_t database_write_values(Database *database, const char *sql, const SqlValue *values);

/* The rows of a query. Its arguments must outlive it. */
typedef struct {
    Database *database;
    sqlite3_stmt *statement;
} Rows;

#define database_read(database, sql, ...)                                                          \
    database_read_values(database, sql, SQL_VALUES(__VA_ARGS__))
Rows database_read_values(Database *database, const char *sql, const SqlValue *values);
bool rows_next(Rows *rows); /* false at the end, and after any error */
int64_t rows_integer(const Rows *rows, int column);
const char *rows_text(const Rows *rows, int column);
Bytes rows_bytes(const Rows *rows, int column);
GArray *rows_collect_integers(Rows rows); /* the first column, as uint64_t; closes the rows */
void rows_close(Rows *rows);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Rows, rows_close)

bool database_in_transaction(const Database *database);

/* Damage that a read meets does not fail the transaction, so that it costs only what was damaged.
 * The read just gives fewer rows, and whoever needs them all asks database_was_sound afterwards.
 *
 * SQL has two functions for it: checksum(blob, owner), and checked(blob, owner, checksum), which is
 * the blob, or NULL if its checksum is no longer that one. `owner` is any integer. */
void database_note_damage(Database *database, const char *what);
/* Fails with ERROR_DAMAGED if damage was noted since the last call or commit. */
bool database_was_sound(Database *database, GError **error);

/* Commits; or, if anything failed since the last call, rolls back and gives the first error. */
bool database_commit(Database *database, GError **error);

/* The bytes that it could still take up: those that are free on its disk, or inside its file. */
uint64_t database_room(Database *database, uint64_t *disk_size);

/* Leaves everything in the one file, which database_open_sealed then reads without writing
 * anything, even on a read-only disk. That refuses a file whose version is above `latest`. */
bool database_seal(Database *database, GError **error);
Database *database_open_sealed(const char *path, int64_t latest, GError **error);

/* Copies a database as it is at one moment, while others may write to it. */
bool database_copy(const char *from, const char *to, GError **error);

/* Gives the pages of deleted rows back to the file system, and lets the write-ahead log start over.
 * Call it between transactions. */
void database_shrink(Database *database);
