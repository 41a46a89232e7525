#include "coordinator/store/backup.h"

#include "coordinator/store/state_folder.h"
#include "coordinator/store/store.h"
#include "shared/job/outputs.h"
#include "shared/os/descriptor.h"
#include "shared/os/files.h"
#include "shared/os/paths.h"

#include <fcntl.h>
#include <glib/gstdio.h>

enum {
    BACKUP_PIECE_SIZE = 8 << 20,
    SKIPPED_JOB_NUMBERS = 10 * 1000,
};

static const char *const migrations[] = {
    "CREATE TABLE pieces (name TEXT NOT NULL, start INTEGER NOT NULL, file_size INTEGER NOT NULL,"
    "  data BLOB NOT NULL, checksum INTEGER NOT NULL, PRIMARY KEY (name, start));",
    NULL,
};

/* A private folder beside a path, from which a rename to that path is atomic. */
typedef char Staging;

static Staging *staging_new(const char *beside, GError **error) {
    g_autofree char *folder = g_strconcat(beside, ".XXXXXX", NULL);
    if (g_mkdtemp(folder))
        return g_steal_pointer(&folder);
    fail_errno(error, "cannot write beside %s", beside);
    return NULL;
}

static void staging_free(Staging *staging) {
    remove_tree(staging);
    g_free(staging);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Staging, staging_free)

static bool publish(const char *from, const char *to, GError **error) {
    g_auto(Descriptor) descriptor = open(from, O_RDONLY | O_CLOEXEC);
    return (descriptor >= 0 && syncfs(descriptor) == 0 && g_rename(from, to) == 0 &&
            syncfs(descriptor) == 0) ||
           fail_errno(error, "cannot write %s", to);
}

static unsigned count_jobs(Store *store) {
    g_auto(Rows) rows = database_read(store, "SELECT count(*) FROM jobs");
    return rows_next(&rows) ? (unsigned)rows_integer(&rows, 0) : 0;
}

/* ---- Writing ---- */

static bool add_bytes(Database *backup, const char *name, Bytes content, GError **error) {
    size_t start = 0;
    do {
        Bytes piece = {start ? content.data + start : content.data,
                       MIN(content.size - start, BACKUP_PIECE_SIZE)};
        database_write(backup,
                       "INSERT INTO pieces VALUES "
                       "(?1, ?2, ?3, ?4, checksum(?4, checksum(?1, ?2 + ?3)))",
                       name, start, content.size, piece);
        if (!database_commit(backup, error))
            return false;
        start += piece.size;
    } while (start < content.size);
    return true;
}

static bool add_file(Database *backup, const char *folder, const char *name, GError **error) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    g_autoptr(GBytes) content = map_file(path, error);
    return content && add_bytes(backup, name, bytes_of(content), error);
}

/* The credentials and the access files are only ever replaced whole. */
static bool add_small_files(Database *backup, const char *state, GError **error) {
    g_autoptr(GDir) folder = g_dir_open(state, 0, error);
    for (const char *name; folder && (name = g_dir_read_name(folder));) {
        bool wanted = g_str_equal(name, "certificates") || g_str_equal(name, "credentials") ||
                      g_str_has_suffix(name, ".access") || g_str_has_suffix(name, ".token");
        if (wanted && !add_file(backup, state, name, error))
            return false;
    }
    return folder != NULL;
}

/* A file that is gone belongs to a job that has expired meanwhile, or is one that fetch reports. */
static bool add_artifacts(Database *backup, const char *state, Store *copy, GError **error) {
    FarmStatus *finished = MESSAGE_NEW(farm_status);
    store_latest_finished_jobs(copy, NULL, G_MAXUINT, finished);
    bool added = true;
    for (size_t i = 0; added && i < finished->n_jobs; i++) {
        const JobStatus *job = finished->jobs[i];
        g_autofree char *folder = artifact_folder(".", job->id);
        for (size_t j = 0; added && j < job->n_artifacts; j++) {
            if (output_has_artifact(OUTPUT_BUNDLE, job->artifacts[j])) /* it is in the store */
                continue;
            g_autofree char *name =
                g_build_filename(folder + strlen("./"), job->artifacts[j], NULL);
            g_autoptr(GError) cause = NULL;
            if (add_file(backup, state, name, &cause))
                continue;
            added = g_error_matches(cause, G_FILE_ERROR, G_FILE_ERROR_NOENT);
            if (added)
                g_printerr("covfarm: warning: %s is gone, so the backup lacks it\n", name);
            else
                g_propagate_error(error, g_steal_pointer(&cause));
        }
    }
    message_free(finished);
    return added;
}

static bool copy_database(const char *state, const char *name, const Staging *staging,
                          GError **error) {
    g_autofree char *from = g_build_filename(state, name, NULL);
    g_autofree char *to = g_build_filename(staging, name, NULL);
    return database_copy(from, to, error);
}

static bool fill_backup(const char *state, const Staging *staging, const char *path, unsigned *jobs,
                        GError **error) {
    g_autoptr(Database) backup = database_open(path, migrations, false, error);
    if (!backup || !copy_database(state, STORE_FILE, staging, error) ||
        !add_file(backup, staging, STORE_FILE, error) || !add_small_files(backup, state, error))
        return false;
    /* The test times only order work, so a backup without them is still whole. */
    if (copy_database(state, TIMES_FILE, staging, NULL) &&
        !add_file(backup, staging, TIMES_FILE, error))
        return false;
    g_autofree char *copy_path = g_build_filename(staging, STORE_FILE, NULL);
    g_autoptr(Database) copy = store_open(copy_path, false, error);
    if (!copy)
        return false;
    *jobs = count_jobs(copy);
    return add_artifacts(backup, state, copy, error) && database_commit(copy, error) &&
           database_seal(backup, error);
}

