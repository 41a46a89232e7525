#include "worker/capture/preload/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

DECLARE_NEXT(open)
DECLARE_NEXT(open64)
DECLARE_NEXT(fopen)
DECLARE_NEXT(fopen64)
DECLARE_NEXT(fdopen)
DECLARE_NEXT(fileno)
DECLARE_NEXT(fseek)
DECLARE_NEXT(ftell)
DECLARE_NEXT(fwrite)
DECLARE_NEXT(fclose)
DECLARE_NEXT(vfprintf)
DECLARE_NEXT(__vfprintf_chk)
DECLARE_NEXT(_longjmp)

// NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)
int __fprintf_chk(FILE *file, int flag, const char *format, ...);
int __vfprintf_chk(FILE *file, int flag, const char *format, va_list arguments);
// NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp)

enum {
    STREAMS = 8 /* one for each thread that writes at the same moment; more write raw files */
};

typedef struct {
    FILE file; // NOLINT(cert-fio38-c, misc-non-copyable-objects): the sanitizers look inside
    atomic_bool taken;
    int descriptor;
    Snapshot snapshot;
} Stream;

/* A call of an exit handler by this library. */
typedef struct {
    Image *image;
    Purpose purpose;
    bool can_leave;
    volatile Destination destination;
    jmp_buf way_out;
} Run;

static Stream streams[STREAMS];
static __thread Stream *opening; /* between open and fdopen */
static __thread Run *running;

extern void __tsan_init(void) __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)
extern void __msan_init(void) __attribute__((weak)); // NOLINT(bugprone-reserved-identifier)

bool handlers_are_plain(void) {
    return !__tsan_init && !__msan_init;
}

bool stream_can_run_early(const Image *image) {
    if (system_is_sealed())
        return image->sections.key && !image->sections.has_values;
    return handlers_are_plain();
}

Destination stream_run_handler(Image *image, Purpose purpose) {
    if (purpose != PURPOSE_WRITE && system_is_sealed()) {
        deliver_sections(image, purpose);
        return WENT_TO_SPOOL;
    }
    Run run = {.image = image, .purpose = purpose, .can_leave = handlers_are_plain()};
    int death_signal = 0;
    system_call(SYS_prctl, PR_GET_PDEATHSIG, &death_signal);
    uint64_t mask = system_block_signals();
    running = &run;
    if (!run.can_leave || _setjmp(run.way_out) == 0)
        image->handler(image->argument);
    else if (death_signal) /* the runtime turns it off while it writes */
        system_call(SYS_prctl, PR_SET_PDEATHSIG, death_signal);
    running = NULL;
    system_restore_signals(mask);
    return run.destination;
}

void stream_deliver(Image *image, Purpose purpose) {
    Destination destination = stream_run_handler(image, purpose);
    EntryHeader header = {.kind = ENTRY_ENDED, .detail = ENDING_HARMLESS, .load = image->load};
    if (destination == WENT_NOWHERE) {
        header.detail = ENDING_DECLINED;
    } else if (destination == WENT_ELSEWHERE || (destination == WENT_BEFORE && !image->written)) {
        header.kind = ENTRY_LEFT_OUT;
        header.detail = MODULE_HAS_OWN_FILE;
    }
    if (destination != WENT_TO_SPOOL)
        spool_append(header, image->path);
}

/* Call before touching a file that is not ours. A handler that was called early must not. */
static inline void stop_early_run(void) {
    if (!running)
        return;
    if (running->destination == WENT_NOWHERE)
        running->destination = WENT_ELSEWHERE;
    if (running->purpose != PURPOSE_WRITE)
        NEXT(_longjmp)(running->way_out, 1);
}

static inline Stream *stream_of(FILE *file) {
    if ((uintptr_t)file - (uintptr_t)streams < sizeof streams)
        return (Stream *)file;
    stop_early_run();
    return NULL;
}

