#include "worker/capture/trace/note.h"

#include <errno.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    LINKS_LIMIT = 40 /* the kernel's */
};

bool read_link(const char *link, Text *text) {
    text_set(text, "");
    long length = system_call(SYS_readlinkat, AT_FDCWD, link, text->bytes, sizeof text->bytes - 1);
    if (length > 0)
        text_cut(text, (size_t)length);
    text->overflowed = text->length == sizeof text->bytes - 1;
    return length > 0;
}

/* It has no links in it. The root is empty. */
static bool find_folder(int folder, Text *text) {
    if (folder == AT_FDCWD) {
        text_set(text, "");
        long size = system_call(SYS_getcwd, text->bytes, sizeof text->bytes);
        text_cut(text, size > 0 ? (size_t)size - 1 : 0);
    } else {
        char link[] = "/proc/self/fd/0123456789";
        char *end = link + length_of("/proc/self/fd/");
        for (int rest = folder; rest >= 10; rest /= 10)
            end++;
        end[1] = '\0';
        for (int rest = folder; *end != '/'; rest /= 10)
            *end-- = (char)('0' + (rest % 10));
        read_link(link, text);
    }
    bool found = *text->bytes == '/';
    if (text->length == 1)
        text_cut(text, 0);
    return found;
}

static bool is_dots(const char *name, size_t length, size_t dots) {
    return length == dots && name[0] == '.' && name[dots - 1] == '.';
}

/* A ".." stays, unless it is certain that no link comes before it. */
static void add_names(Text *text, const char *path) {
    bool is_physical = true;
    while (*path) {
        size_t length = length_before(path, '/');
        if (is_physical && is_dots(path, length, 2)) {
            text_drop_last_name(text);
        } else if (length > 0 && !is_dots(path, length, 1)) {
            text_add(text, "/");
            text_add_part(text, path, length);
            is_physical = false;
        }
        path += length + (path[length] == '/');
    }
}

static bool follows_last_link(TraceKind kind) {
    return kind != TRACE_LSTAT && kind != TRACE_READ_LINK && kind != TRACE_CREATE &&
           kind != TRACE_CREATE_TEMPORARY && kind != TRACE_REMOVE;
}

static void append_path(Event event, const Text *path) {
    if (path->overflowed)
        log_obstacle("a process used a path of over 1,000 bytes");
    else
        log_append(event, path->length ? path->bytes : "/");
}

/* Notes each link on the way, and the place at the end. `rest` is used up. */
__attribute__((noinline)) static void note_destination(Event event, Text *rest) {
    Text done;
    Text target;
    text_set(&done, "");
    const char *next = rest->bytes;
    unsigned links = 0;
    while (*next && links < LINKS_LIMIT && !done.overflowed) {
        const char *name = next;
        size_t length = length_before(name, '/');
        next += length + (name[length] == '/');
        if (is_dots(name, length, 2))
            text_drop_last_name(&done);
        if (length == 0 || is_dots(name, length, 1) || is_dots(name, length, 2))
            continue;
        text_add(&done, "/");
        text_add_part(&done, name, length);
        if ((!*next && !follows_last_link(event.kind)) || !read_link(done.bytes, &target))
            continue;
        links++;
        append_path((Event){.kind = TRACE_READ_LINK, .outcome = OUTCOME_FOUND}, &done);
        text_drop_last_name(&done);
        if (*target.bytes == '/')
            text_cut(&done, 0);
        text_add(&target, "/");
        text_add(&target, next);
        done.overflowed |= target.overflowed;
        text_set(rest, target.bytes);
        next = rest->bytes;
    }
    if (event.kind == TRACE_LAUNCH)
        event.kind = TRACE_ACCESS; /* a launch is tallied, and must not be repeated */
    if (links > 0)
        append_path(event, &done);
}

/* The executor follows the other links by itself. These will be gone by then. */
static bool may_cross_passing_link(const TraceLog *log, Event event, const char *path) {
    if (event.kind == TRACE_LAUNCH_FAILED || event.kind == TRACE_START)
        return false;
    if (log->header.has_links)
        return true;
    bool is_of_process = after(path, "/proc/") || after(path, "/dev/fd/");
    return is_of_process && event.kind != TRACE_READ_LINK && event.kind != TRACE_LIST;
}

void note(Event event, int folder, const char *path) {
    const TraceLog *log = log_current();
    if (!log || !path || log_spool_holds(path))
        return;
    int saved = errno;
    Text text;
    text_set(&text, "");
    if (*path == '/' || find_folder(folder, &text)) {
        add_names(&text, path);
        append_path(event, &text);
        if (may_cross_passing_link(log, event, text.bytes))
            note_destination(event, &text);
    } else if (event.outcome == OUTCOME_FOUND && *path) {
        log_obstacle("a process worked in a folder whose path could not be found");
    }
    errno = saved;
}

/* A path that the kernel could not read must not be read here either. */
static bool was_looked_up(const char *path, bool succeeded) {
    return log_current() && path &&
           (succeeded || (errno != EFAULT && errno != EBADF && errno != ENOSYS)) && *path;
}

