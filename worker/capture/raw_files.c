#include "worker/capture/raw_files.h"

#include "shared/base/error.h"
#include "worker/capture/file_users.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A process may have opened a file and be waiting for its lock. So a file that is taken during the
 * attempt is emptied and moved here, not deleted. */
#define TAKEN_FOLDER "taken"

static void report_damage(SpoolReader *reader, const char *name, Bytes content,
                          const GError *cause) {
    g_autoptr(GError) full = NULL;
    bool cut = cause->domain == PROFILE_ERROR &&
               (cause->code == PROFILE_TRUNCATED || cause->code == PROFILE_EMPTY);
    if (cut && !spool_root_check_room(reader->root, content.size, &full))
        cause = full;
    g_autofree char *aside = cause->domain == PROFILE_ERROR && content.size > 0
                                 ? spool_root_set_aside(reader->root, name, content)
                                 : NULL;
    g_autofree char *what = aside ? g_strdup_printf("the raw profile set aside as %s", aside)
                                  : g_strdup_printf("the raw profile %s", name);
    tally_report_error(reader->tally, what, cause);
}

static bool take_profile(SpoolReader *reader, const RawProfile *raw, Bytes extent,
                         const Launchable *writer, GError **error) {
    if (raw->shape.counters == 0)
        return true;
    const KnownModule *known =
        catalog_of_raw(reader->catalog, raw, launches_paths(reader->launches), error);
    if (!known || !tally_add_raw(reader->tally, known, raw, error))
        return false;
    if (!writer)
        launches_hear_raw_module(reader->launches, known->path);
    if (known->counted && raw->lacks_values)
        tally_report(reader->tally,
                     problem_new(PROBLEM_MISSING_VALUES,
                                 "the profile of %s has no value data, which continuous mode never "
                                 "writes; its counters are counted",
                                 known->path));
    if (known->counted && reader->audit)
        audit_keep_raw(reader->audit, known, extent);
    return true;
}

uint32_t raw_file_writer(const char *name) {
    return (uint32_t)g_ascii_strtoull(name, NULL, 10);
}

static void take_content(SpoolReader *reader, const char *name, Bytes content) {
    const Launchable *writer = launches_hear_raw_file(reader->launches, raw_file_writer(name));
    if (writer && writer->eligibility == MODULE_BUILT_BY_TEST &&
        launchable_is_gone(writer, reader->settings)) {
        tally_leave_out(reader->tally, writer->path, eligibility_text(writer->eligibility));
        return;
    }
    g_autoptr(GError) error = NULL;
    g_autoptr(GArray) profiles = raw_file_read(content, &error);
    for (guint i = 0; profiles && i < profiles->len; i++) {
        const RawProfile *raw = &g_array_index(profiles, RawProfile, i);
        const uint8_t *start = raw->parts.header.data;
        const uint8_t *end =
            i + 1 < profiles->len ? raw[1].parts.header.data : content.data + content.size;
        take_profile(reader, raw, (Bytes){start, (size_t)(end - start)}, writer,
                     error ? NULL : &error);
    }
    if (error)
        report_damage(reader, name, content, error);
}

static bool take_open_file(SpoolReader *reader, const char *name, int descriptor, GError **error) {
    g_autoptr(GMappedFile) file = g_mapped_file_new_from_fd(descriptor, FALSE, error);
    if (!file)
        return false;
    g_autoptr(GBytes) content = g_mapped_file_get_bytes(file);
    take_content(reader, name, bytes_of(content));
    return true;
}

static bool retire(const SpoolReader *reader, const char *name, int descriptor, GError **error) {
    static int files_named;
    g_autofree char *path = g_build_filename(reader->folder, name, NULL);
    g_autofree char *folder = g_build_filename(reader->folder, TAKEN_FOLDER, NULL);
    g_autofree char *place =
        g_strdup_printf("%s/%s.%d", folder, name, g_atomic_int_add(&files_named, 1));
    if (ftruncate(descriptor, 0) != 0 || g_mkdir_with_parents(folder, 0700) != 0 ||
        rename(path, place) != 0)
        return fail_errno(error, "cannot empty %s", path);
    return true;
}

/* Continuous mode keeps the file mapped without a lock. */
static bool is_settled(int descriptor) {
    struct flock whole = {.l_type = F_WRLCK};
    return fcntl(descriptor, F_SETLK, &whole) == 0 && lseek(descriptor, 0, SEEK_END) > 0 &&
           other_users_of(descriptor) != USERS_SOME;
}

void raw_file_take(SpoolReader *reader, const char *name, bool over) {
    g_autofree char *path = g_build_filename(reader->folder, name, NULL);
    chmod(path, 0666); /* whatever the test's umask */
    g_autoptr(GError) error = NULL;
    int descriptor = open(path, O_RDWR | O_NOFOLLOW | O_CLOEXEC);
    if (descriptor < 0) {
        if (over)
            profile_fail(&error, PROFILE_UNSUPPORTED, "it cannot be read: %s", g_strerror(errno));
    } else {
        if (over)
            take_open_file(reader, name, descriptor, &error);
        else if (is_settled(descriptor) && take_open_file(reader, name, descriptor, &error))
            retire(reader, name, descriptor, &error);
        close(descriptor);
    }
    if (error)
        tally_report_error(reader->tally, path, error);
}

void raw_files_take_late(SpoolReader *reader, const Census *census) {
    g_autofree char *folder = g_build_filename(reader->folder, TAKEN_FOLDER, NULL);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        if (census && !census_lacks(census, raw_file_writer(name)))
            continue;
        g_autofree char *path = g_build_filename(folder, name, NULL);
        g_autofree char *content = NULL;
        size_t size = 0;
        if (g_file_get_contents(path, &content, &size, NULL) && size > 0)
            take_content(reader, name, (Bytes){(const uint8_t *)content, size});
        unlink(path);
    }
}
