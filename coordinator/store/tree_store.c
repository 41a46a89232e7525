#include "coordinator/store/tree_store.h"

#include "coordinator/store/database.h"
#include "shared/base/compress.h"
#include "shared/base/error.h"
#include "shared/base/log.h"
#include "shared/tree/object.h"

enum {
    ROW_SIZE = 100, /* what an object costs besides its bytes */
};

/* What is left free for jobs' counts and files: this much, or a third of a small disk. */
#define DISK_RESERVE (UINT64_C(4) << 30)

/* The contents stand apart, so that marking an object as used does not rewrite them. */
static const char *const migrations[] = {
    "CREATE TABLE objects ("
    "  number INTEGER PRIMARY KEY, id BLOB NOT NULL UNIQUE, used_ms INTEGER NOT NULL,"
    "  size INTEGER NOT NULL, parts BLOB NOT NULL);"
    "CREATE TABLE contents ("
    "  number INTEGER PRIMARY KEY REFERENCES objects ON DELETE CASCADE, packed BLOB NOT NULL);",
    NULL,
};

struct TreeStore {
    Database *database;
    uint64_t wanted_limit;
    uint64_t limit; /* for now: it is less if the disk has no room for that */
    uint64_t size;
    bool has_free_pages;
};

static void measure(TreeStore *store) {
    g_auto(Rows) rows = database_read(store->database, "SELECT sum(size) FROM objects");
    store->size = rows_next(&rows) ? (uint64_t)rows_integer(&rows, 0) : 0;
}

TreeStore *tree_store_open(const char *path, uint64_t limit, GError **error) {
    Database *database = database_open_cache(path, migrations, true, error);
    if (!database)
        return NULL;
    TreeStore *store = g_new(TreeStore, 1);
    *store = (TreeStore){.database = database, .wanted_limit = limit};
    measure(store);
    return store;
}

static bool has(TreeStore *store, const ContentHash *id) {
    g_auto(Rows) rows = database_read(store->database, "SELECT 1 FROM objects WHERE id = ?", id);
    return rows_next(&rows);
}

static void drop(TreeStore *store, const ContentHash *id) {
    database_write(store->database, "DELETE FROM objects WHERE id = ?", id);
}

/* Of rows whose first column holds ids. */
static GArray *collect_ids(Rows rows) {
    GArray *ids = id_array_new();
    while (rows_next(&rows)) {
        Bytes column = rows_bytes(&rows, 0);
        g_array_append_vals(ids, column.data, (guint)(column.size / sizeof(ContentHash)));
    }
    rows_close(&rows);
    return ids;
}

/* ---- Making room ---- */

typedef struct {
    Database *database;
    GHashTable *kept;
    uint64_t size;
    uint64_t limit;
} Sweep;

/* Keeps the parts, then the object itself, for as long as there is room. */
static bool keep(Sweep *sweep, const ContentHash *id, unsigned depth) {
    if (g_hash_table_contains(sweep->kept, id))
        return true;
    Rows rows = database_read(sweep->database, "SELECT size, parts FROM objects WHERE id = ?", id);
    bool found = rows_next(&rows);
    uint64_t size = found ? (uint64_t)rows_integer(&rows, 0) : 0;
    Bytes column = found ? rows_bytes(&rows, 1) : (Bytes){0};
    g_autofree ContentHash *parts = g_memdup2(column.data, column.size);
    rows_close(&rows);
    if (!found || depth > 2 * MAX_TREE_DEPTH)
        return false;
    for (size_t i = 0; i < column.size / sizeof *parts; i++)
        if (!keep(sweep, &parts[i], depth + 1))
            return false;
    if (sweep->size + size > sweep->limit)
        return false;
    sweep->size += size;
    return g_hash_table_add(sweep->kept, id_copy(id));
}