/* A sealed library may open a file only because the runtime was about to, and in the same way. */
static int open_stand_in(void) {
    if (!system_is_sealed())
        return system_scratch_file();
    Path path;
    spool_path(&path, STAND_IN_FILE);
    return (int)system_call_for_program(SYS_openat, AT_FDCWD, path.text, O_RDWR | O_CREAT, 0666);
}

static int open_stream(void) {
    for (Stream *stream = streams; stream < streams + STREAMS; stream++) {
        if (atomic_exchange(&stream->taken, true))
            continue;
        int descriptor = open_stand_in();
        stream->descriptor = descriptor;
        stream->taken = descriptor >= 0;
        opening = descriptor >= 0 ? stream : NULL;
        return descriptor;
    }
    errno = EBUSY;
    return -1;
}

/* A test may derive a name of its own from ours, as for continuous mode. That needs a real file. */
static bool is_our_profile(const char *path, int flags) {
    if (flags != (O_RDWR | O_CREAT) || !spool_relative(path))
        return false;
    if (running)
        return true;
    const char *variable = environment_value(environ, PROFILE_VARIABLE);
    const char *pattern = variable ? spool_relative(variable) : NULL;
    return !pattern || strcmp(pattern, PROFILE_PATTERN) == 0;
}

/* No file could be opened for the handler of an image, for the cause in errno. */
static void do_without_file(Image *image, Purpose purpose) {
    int cause = errno;
    if (image->sections.key && !image->sections.has_values)
        deliver_sections(image, purpose);
    else if (purpose == PURPOSE_REMEMBER)
        image->inherited.failed = true;
    else if (purpose != PURPOSE_SURVEY)
        spool_report_loss(image->load, image->path);
    errno = cause;
}

/* A stream, or failing that the raw file that the runtime has asked for. A sealed library cannot
 * publish a template, so its streams are only for the modules that it has surveyed. */
static int open_profile(typeof(&open) next, const char *path, int flags, const void *caller) {
    Image *image = running ? running->image : image_holding(caller);
    Purpose purpose = running ? running->purpose : PURPOSE_REQUESTED_WRITE;
    bool early = running && purpose != PURPOSE_WRITE;
    int descriptor = !system_is_sealed() || (image && image->sections.key) ? open_stream() : -1;
    Destination destination = WENT_TO_SPOOL;
    if (descriptor < 0 && !early && (descriptor = next(path, flags, 0666)) >= 0)
        destination = WENT_TO_RAW_FILE;
    if (descriptor < 0 && image)
        do_without_file(image, purpose);
    if (running)
        running->destination = destination;
    else if (image && destination == WENT_TO_RAW_FILE)
        image->inherited.failed = true; /* a rescue could not leave out what is in that file */
    if (descriptor < 0)
        stop_early_run();
    return descriptor;
}

static int open_with(typeof(&open) next, const char *path, int flags, va_list arguments,
                     const void *caller) {
    if (is_our_profile(path, flags))
        return open_profile(next, path, flags, caller);
    stop_early_run();
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    return next(path, flags, creates ? va_arg(arguments, mode_t) : 0);
}

EXPORT int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int descriptor = open_with(NEXT(open), path, flags, arguments, __builtin_return_address(0));
    va_end(arguments);
    return descriptor;
}

EXPORT int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int descriptor = open_with(NEXT(open64), path, flags, arguments, __builtin_return_address(0));
    va_end(arguments);
    return descriptor;
}

EXPORT FILE *fopen(const char *path, const char *mode) {
    stop_early_run();
    return NEXT(fopen)(path, mode);
}

EXPORT FILE *fopen64(const char *path, const char *mode) {
    stop_early_run();
    return NEXT(fopen64)(path, mode);
}

EXPORT FILE *fdopen(int descriptor, const char *mode) {
    Stream *stream = opening;
    if (!stream || stream->descriptor != descriptor)
        return NEXT(fdopen)(descriptor, mode);
    opening = NULL;
    return &stream->file;
}

