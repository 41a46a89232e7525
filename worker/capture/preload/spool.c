#include "worker/capture/preload/spool.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* With its final slash. It stays empty if the library was not preloaded from a spool. */
static char folder[SPOOL_PATH_LIMIT];

static Mailbox *_Atomic mailbox;
static _Atomic bool uses_mailbox;

/* It runs before the other constructors. */
__attribute__((constructor(101))) static void find_folder(void) {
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
    loaded = system_call(SYS_read, descriptor, &settings, sizeof settings) > 0;
    system_close(descriptor);
    return loaded ? &settings : NULL;
}

static void finish_header(EntryHeader *header, const char *path, Span body) {
    header->magic = ENTRY_MAGIC;
    header->pid = header->pid ? header->pid : (uint32_t)system_pid();
    for (header->path_size = 0; path[header->path_size];)
        header->path_size++;
    header->body_size = (uint32_t)body.size;
    header->checksum = entry_checksum(*header, path, body.data);
}

void entry_encode(Buffer *entries, EntryHeader header, const char *path, Span body) {
    finish_header(&header, path, body);
    buffer_append(entries, &header, sizeof header);
    buffer_append(entries, path, header.path_size);
    buffer_append(entries, body.data, body.size);
}

void entries_set_key(Buffer *entries, uint64_t key) {
    for (size_t at = 0; !entries->failed && at < entries->size;) {
        EntryHeader header;
        memcpy(&header, entries->data + at, sizeof header);
        const uint8_t *path = entries->data + at + sizeof header;
        header.key = key;
        header.checksum = entry_checksum(header, path, path + header.path_size);
        memcpy(entries->data + at, &header, sizeof header);
        at += sizeof header + header.path_size + header.body_size;
    }
}

void spool_open_mailbox(void) {
    if (mailbox)
        return;
    Path path;
    spool_path(&path, MAILBOX_PREFIX);
    path_add_hex(&path, system_unique());
    int descriptor = system_open(path.text, O_RDWR | O_CREAT);
    if (descriptor < 0)
        return;
    /* The first page is written, so that a full disk shows here and not as SIGBUS. */
    size_t size = sizeof(Mailbox) + MAILBOX_CAPACITY;
    long address = -1;
    if (system_write(descriptor, &(struct iovec){&(Mailbox){0}, sizeof(Mailbox)}, 1) &&
        system_resize(descriptor, size))
        address =
            system_call(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0L);
    system_close(descriptor);
    if (address != -1)
        mailbox = (Mailbox *)address; // NOLINT(performance-no-int-to-ptr)
}

static int open_journal(void) {
    Path journal;
    spool_path(&journal, JOURNAL_FILE);
    int descriptor = uses_mailbox ? -1 : system_open(journal.text, O_WRONLY | O_APPEND);
    if (descriptor < 0 && mailbox)
        uses_mailbox = true;
    return descriptor;
}

bool spool_is_out_of_reach(void) {
    int descriptor = mailbox ? open_journal() : -1;
    if (descriptor >= 0)
        system_close(descriptor);
    return uses_mailbox;
}

static void append_to_mailbox(Mailbox *box, const struct iovec *parts, int count) {
    size_t size = 0;
    for (int i = 0; i < count; i++)
        size += parts[i].iov_len;
    uint64_t start = box->size;
    do {
        if (start + size > MAILBOX_CAPACITY) {
            box->overflowed = true;
            return;
        }
    } while (!atomic_compare_exchange_weak(&box->size, &start, start + size));
    uint8_t *out = (uint8_t *)(box + 1) + start;
    for (int i = 0; i < count; i++)
        if (parts[i].iov_len)
            out = mempcpy(out, parts[i].iov_base, parts[i].iov_len);
}

static bool append(Span earlier, EntryHeader header, const char *path, Span body) {
    finish_header(&header, path, body);
    const struct iovec parts[] = {
        {(void *)earlier.data, earlier.size},
        {&header, sizeof header},
        {(void *)path, header.path_size},
        {(void *)body.data, body.size},
    };
    int count = sizeof parts / sizeof *parts;
    int descriptor = open_journal();
    if (descriptor < 0) {
        if (uses_mailbox)
            append_to_mailbox(mailbox, parts, count);
        return uses_mailbox;
    }
    bool written = system_write(descriptor, parts, count);
    system_close(descriptor);
    return written;
}

void spool_append_entries(Span earlier, EntryHeader header, const char *path, Span body) {
    if (!append(earlier, header, path, body) && header.kind != ENTRY_LAUNCHED &&
        header.kind != ENTRY_LEFT_OUT)
        spool_report_loss(header.load, path);
}

void spool_append(EntryHeader header, const char *path) {
    spool_append_entries((Span){0}, header, path, (Span){0});
}

/* Making an empty file takes neither a descriptor nor room, so it may work where writing fails. */
void spool_report_loss(uint64_t load, const char *path) {
    int cause = errno;
    EntryHeader header = {.kind = ENTRY_LOST, .load = load, .number = (uint64_t)cause};
    if (cause != ENOSPC && append((Span){0}, header, path, (Span){0}))
        return;
    Path marker;
    spool_path(&marker, LOST_PREFIX);
    path_add_hex(&marker, (uint64_t)cause);
    path_add(&marker, ".");
    path_add_hex(&marker, (uint64_t)system_pid());
    path_add(&marker, ".");
    path_add_hex(&marker, load);
    path_add(&marker, ".");
    const char *slash = strrchr(path, '/');
    path_add(&marker, slash ? slash + 1 : path);
    system_touch(marker.text);
}