static void shrink(TreeStore *store, const GArray *needed, uint64_t limit, Millis oldest) {
    g_autoptr(GHashTable) kept = id_table_new(NULL);
    Sweep sweep = {.database = store->database, .kept = kept, .limit = UINT64_MAX};
    for (guint i = 0; i < needed->len; i++)
        keep(&sweep, &g_array_index(needed, ContentHash, i), 0);
    sweep.limit = limit;
    g_autoptr(GArray) recent = collect_ids(database_read(
        store->database,
        "SELECT id FROM objects WHERE used_ms >= ? ORDER BY used_ms DESC, number DESC", oldest));
    for (guint i = 0; i < recent->len && sweep.size < limit; i++)
        keep(&sweep, &g_array_index(recent, ContentHash, i), 0);
    g_autoptr(GArray) all =
        collect_ids(database_read(store->database, "SELECT id FROM objects ORDER BY number"));
    for (guint i = 0; i < all->len; i++)
        if (!g_hash_table_contains(kept, &g_array_index(all, ContentHash, i)))
            drop(store, &g_array_index(all, ContentHash, i));
    if (sweep.size < store->size)
        log_info("trees-dropped", "bytes", LOG_NUMBER(store->size - sweep.size));
    store->size = sweep.size;
}

/* The trees can all be sent again, so a damaged file is replaced by an empty one. */
static void start_afresh(TreeStore *store, const GError *damage) {
    g_autofree char *path = g_strdup(database_path(store->database));
    database_close(store->database);
    database_set_aside(path, damage->message);
    g_autoptr(GError) error = NULL;
    store->database = database_open(path, migrations, true, &error);
    if (!store->database) {
        log_warning("trees-not-stored", "cause", error->message);
        store->database = database_open("", migrations, false, NULL); /* a temporary file */
    }
}

static bool commit(TreeStore *store, GError **error) {
    g_autoptr(GError) cause = NULL;
    if (database_was_sound(store->database, &cause) && database_commit(store->database, &cause)) {
        if (store->has_free_pages)
            database_shrink(store->database);
        store->has_free_pages = false;
        return true;
    }
    if (g_error_matches(cause, COVFARM_ERROR, ERROR_DAMAGED))
        start_afresh(store, cause);
    measure(store);
    g_propagate_error(error, g_steal_pointer(&cause));
    return false;
}

/* An object takes up to twice its size on the disk, in its pages and in the write-ahead log. */
static void fit_limit_to_disk(TreeStore *store) {
    uint64_t disk_size;
    uint64_t room = database_room(store->database, &disk_size);
    uint64_t reserve = MIN(DISK_RESERVE, disk_size / 3);
    uint64_t fits = room >= reserve ? store->size + ((room - reserve) / 2)
                                    : store->size - MIN(store->size, reserve - room);
    store->limit = MIN(store->wanted_limit, fits);
}

void tree_store_expire(TreeStore *store, const GArray *needed, Millis oldest) {
    fit_limit_to_disk(store);
    shrink(store, needed, store->limit, oldest);
    g_autoptr(GError) error = NULL;
    store->has_free_pages = true;
    if (!commit(store, &error))
        log_warning("trees-not-expired", "cause", error->message);
}

/* ---- Requests ---- */

static Reply *refuse(const char *reason) {
    return reply_refusal(REFUSAL_KIND__BAD_REQUEST, "%s", reason);
}

static bool read_ids(ProtobufCBinaryData field, const ContentHash **ids, size_t *count) {
    return ids_parse(BYTES_OF_FIELD(field), ids, count) && *count <= MAX_IDS_IN_REQUEST;
}

static Reply *answer_query(TreeStore *store, const ObjectQuery *query, Millis now) {
    const ContentHash *ids;
    size_t count;
    if (!read_ids(query->ids, &ids, &count))
        return refuse("the list of objects is malformed or too long");
    ObjectsLacking *lacking = MESSAGE_NEW(objects_lacking);
    for (uint32_t i = 0; i < count; i++) {
        if (has(store, &ids[i]))
            database_write(store->database, "UPDATE objects SET used_ms = ? WHERE id = ?", now,
                           &ids[i]);
        else
            MESSAGE_APPEND(lacking, places, i);
    }
    return reply_new(lacking);
}

static bool has_parts(TreeStore *store, const Object *object) {
    for (size_t i = 0; i < object->part_count; i++)
        if (!has(store, &object->parts[i]))
            return false;
    return true;
}

static uint64_t stored_size(Bytes packed, const Object *object) {
    return packed.size + (object->part_count * sizeof(ContentHash)) + ROW_SIZE;
}

static void add(TreeStore *store, const ContentHash *id, const Object *object, Bytes packed,
                Millis now) {
    uint64_t size = stored_size(packed, object);
    int64_t number =
        database_write(store->database, "INSERT INTO objects VALUES (NULL, ?, ?, ?, ?)", id, now,
                       size, ids_bytes(object->parts, object->part_count));
    database_write(store->database, "INSERT INTO contents VALUES (?, ?)", number, packed);
    store->size += size;
}

