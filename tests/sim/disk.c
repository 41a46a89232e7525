#include "tests/sim/disk.h"

#include "coordinator/store/store.h"

enum {
    LONGEST_PATH = 64,
    SECTOR_SIZE = 512,
};

typedef struct {
    size_t start;
    size_t size;
} Span;

typedef struct {
    GArray *content;
    GArray *durable;
    GArray *unsynced; /* of Span */
} File;

typedef struct {
    sqlite3_file base;
    File *file;
    GPtrArray *shared_memory; /* there is one connection, so nobody to share with */
} Handle;

static Disk disk;
static GHashTable *files; /* by path */

bool disk_step(void) {
    if (++disk.steps != disk.fault_step)
        return !disk.dead;
    disk.dead = disk.fault != FAULT_ERROR;
    return false;
}

/* ---- Files ---- */

static void file_free(void *data) {
    File *file = data;
    g_array_unref(file->content);
    g_array_unref(file->durable);
    g_array_unref(file->unsynced);
    g_free(file);
}

static File *file_at(const char *path) {
    File *file = g_hash_table_lookup(files, path);
    if (!file) {
        file = g_new(File, 1);
        *file = (File){g_array_new(FALSE, TRUE, 1), g_array_new(FALSE, TRUE, 1),
                       g_array_new(FALSE, FALSE, sizeof(Span))};
        g_hash_table_insert(files, g_strdup(path), file);
    }
    return file;
}

static void put(GArray *bytes, Span span, const void *data) {
    g_array_set_size(bytes, MAX(bytes->len, span.start + span.size));
    memcpy(bytes->data + span.start, data, span.size);
}

static void file_write(File *file, Span span, const void *data) {
    put(file->content, span, data);
    g_array_append_val(file->unsynced, span);
}

/* With `chance`, only some of the writes arrive. */
static void file_flush(File *file, GRand *chance) {
    for (guint i = 0; i < file->unsynced->len; i++) {
        Span span = g_array_index(file->unsynced, Span, i);
        if (span.start + span.size <= file->content->len &&
            (!chance || g_rand_int_range(chance, 0, 4) > 0))
            put(file->durable, span, file->content->data + span.start);
    }
    g_array_set_size(file->durable, MIN(file->durable->len, file->content->len));
    g_array_set_size(file->unsynced, 0);
}

void disk_revive(GRand *chance) {
    const char *paths[] = {DISK_STORE_PATH, DISK_STORE_PATH "-wal"};
    for (size_t i = 0; i < G_N_ELEMENTS(paths) && disk.fault == FAULT_POWER_CUT; i++) {
        File *file = file_at(paths[i]);
        file_flush(file, chance);
        g_array_unref(file->content);
        file->content = g_array_new(FALSE, TRUE, 1);
        g_array_append_vals(file->content, file->durable->data, file->durable->len);
    }
    disk.dead = false;
    disk.fault = FAULT_NONE;
    disk.fault_step = 0;
}

/* ---- What SQLite asks of an open file ---- */

static File *file_of(sqlite3_file *handle) {
    return ((Handle *)handle)->file;
}

static int io_close(sqlite3_file *handle) {
    g_ptr_array_unref(((Handle *)handle)->shared_memory);
    return SQLITE_OK;
}

static int io_read(sqlite3_file *handle, void *into, int size, sqlite3_int64 start) {
    const GArray *content = file_of(handle)->content;
    size_t there = (size_t)CLAMP(content->len - start, 0, size);
    if (there > 0)
        memcpy(into, content->data + start, there);
    memset((char *)into + there, 0, (size_t)size - there);
    return there == (size_t)size ? SQLITE_OK : SQLITE_IOERR_SHORT_READ;
}

static int io_write(sqlite3_file *handle, const void *data, int size, sqlite3_int64 start) {
    if (!disk_step())
        return SQLITE_IOERR_WRITE;
    if (disk.full && start + size > file_of(handle)->content->len)
        return SQLITE_FULL;
    file_write(file_of(handle), (Span){(size_t)start, (size_t)size}, data);
    return SQLITE_OK;
}

static int io_truncate(sqlite3_file *handle, sqlite3_int64 size) {
    if (!disk_step())
        return SQLITE_IOERR_TRUNCATE;
    g_array_set_size(file_of(handle)->content, (guint)size);
    return SQLITE_OK;
}

static int io_sync(sqlite3_file *handle, int flags G_GNUC_UNUSED) {
    if (!disk_step())
        return SQLITE_IOERR_FSYNC;
    if (!disk.ignores_syncs)
        file_flush(file_of(handle), NULL);
    return SQLITE_OK;
}

static int io_size(sqlite3_file *handle, sqlite3_int64 *size) {
    *size = file_of(handle)->content->len;
    return SQLITE_OK;
}

static int io_lock(sqlite3_file *handle G_GNUC_UNUSED, int level G_GNUC_UNUSED) {
    return SQLITE_OK;
}

static int io_is_reserved(sqlite3_file *handle G_GNUC_UNUSED, int *reserved) {
    *reserved = 0;
    return SQLITE_OK;
}