EXPORT int fileno(FILE *file) {
    const Stream *stream = stream_of(file);
    return stream ? stream->descriptor : NEXT(fileno)(file);
}

EXPORT int fseek(FILE *file, long offset, int whence) {
    Stream *stream = stream_of(file);
    if (!stream)
        return NEXT(fseek)(file, offset, whence);
    stream->snapshot.position += (uint64_t)offset; /* it rewinds only while the file is empty */
    return 0;
}

EXPORT long ftell(FILE *file) {
    const Stream *stream = stream_of(file);
    return stream ? (long)stream->snapshot.position : NEXT(ftell)(file);
}

/* The program called the runtime itself, or the module started without our noticing. */
static void deliver_unasked(Snapshot *snapshot, const void *caller) {
    const void *counters = snapshot->parts[PART_COUNTERS].data;
    const void *address = counters ? counters : caller;
    uint64_t mask = system_block_signals();
    Image *image = image_holding(address);
    if (image) {
        image->written = true;
        deliver(snapshot, image, PURPOSE_REQUESTED_WRITE);
    } else if ((image = image_open(address))) {
        deliver(snapshot, image, PURPOSE_WRITE);
        image_close(image);
    }
    system_restore_signals(mask);
}

static void finish(Stream *stream, const void *caller) {
    int saved = errno;
    system_call_for_program(SYS_close, stream->descriptor);
    if (running)
        deliver(&stream->snapshot, running->image, running->purpose);
    else
        deliver_unasked(&stream->snapshot, caller);
    snapshot_release(&stream->snapshot);
    stream->taken = false;
    errno = saved;
}

/* After the names, the runtime reads every record in search of value sites: 12 MB for llc. If the
 * module is known to have none, the handler is left as soon as the counters have come. */
static void write_stream(Stream *stream, const void *data, size_t size) {
    Snapshot *snapshot = &stream->snapshot;
    bool had_counters = snapshot_has(snapshot, PART_NAMES);
    snapshot_write(snapshot, data, size);
    if (!had_counters && running && running->can_leave && snapshot_has(snapshot, PART_NAMES) &&
        counters_suffice(snapshot, running->image)) {
        finish(stream, NULL);
        NEXT(_longjmp)(running->way_out, 1);
    }
}

EXPORT size_t fwrite(const void *data, size_t size, size_t count, FILE *file) {
    Stream *stream = stream_of(file);
    if (!stream)
        return NEXT(fwrite)(data, size, count, file);
    write_stream(stream, data, size * count);
    return count;
}

EXPORT int fclose(FILE *file) {
    Stream *stream = stream_of(file);
    if (!stream)
        return NEXT(fclose)(file);
    stream->snapshot.refused |= !snapshot_has(&stream->snapshot, PARTS);
    finish(stream, __builtin_return_address(0));
    return 0;
}

/* After __llvm_profile_dump, the handler prints a note and writes nothing. Nothing else tells that
 * state. Returns whether to hide the note, because the program itself has not called the handler.
 */
static bool hear_message(const char *format) {
    if (!running || !strstr(format, "Profile data not written to file"))
        return false;
    running->destination = WENT_BEFORE;
    return running->purpose != PURPOSE_WRITE;
}

/* The sanitizers turn the other two into this one. */
EXPORT int vfprintf(FILE *file, const char *format, va_list arguments) {
    return hear_message(format) ? 0 : NEXT(vfprintf)(file, format, arguments);
}

EXPORT int fprintf(FILE *file, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = hear_message(format) ? 0 : NEXT(vfprintf)(file, format, arguments);
    va_end(arguments);
    return result;
}

EXPORT int __fprintf_chk(FILE *file, int flag, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    int result = hear_message(format) ? 0 : NEXT(__vfprintf_chk)(file, flag, format, arguments);
    va_end(arguments);
    return result;
}
