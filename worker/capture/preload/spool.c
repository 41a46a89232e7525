#include "worker/capture/preload/spool.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With its final slash. It stays empty if the library was not preloaded from a spool. */
static char folder[SPOOL_PATH_LIMIT];

__attribute__((constructor)) static void find_folder(void) {
    Dl_info self;
    if (*folder || !dladdr(folder, &self))
        return;
    const char *end = strstr(self.dli_fname, "/../" LIBRARY_FOLDER "/");
    if (end && (size_t)(end - self.dli_fname) + 1 < sizeof folder)
        memcpy(folder, self.dli_fname, (size_t)(end - self.dli_fname) + 1);
}

void spool_path(Path *path, const char *name) {
    find_folder(); /* the program's libraries start before this one */
    path->length = 0;
    path_add(path, *folder ? folder : "/dev/null/");
    path_add(path, name);
}

const char *spool_relative(const char *path) {
    if (!*folder)
        return NULL;
    for (const char *expected = folder; *expected; expected++, path++)
        if (*path != *expected)
            return NULL;
    return path;
}

const Settings *spool_settings(void) {
    static Settings settings;
    static _Atomic bool loaded;
    if (loaded)
        return &settings;
    Path path;
    spool_path(&path, "../" SETTINGS_FILE);
    int descriptor = system_open(path.text, O_RDONLY);
    if (descriptor < 0)
        return NULL;
    loaded = syscall(SYS_read, descriptor, &settings, sizeof settings) > 0;
    system_close(descriptor);
    return loaded ? &settings : NULL;
}

static void seal(EntryHeader *header, const char *path, Span body) {
    header->magic = ENTRY_MAGIC;
    header->pid = header->pid ? header->pid : (uint32_t)system_pid();
    for (header->path_size = 0; path[header->path_size];)
        header->path_size++;
    header->body_size = (uint32_t)body.size;
    header->checksum = entry_checksum(*header, path, body.data);
}

void entry_encode(Buffer *entries, EntryHeader header, const char *path, Span body) {
    seal(&header, path, body);
    buffer_append(entries, &header, sizeof header);
    buffer_append(entries, path, header.path_size);
    buffer_append(entries, body.data, body.size);
}

void spool_append_entries(Span earlier, EntryHeader header, const char *path, Span body) {
    seal(&header, path, body);
    const struct iovec parts[] = {
        {(void *)earlier.data, earlier.size},
        {&header, sizeof header},
        {(void *)path, header.path_size},
        {(void *)body.data, body.size},
    };
    Path journal;
    spool_path(&journal, JOURNAL_FILE);
    int descriptor = system_open(journal.text, O_WRONLY | O_APPEND);
    bool written = descriptor >= 0 && system_write(descriptor, parts, sizeof parts / sizeof *parts);
    if (descriptor >= 0)
        system_close(descriptor);
    if (!written && header.kind != ENTRY_LAUNCHED && header.kind != ENTRY_LEFT_OUT)
        spool_report_loss(path);
}

void spool_append(EntryHeader header, const char *path) {
    spool_append_entries((Span){0}, header, path, (Span){0});
}

void spool_report_loss(const char *path) {
    int cause = errno;
    Path marker;
    spool_path(&marker, LOST_PREFIX);
    path_add_hex(&marker, (uint64_t)cause);
    path_add(&marker, ".");
    path_add_hex(&marker, (uint64_t)system_pid());
    path_add(&marker, ".");
    const char *slash = strrchr(path, '/');
    path_add(&marker, slash ? slash + 1 : path);
    system_touch(marker.text);
}
