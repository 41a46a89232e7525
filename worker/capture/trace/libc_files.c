/* Files that libc reads by itself, on behalf of functions that take no path. */
#include "worker/capture/trace/wrap.h"

#include <stdatomic.h>
#include <unistd.h>

static void note_accounts(void) {
    static _Atomic bool noted;
    if (atomic_exchange(&noted, true))
        return;
    note_unseen(TRACE_READ, AT_FDCWD, "/etc/nsswitch.conf");
    note_unseen(TRACE_READ, AT_FDCWD, "/etc/passwd");
    note_unseen(TRACE_READ, AT_FDCWD, "/etc/group");
}

/* setenv puts each new value at an address of its own. */
__attribute__((noinline)) static void note_time_zone(void) {
    static const char *_Atomic noted;
    const char *zone = environment_value(environ, "TZ");
    zone = zone ? zone + (*zone == ':') : "/etc/localtime";
    if (atomic_exchange(&noted, zone) == zone || !*zone)
        return;
    const char *folder = environment_value(environ, "TZDIR");
    Text path;
    text_set(&path, "");
    if (*zone != '/') {
        text_add(&path, folder && *folder ? folder : "/usr/share/zoneinfo");
        text_add(&path, "/");
    }
    text_add(&path, zone);
    note_unseen(TRACE_READ, AT_FDCWD, path.bytes);
}

/* Each of these takes at most five numbers or pointers, and returns at most one. */
#define READS(name, notes)                                                                         \
    STAND_IN(long, name, (long a, long b, long c, long d, long e))                                 \
    NOTE_THEN(name, (a, b, c, d, e), notes)

READS(getpwnam, note_accounts())
READS(getpwnam_r, note_accounts())
READS(getpwuid, note_accounts())
READS(getpwuid_r, note_accounts())
READS(getpwent, note_accounts())
READS(getgrnam, note_accounts())
READS(getgrnam_r, note_accounts())
READS(getgrgid, note_accounts())
READS(getgrgid_r, note_accounts())
READS(getgrent, note_accounts())
READS(getgrouplist, note_accounts())

READS(tzset, note_time_zone())
READS(localtime, note_time_zone())
READS(localtime_r, note_time_zone())
READS(mktime, note_time_zone())
READS(ctime, note_time_zone())
READS(ctime_r, note_time_zone())

READS(wordexp, log_obstacle("a process called wordexp, which cannot be traced"))