static Reply *answer_upload(TreeStore *store, const ObjectUpload *upload, const GArray *needed,
                            Millis now) {
    fit_limit_to_disk(store);
    g_autoptr(ObjectsLacking) lacking = MESSAGE_NEW(objects_lacking);
    for (uint32_t i = 0; i < upload->n_objects; i++) {
        Bytes packed = BYTES_OF_FIELD(upload->objects[i]);
        g_autoptr(GBytes) plain = decompress_bytes(packed, MAX_OBJECT_SIZE, NULL);
        Object object;
        if (!plain || !object_parse(bytes_of(plain), &object))
            return refuse("an object of the tree is malformed");
        ContentHash id = content_hash(bytes_of(plain));
        if (has(store, &id))
            continue;
        uint64_t size = stored_size(packed, &object);
        if (store->size + size > store->limit) { /* a sweep is slow, so it frees a good share */
            shrink(store, needed, store->limit / 4 * 3, 0);
            store->has_free_pages = true;
        }
        if (store->size + size > store->limit)
            return refuse("the coordinator has no room for this tree beside those of the jobs that "
                          "are open: wait for them, or raise its --tree-store or free its disk");
        if (has_parts(store, &object))
            add(store, &id, &object, packed, now);
        else
            MESSAGE_APPEND(lacking, places, i);
    }
    return reply_new(g_steal_pointer(&lacking));
}

/* So that the next client to ship it is asked for it. */
static void drop_with_holders(TreeStore *store, const ContentHash *id) {
    g_autoptr(GQueue) doomed = g_queue_new();
    g_queue_push_tail(doomed, id_copy(id));
    for (ContentHash *next; (next = g_queue_pop_head(doomed)); g_free(next)) {
        if (!has(store, next))
            continue;
        drop(store, next);
        g_autoptr(GArray) holders = collect_ids(
            database_read(store->database, "SELECT id FROM objects WHERE instr(parts, ?)", next));
        for (guint i = 0; i < holders->len; i++)
            g_queue_push_tail(doomed, id_copy(&g_array_index(holders, ContentHash, i)));
    }
    measure(store);
}

/* Has no data if the object is missing or damaged. */
static ProtobufCBinaryData read_object(TreeStore *store, const ContentHash *id) {
    g_auto(Rows) rows =
        database_read(store->database,
                      "SELECT packed FROM objects JOIN contents USING (number) WHERE id = ?", id);
    Bytes packed = rows_next(&rows) ? rows_bytes(&rows, 0) : (Bytes){0};
    g_autoptr(GBytes) plain = object_unpack(packed, id);
    return message_bytes(packed.data, plain ? packed.size : 0);
}

static Reply *answer_fetch(TreeStore *store, const ObjectFetch *fetch) {
    const ContentHash *ids;
    size_t count;
    if (!read_ids(fetch->ids, &ids, &count))
        return refuse("the list of objects is malformed or too long");
    g_autoptr(Objects) found = MESSAGE_NEW(objects);
    for (size_t i = 0, size = 0; i < count && size < PIECE_SIZE; i++) {
        ProtobufCBinaryData packed = read_object(store, &ids[i]);
        if (!packed.data) {
            log_warning("tree-damaged", "object", content_hash_text(&ids[i]).text);
            drop_with_holders(store, &ids[i]);
            return refuse("the coordinator's copy of the tree is damaged or gone: submit it again");
        }
        MESSAGE_APPEND(found, objects, packed);
        size += packed.len;
    }
    return reply_new(g_steal_pointer(&found));
}

Reply *tree_store_answer(TreeStore *store, const Request *request, const GArray *needed,
                         Millis now) {
    g_autoptr(Reply) reply = NULL;
    if (request->body_case == REQUEST__BODY_OBJECT_QUERY)
        reply = answer_query(store, request->object_query, now);
    else if (request->body_case == REQUEST__BODY_OBJECT_UPLOAD)
        reply = answer_upload(store, request->object_upload, needed, now);
    else
        reply = answer_fetch(store, request->object_fetch);
    g_autoptr(GError) error = NULL;
    return commit(store, &error) ? g_steal_pointer(&reply)
                                 : reply_refusal(REFUSAL_KIND__TRY_AGAIN, "%s", error->message);
}