static int io_control(sqlite3_file *handle G_GNUC_UNUSED, int operation G_GNUC_UNUSED,
                      void *argument G_GNUC_UNUSED) {
    return SQLITE_NOTFOUND;
}

static int io_sector_size(sqlite3_file *handle G_GNUC_UNUSED) {
    return SECTOR_SIZE;
}

static int io_characteristics(sqlite3_file *handle G_GNUC_UNUSED) {
    return SQLITE_IOCAP_POWERSAFE_OVERWRITE;
}

static int io_map(sqlite3_file *handle, int region, int size, int extend G_GNUC_UNUSED,
                  void volatile **memory) {
    GPtrArray *regions = ((Handle *)handle)->shared_memory;
    while (regions->len <= (guint)region)
        g_ptr_array_add(regions, g_malloc0((size_t)size));
    *memory = regions->pdata[region];
    return SQLITE_OK;
}

static int io_lock_map(sqlite3_file *handle G_GNUC_UNUSED, int first G_GNUC_UNUSED,
                       int count G_GNUC_UNUSED, int flags G_GNUC_UNUSED) {
    return SQLITE_OK;
}

static void io_barrier(sqlite3_file *handle G_GNUC_UNUSED) {
}

static int io_unmap(sqlite3_file *handle, int remove G_GNUC_UNUSED) {
    g_ptr_array_set_size(((Handle *)handle)->shared_memory, 0);
    return SQLITE_OK;
}

/* ---- What SQLite asks of a file system ---- */

static int vfs_open(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *path, sqlite3_file *handle,
                    int flags, int *granted) {
    static const sqlite3_io_methods methods = {
        .iVersion = 2,
        .xClose = io_close,
        .xRead = io_read,
        .xWrite = io_write,
        .xTruncate = io_truncate,
        .xSync = io_sync,
        .xFileSize = io_size,
        .xLock = io_lock,
        .xUnlock = io_lock,
        .xCheckReservedLock = io_is_reserved,
        .xFileControl = io_control,
        .xSectorSize = io_sector_size,
        .xDeviceCharacteristics = io_characteristics,
        .xShmMap = io_map,
        .xShmLock = io_lock_map,
        .xShmBarrier = io_barrier,
        .xShmUnmap = io_unmap,
    };
    *(Handle *)handle = (Handle){
        {&methods}, file_at(path ? path : "temporary"), g_ptr_array_new_with_free_func(g_free)};
    if (granted)
        *granted = flags;
    return SQLITE_OK;
}

static int vfs_delete(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *path, int sync G_GNUC_UNUSED) {
    if (!disk_step())
        return SQLITE_IOERR_DELETE;
    g_hash_table_remove(files, path);
    return SQLITE_OK;
}

static int vfs_access(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *path, int flags G_GNUC_UNUSED,
                      int *exists) {
    const File *file = g_hash_table_lookup(files, path);
    *exists = file && file->content->len > 0;
    return SQLITE_OK;
}

static int vfs_full_path(sqlite3_vfs *vfs G_GNUC_UNUSED, const char *path, int capacity,
                         char *full) {
    g_strlcpy(full, path, (size_t)capacity);
    return SQLITE_OK;
}

/* ---- The whole ---- */

static int hear_statement(unsigned event G_GNUC_UNUSED, void *connection,
                          void *statement G_GNUC_UNUSED, void *sql G_GNUC_UNUSED) {
    if (!disk_step() && !disk.dead)
        sqlite3_interrupt(connection);
    return 0;
}

/* Small pages make commits cheap, and spread them over more writes. */
static int hear_connection(sqlite3 *connection, char **message G_GNUC_UNUSED,
                           const sqlite3_api_routines *api G_GNUC_UNUSED) {
    sqlite3_exec(connection, "PRAGMA page_size = 512", NULL, NULL, NULL);
    return sqlite3_trace_v2(connection, SQLITE_TRACE_STMT, hear_statement, connection);
}

/* Returns the image of an empty store. */
static GArray *install(void) {
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    static sqlite3_vfs vfs;
    vfs = *sqlite3_vfs_find(NULL);
    vfs.zName = "simulated";
    vfs.szOsFile = sizeof(Handle);
    vfs.mxPathname = LONGEST_PATH;
    vfs.xOpen = vfs_open;
    vfs.xDelete = vfs_delete;
    vfs.xAccess = vfs_access;
    vfs.xFullPathname = vfs_full_path;
    sqlite3_vfs_register(&vfs, true);
    sqlite3_auto_extension((void (*)(void))hear_connection);
    files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, file_free);

    g_autoptr(GError) error = NULL;
    database_close(store_open(DISK_STORE_PATH, true, &error));
    g_assert_no_error(error);
    return g_array_copy(file_at(DISK_STORE_PATH)->content);
}

Disk *disk_format(void) {
    static GArray *image;
    if (!image)
        image = install();
    g_hash_table_remove_all(files);
    File *store = file_at(DISK_STORE_PATH);
    file_write(store, (Span){0, image->len}, image->data);
    file_flush(store, NULL);
    disk = (Disk){0};
    return &disk;
}
