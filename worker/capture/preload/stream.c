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
DECLARE_NEXT(_longjmp)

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

Destination stream_run_handler(Image *image, Purpose purpose) {
    Run run = {.image = image, .purpose = purpose, .can_leave = handlers_are_plain()};
    int death_signal = 0;
    syscall(SYS_prctl, PR_GET_PDEATHSIG, &death_signal);
    uint64_t mask = system_block_signals();
    running = &run;
    if (!run.can_leave || _setjmp(run.way_out) == 0)
        image->handler(image->argument);
    else if (death_signal) /* the runtime turns it off while it writes */
        syscall(SYS_prctl, PR_SET_PDEATHSIG, death_signal);
    running = NULL;
    system_restore_signals(mask);
    return run.destination;
}

void stream_deliver(Image *image, Purpose purpose) {
    Destination destination = stream_run_handler(image, purpose);
    EntryHeader elsewhere = {
        .kind = ENTRY_LEFT_OUT, .detail = MODULE_HAS_OWN_FILE, .load = image->load};
    EntryHeader nowhere = {.kind = ENTRY_ENDED, .detail = ENDING_DECLINED, .load = image->load};
    if (destination != WENT_TO_SPOOL && !image->written)
        spool_append(destination == WENT_ELSEWHERE ? elsewhere : nowhere, image->path);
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

static int open_stream(void) {
    for (Stream *stream = streams; stream < streams + STREAMS; stream++) {
        if (atomic_exchange(&stream->taken, true))
            continue;
        int descriptor = system_scratch_file();
        stream->descriptor = descriptor;
        stream->taken = descriptor >= 0;
        opening = descriptor >= 0 ? stream : NULL;
        return descriptor;
    }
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

static int open_with(typeof(&open) next, const char *path, int flags, va_list arguments) {
    if (is_our_profile(path, flags)) {
        if (running)
            running->destination = WENT_TO_SPOOL;
        int descriptor = open_stream();
        if (descriptor >= 0)
            return descriptor;
    }
    stop_early_run();
    bool creates = flags & O_CREAT || (flags & O_TMPFILE) == O_TMPFILE;
    return next(path, flags, creates ? va_arg(arguments, mode_t) : 0);
}

EXPORT int open(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int descriptor = open_with(NEXT(open), path, flags, arguments);
    va_end(arguments);
    return descriptor;
}

EXPORT int open64(const char *path, int flags, ...) {
    va_list arguments;
    va_start(arguments, flags);
    int descriptor = open_with(NEXT(open64), path, flags, arguments);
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
        deliver(snapshot, image, PURPOSE_WRITE);
    } else if ((image = image_open(address))) {
        deliver(snapshot, image, PURPOSE_WRITE);
        image_close(image);
    }
    system_restore_signals(mask);
}

static void finish(Stream *stream, const void *caller) {
    int saved = errno;
    system_close(stream->descriptor);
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