static TraceOutcome outcome_of(bool succeeded) {
    if (succeeded)
        return OUTCOME_FOUND;
    return errno == ENOENT ? OUTCOME_MISSING : OUTCOME_UNKNOWN;
}

void note_look(TraceKind kind, int folder, const char *path, bool succeeded) {
    if (was_looked_up(path, succeeded))
        note((Event){.kind = kind, .outcome = outcome_of(succeeded)}, folder, path);
}

static Event event_of_file(TraceKind kind, const struct stat *status) {
    return (Event){kind, OUTCOME_FOUND, status->st_ino,
                   trace_status(status->st_mode, (uint64_t)status->st_size)};
}

/* With a final slash, even lstat follows a link. */
static bool names_folder(const char *path) {
    const char *name = last_name(path);
    return !*name || is_dots(name, length_of(name), 1);
}

static TraceKind kind_of_stat(const char *path, int flags) {
    return flags & AT_SYMLINK_NOFOLLOW && !names_folder(path) ? TRACE_LSTAT : TRACE_STAT;
}

void note_stat(int folder, const char *path, int flags, bool succeeded, const struct stat *status) {
    if (!was_looked_up(path, succeeded))
        return;
    TraceKind kind = kind_of_stat(path, flags);
    if (succeeded)
        note(event_of_file(kind, status), folder, path);
    else
        note_look(kind, folder, path, false);
}

void note_statx(int folder, const char *path, int flags, bool succeeded) {
    if (was_looked_up(path, succeeded))
        note_unseen(kind_of_stat(path, flags), folder, path);
}

void note_listing(int folder, bool succeeded) {
    if (succeeded)
        note((Event){.kind = TRACE_LIST, .outcome = OUTCOME_FOUND}, folder, "");
}

void note_place(const char *path) {
    note_unseen(TRACE_RESOLVE, AT_FDCWD, path);
}

void note_change(TraceKind kind, int folder, const char *path, bool succeeded) {
    if (!was_looked_up(path, succeeded))
        return;
    if (succeeded) {
        note((Event){.kind = kind}, folder, path);
        return;
    }
    int saved = errno;
    note_unseen(TRACE_READ_LINK, folder, path);
    if (saved == ENOTEMPTY)
        note_unseen(TRACE_LIST, folder, path);
    if (kind != TRACE_REMOVE && saved != EEXIST) { /* the cause may be its folder */
        Text parent;
        text_set(&parent, path);
        text_cut(&parent, (size_t)(last_name(parent.bytes) - parent.bytes));
        text_add(&parent, ".");
        note_unseen(TRACE_ACCESS, folder, parent.bytes);
    }
}

Event note_unseen(TraceKind kind, int folder, const char *path) {
    Event event = {.kind = kind};
    if (!log_current() || !path)
        return event;
    int saved = errno;
    struct stat status;
    int flags = AT_EMPTY_PATH | (follows_last_link(kind) ? 0 : AT_SYMLINK_NOFOLLOW);
    if (system_call(SYS_newfstatat, folder, path, &status, flags) == 0)
        event = event_of_file(kind, &status);
    else
        event.outcome = outcome_of(false);
    if (event.outcome == OUTCOME_FOUND || errno != EFAULT)
        note(event, folder, path);
    errno = saved;
    return event;
}

int note_before_open(int folder, const char *path, int flags) {
    if ((flags & (O_CREAT | O_EXCL | O_TRUNC)) != O_CREAT || !log_current())
        return flags;
    int saved = errno;
    bool exists = system_call(SYS_faccessat, folder, path, F_OK) == 0;
    errno = saved;
    return exists ? flags & ~O_CREAT : flags | O_EXCL;
}

/* A file that is opened to be altered counts as read: what it holds afterwards depends on what it
 * held. */
void note_open(int folder, const char *path, int flags, int descriptor) {
    bool opened = descriptor >= 0;
    if (!was_looked_up(path, opened))
        return;
    if (flags & O_CREAT) {
        note_change(flags & O_EXCL ? TRACE_CREATE : TRACE_REPLACE, folder, path, opened);
        return;
    }
    int saved = errno;
    bool keeps_link = flags & O_NOFOLLOW;
    if (keeps_link)
        note_look(TRACE_READ_LINK, folder, path, opened);
    struct stat status;
    if (!opened || system_call(SYS_fstat, descriptor, &status) != 0) {
        note_look(TRACE_ACCESS, folder, path, false);
    } else if (flags & O_PATH && keeps_link) {
        note(event_of_file(TRACE_LSTAT, &status), folder, path);
    } else if (S_ISDIR(status.st_mode) || (flags & O_TMPFILE) == O_TMPFILE) {
        note_look(TRACE_RESOLVE, folder, path, true);
    } else if (flags & O_TRUNC) {
        note_look(TRACE_ACCESS, folder, path, true);
        note_change(TRACE_REPLACE, folder, path, true);
    } else {
        note(event_of_file(TRACE_READ, &status), folder, path);
    }
    errno = saved;
}
