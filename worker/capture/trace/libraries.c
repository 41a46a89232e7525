#include "worker/capture/trace/libraries.h"

#include "worker/capture/preload/protocol.h"
#include "worker/capture/trace/wrap.h"

#include <link.h>
#include <stdatomic.h>
#include <sys/auxv.h>
#include <sys/syscall.h>

static Text program;                             /* with links resolved */
static _Atomic unsigned long long objects_noted; /* of all that the loader has ever added */

/* The process that has called dlopen and has yet to list its libraries, or 0. dlopen searches on
 * behalf of its caller, so the stand-in must jump to it, and cannot look afterwards. */
static _Atomic pid_t debtor;

/* Copies `length` bytes of a path, in which $ORIGIN is the folder of `owner`. */
static void expand(Text *text, const char *path, size_t length, const char *owner) {
    text_set(text, "");
    for (const char *end = path + length; path < end;) {
        const char *rest = after(path, "$ORIGIN");
        rest = rest ? rest : after(path, "${ORIGIN}");
        if (rest) {
            text_add_part(text, owner, (size_t)(last_name(owner) - owner));
            path = rest;
            continue;
        }
        if (*path == '$')
            log_obstacle("libraries were searched for with $LIB or $PLATFORM");
        text_add_part(text, path++, 1);
    }
    if (text->overflowed)
        log_obstacle("a process used a path of over 1,000 bytes");
}

static void note_folders(const char *list, const char *owner) {
    for (bool more = list && *list; more; more = *list++ != '\0') {
        size_t length = length_before(list, ':');
        Text folder;
        expand(&folder, list, length, owner);
        note((Event){.kind = TRACE_LIBRARY_FOLDER}, AT_FDCWD, folder.bytes);
        list += length;
    }
}

static void note_needs(const ElfW(Dyn) * dynamic, uintptr_t base, const char *path) {
    uintptr_t strings = 0;
    for (const ElfW(Dyn) *item = dynamic; item->d_tag != DT_NULL; item++)
        if (item->d_tag == DT_STRTAB) /* the loader relocates it only if it is writable */
            strings = item->d_un.d_ptr + (item->d_un.d_ptr < base ? base : 0);
    for (const ElfW(Dyn) *item = dynamic; strings && item->d_tag != DT_NULL; item++) {
        const char *text = (const char *)(strings + item->d_un.d_val);
        if (item->d_tag == DT_NEEDED && !holds(text, '/'))
            log_append((Event){.kind = TRACE_LIBRARY_NEEDED}, text);
        else if (item->d_tag == DT_RPATH || item->d_tag == DT_RUNPATH)
            note_folders(text, path);
    }
}

/* Go's runtime makes its system calls without libc. */
static bool has_go_note(uintptr_t notes, size_t size, size_t alignment) {
    size_t mask = alignment == 8 ? 7 : 3;
    for (size_t at = 0; at + sizeof(ElfW(Nhdr)) + 4 <= size;) {
        const ElfW(Nhdr) *header = (const ElfW(Nhdr) *)(notes + at);
        const char *name = (const char *)(header + 1);
        if (after(name, "Go") && !name[2])
            return true;
        at = (((at + sizeof *header + header->n_namesz + mask) & ~mask) + header->n_descsz + mask) &
             ~mask;
    }
    return false;
}

static int note_object(struct dl_phdr_info *object, size_t size, void *unused) {
    (void)size, (void)unused;
    objects_noted = object->dlpi_adds;
    const char *path = *object->dlpi_name ? object->dlpi_name : program.bytes;
    if (after(path, "linux-vdso.") || log_spool_holds(path))
        return 0;
    note_unseen(TRACE_LOAD, AT_FDCWD, path);
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uintptr_t address = object->dlpi_addr + segment->p_vaddr;
        if (segment->p_type == PT_DYNAMIC)
            note_needs((const ElfW(Dyn) *)address, object->dlpi_addr, path);
        if (segment->p_type == PT_NOTE && has_go_note(address, segment->p_memsz, segment->p_align))
            log_obstacle("a process ran code written in Go, which cannot be traced");
    }
    return 0;
}

static void note_objects(void) {
    /* Without a path, this is lit: it has been traced only since its test began. */
    if (log_current() && program.length)
        dl_iterate_phdr(note_object, NULL);
}

static uint64_t inode_of(const char *path) {
    struct stat status;
    return system_call(SYS_newfstatat, AT_FDCWD, path, &status, 0) == 0 ? status.st_ino : 0;
}

__attribute__((constructor)) static void note_start(int count, char **arguments,
                                                    char **environment) {
    if (!log_current())
        return;
    int saved = errno;
    const char *launched = (const char *)getauxval(AT_EXECFN);
    if (!read_link("/proc/self/exe", &program) || !launched)
        log_obstacle("a process ran without /proc");
    log_judge_profile_file(environment_value(environment, PROFILE_VARIABLE));
    uint64_t running = inode_of("/proc/self/exe");
    uint64_t named = inode_of(launched); /* fexecve's descriptor may be closed by now */
    log_append((Event){.kind = TRACE_START, .inode = named ? named : running}, program.bytes);
    if (named && named != running && count > 0) /* a script's interpreter, as its #! spells it */
        note_place(arguments[0]);
    note_folders(environment_value(environment, "LD_LIBRARY_PATH"), program.bytes);
    note_objects();
    errno = saved;
}

__attribute__((noinline)) static void note_wanted(const char *name, int flags) {
    TraceLog *log = log_current();
    if (!log || !name || !*name || flags & RTLD_NOLOAD)
        return;
    if (flags & RTLD_DEEPBIND)
        log_obstacle("a process loaded a library with RTLD_DEEPBIND, which cannot be traced");
    if (holds(name, '$'))
        log_obstacle("a process gave dlopen a path with $ in it");
    if (!program.length) {
        note_unseen(TRACE_READ, AT_FDCWD, name);
        return;
    }
    if (holds(name, '/'))
        note((Event){.kind = TRACE_LIBRARY_WANTED}, AT_FDCWD, name);
    else
        log_append((Event){.kind = TRACE_LIBRARY_WANTED}, name);
    pid_t self = system_pid();
    if (atomic_exchange(&debtor, self) != self)
        log->header.owed_lists++;
}

void libraries_settle(void) {
    TraceLog *log = debtor ? log_current() : NULL;
    pid_t self = log ? system_pid() : 0;
    if (log && atomic_compare_exchange_strong(&debtor, &self, 0)) {
        note_objects();
        log->header.owed_lists--;
    }
}

static int note_if_more(struct dl_phdr_info *first, size_t size, void *unused) {
    (void)size, (void)unused;
    if (first->dlpi_adds != objects_noted)
        note_objects();
    return 1;
}

/* libc loads some libraries by itself, such as those of iconv. */
__attribute__((destructor)) static void note_end(void) {
    libraries_settle();
    if (log_current())
        dl_iterate_phdr(note_if_more, NULL);
}

// clang-format off
STAND_IN(void *, dlopen, (const char *name, int flags))
    NOTE_THEN(dlopen, (name, flags), note_wanted(name, flags))
STAND_IN(void *, dlmopen, (Lmid_t space, const char *name, int flags))
    NOTE_THEN(dlmopen, (space, name, flags),
              log_obstacle("a process loaded a library with dlmopen, which cannot be traced"))
STAND_IN(int, dlclose, (void *library))
    NOTE_THEN(dlclose, (library), note_objects())
// clang-format on

STAND_IN(void, _exit, (int status)) {
    libraries_settle();
    REAL(_exit)(status);
}
ALIAS(_Exit, _exit)