bool backup_write(const char *state, const char *path, unsigned *jobs, GError **error) {
    g_autofree char *store_path = g_build_filename(state, STORE_FILE, NULL);
    GStatBuf status;
    if (g_stat(store_path, &status) != 0)
        return fail_errno(error, "cannot use %s as a coordinator's state folder: %s", state,
                          store_path);
    /* SQLite may make files beside a database, which the coordinator must be able to write. */
    if (status.st_uid != geteuid())
        return fail(error, ERROR_INVALID, "%s belongs to another user; run this with sudo -u '#%u'",
                    state, (unsigned)status.st_uid);
    if (g_file_test(path, G_FILE_TEST_EXISTS) && !g_file_test(path, G_FILE_TEST_IS_REGULAR))
        return fail(error, ERROR_INVALID, "%s is not a regular file", path);
    if (path_lies_in_any(path, (const char *[]){state, NULL}))
        return fail(error, ERROR_INVALID, "keep the backup outside the state folder %s", state);
    g_autoptr(Staging) staging = staging_new(path, error);
    g_autofree char *draft = staging ? g_build_filename(staging, "backup", NULL) : NULL;
    return draft && fill_backup(state, staging, draft, jobs, error) &&
           (g_chmod(draft, 0600) == 0 || fail_errno(error, "cannot write %s", path)) &&
           publish(draft, path, error);
}

/* ---- Restoring ---- */

static bool extract_file(Database *backup, const char *name, const Staging *staging,
                         GError **error) {
    g_autofree char *absolute = g_strconcat("/", name, NULL);
    if (!path_is_plain(absolute))
        return fail(error, ERROR_DAMAGED, "%s is damaged: it names the file %s",
                    database_path(backup), name);
    g_autofree char *path = g_build_filename(staging, name, NULL);
    g_autofree char *parent = g_path_get_dirname(path);
    g_mkdir_with_parents(parent, 0700);
    g_autoptr(AtomicFile) file = atomic_file_open(path, error);
    if (!file)
        return false;
    g_auto(Rows) rows =
        database_read(backup,
                      "SELECT data, start, file_size, "
                      "checksum = checksum(data, checksum(name, start + file_size)) "
                      "FROM pieces WHERE name = ? ORDER BY start",
                      name);
    int64_t written = 0;
    int64_t size = -1;
    while (rows_next(&rows) && rows_integer(&rows, 3) && rows_integer(&rows, 1) == written) {
        Bytes piece = rows_bytes(&rows, 0);
        if (piece.size > 0)
            fwrite(piece.data, 1, piece.size, atomic_file_stream(file));
        written += (int64_t)piece.size;
        size = rows_integer(&rows, 2);
    }
    return written == size
               ? atomic_file_commit(file, false, error)
               : fail(error, ERROR_DAMAGED, "%s is damaged: its copy of %s is not what was written",
                      database_path(backup), name);
}

static bool extract_all(const char *path, const Staging *staging, GError **error) {
    g_autoptr(Database) backup = database_open_sealed(path, G_N_ELEMENTS(migrations) - 1, error);
    if (!backup)
        return false;
    Rows rows = database_read(backup, "SELECT DISTINCT name FROM pieces");
    bool extracted = true;
    bool has_store = false;
    while (extracted && rows_next(&rows)) {
        has_store |= g_str_equal(rows_text(&rows, 0), STORE_FILE);
        extracted = extract_file(backup, rows_text(&rows, 0), staging, error);
    }
    rows_close(&rows);
    if (!extracted || !database_was_sound(backup, error))
        return false;
    return (has_store && database_commit(backup, NULL)) ||
           fail(error, ERROR_INVALID, "%s is not a file that 'covfarm backup' wrote", path);
}

static bool skip_job_numbers(const Staging *staging, unsigned *jobs, GError **error) {
    g_autofree char *path = g_build_filename(staging, STORE_FILE, NULL);
    g_autoptr(Database) store = store_open(path, true, error);
    if (!store)
        return false;
    *jobs = count_jobs(store);
    store_skip_job_numbers(store, store_latest_job_number(store) + SKIPPED_JOB_NUMBERS);
    return database_commit(store, error);
}

/* The store comes last, so that a restore that is cut short leaves no state to start on. */
static bool move_up(const Staging *staging, const char *state, GError **error) {
    g_autoptr(GDir) entries = g_dir_open(staging, 0, error);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *from = g_build_filename(staging, name, NULL);
        g_autofree char *to = g_build_filename(state, name, NULL);
        if (!g_str_equal(name, STORE_FILE) && g_rename(from, to) != 0)
            return fail_errno(error, "cannot write %s", to);
    }
    g_autofree char *from = g_build_filename(staging, STORE_FILE, NULL);
    g_autofree char *to = g_build_filename(state, STORE_FILE, NULL);
    return entries && publish(from, to, error);
}

bool backup_restore(const char *path, const char *state, unsigned *jobs, GError **error) {
    if (g_mkdir_with_parents(state, 0700) != 0)
        return fail_errno(error, "cannot make the state folder %s", state);
    g_autoptr(GDir) existing = g_dir_open(state, 0, error);
    for (const char *name; existing && (name = g_dir_read_name(existing));)
        if (!g_str_equal(name, "lost+found")) /* it may be a disk of its own */
            return fail(error, ERROR_INVALID,
                        "%s is not empty: move it away first, or name another folder", state);
    g_autofree char *inside = g_build_filename(state, "restoring", NULL);
    g_autoptr(Staging) staging = existing ? staging_new(inside, error) : NULL;
    return staging && extract_all(path, staging, error) && skip_job_numbers(staging, jobs, error) &&
           move_up(staging, state, error);
}
