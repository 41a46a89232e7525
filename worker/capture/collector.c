#include "worker/capture/collector.h"

#include "shared/base/clock.h"
#include "shared/base/error.h"
#include "worker/capture/builds_run.h"
#include "worker/capture/library.h"
#include "worker/capture/mailboxes.h"
#include "worker/capture/module_loads.h"
#include "worker/capture/raw_files.h"

#include <fcntl.h>
#include <time.h>
#include <unistd.h>

enum {
    NEWS_BETWEEN_CENSUSES = 2048, /* entries and files; few tests have that many */
    NEARLY_FULL_BYTES = 1 << 20,
};

struct Collector {
    const OpenJob *job;
    bool preloads;
    bool traces;
    Settings *settings;
    SpoolRoot *root;
    Catalog *catalog;
    Programs *programs;
    Strays *strays;
};

struct Spool {
    Collector *collector;
    SpoolReader reader;
    ModuleLoads *loads;
    char *profile_file;
    char *preload;
    char *tracing_preload;
    TraceFile *trace;
    int journal;
    size_t journal_taken;
    int64_t began_ns;
    size_t news;    /* since the last census */
    Census *census; /* only within a fold that retires processes */
};

Collector *collector_new(const OpenJob *job, GError **error) {
    g_autoptr(Collector) collector = g_new0(Collector, 1);
    collector->job = job;
    collector->preloads = !job->spec->capture || !job->spec->capture->raw_files;
    collector->traces =
        collector->preloads && job->spec->capture && job->spec->capture->traces_inputs;
    collector->settings = settings_new(job, error);
    collector->root =
        collector->settings && builds_check_instrumented(job->spec, collector->settings, error)
            ? spool_root_new(job, error)
            : NULL;
    if (!collector->root ||
        (collector->preloads && !library_install(spool_root_path(collector->root),
                                                 collector->settings, collector->traces, error)))
        return NULL;
    collector->catalog = catalog_new(job, collector->settings, collector->root);
    collector->programs = programs_new(collector->settings);
    collector->strays = strays_new(collector->settings);
    return g_steal_pointer(&collector);
}

void collector_free(Collector *collector) {
    if (!collector)
        return;
    strays_free(collector->strays);
    programs_free(collector->programs);
    catalog_free(collector->catalog);
    spool_root_free(collector->root);
    g_free(collector->settings);
    g_free(collector);
}

const Settings *collector_settings(const Collector *collector) {
    return collector->settings;
}

const char *collector_folder(const Collector *collector) {
    return spool_root_path(collector->root);
}

Catalog *collector_catalog(const Collector *collector) {
    return collector->catalog;
}

void collector_describe_builds(const Collector *collector, Collected *collected) {
    g_autoptr(GPtrArray) launched = g_ptr_array_new();
    builds_run_describe(collector->programs, collector->settings, launched, collected);
}

void collector_remove_abandoned(const char *scratch) {
    spool_root_remove_abandoned(scratch);
}

static void start_tally(Spool *spool) {
    SpoolReader *reader = &spool->reader;
    tally_free(reader->tally);
    audit_free(reader->audit);
    reader->tally = tally_new();
    reader->audit = reader->settings->audit ? audit_new(spool->collector->job->scratch) : NULL;
    reader->launches = launches_new(spool->collector->programs, reader->settings);

    struct timespec now;
    clock_gettime(CLOCK_REALTIME_COARSE, &now); /* the clock that stamps files */
    spool->began_ns = timespec_ns(now);
}

static bool open_journal(Spool *spool, GError **error) {
    g_autofree char *path = g_build_filename(spool->reader.folder, JOURNAL_FILE, NULL);
    spool->journal = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
    if (spool->journal < 0 || fchmod(spool->journal, 0666) != 0)
        return fail_errno(error, "cannot create %s", path);
    spool->preload = library_preload_name(spool->reader.folder);
    return true;
}

/* The tracing library comes second, so that the capture library still sees who calls it. */
static bool open_trace(Spool *spool, GError **error) {
    g_autofree char *capture = spool->preload;
    spool->tracing_preload = library_tracing_name(spool->reader.folder);
    spool->preload = g_strconcat(capture, ":", spool->tracing_preload, NULL);
    spool->trace = trace_file_new(spool->reader.folder, error);
    return spool->trace != NULL;
}

Spool *spool_new(Collector *collector, GError **error) {
    char *folder = spool_root_add_spool(collector->root, error);
    if (!folder)
        return NULL;
    g_autoptr(Spool) spool = g_new0(Spool, 1);
    spool->collector = collector;
    spool->reader = (SpoolReader){
        .settings = collector->settings,
        .root = collector->root,
        .catalog = collector->catalog,
        .folder = folder,
    };
    start_tally(spool);
    spool->loads = module_loads_new(&spool->reader);
    spool->profile_file = g_build_filename(folder, PROFILE_PATTERN, NULL);
    spool->journal = -1;
    bool opened = (!collector->preloads || open_journal(spool, error)) &&
                  (!collector->traces || open_trace(spool, error));
    return opened ? g_steal_pointer(&spool) : NULL;
}

void spool_free(Spool *spool) {
    if (!spool)
        return;
    SpoolReader *reader = &spool->reader;
    if (spool->journal >= 0)
        close(spool->journal);
    trace_file_free(spool->trace);
    spool_root_remove_spool(reader->root, reader->folder);
    module_loads_free(spool->loads);
    launches_free(reader->launches);
    tally_free(reader->tally);
    audit_free(reader->audit);
    g_free(reader->folder);
    g_free(spool->profile_file);
    g_free(spool->preload);
    g_free(spool->tracing_preload);
    g_free(spool);
}

const char *spool_profile_file(const Spool *spool) {
    return spool->profile_file;
}

const char *spool_preload(const Spool *spool) {
    return spool->preload;
}

const char *spool_preload_uncounted(const Spool *spool) {
    return spool->tracing_preload;
}

TraceFile *spool_trace(const Spool *spool) {
    return spool->trace;
}

void spool_note_launch(Spool *spool, uint32_t pid, const char *program, const char *folder,
                       const char *profile_file) {
    LaunchReport report = {.pid = pid, .name = program, .folder = folder};
    if (!g_str_has_prefix(profile_file, spool->reader.folder))
        report.kind = *profile_file ? LAUNCH_WITH_OWN_FILE : LAUNCH_WITHOUT_VARIABLE;
    launches_add(spool->reader.launches, &report);
}

/* On a full disk an entry may be cut short without a word. Another attempt may have ended since
 * then, and left a little room. */
static void report_damage(const SpoolReader *reader) {
    g_autoptr(GError) full = NULL;
    if (spool_root_check_room(reader->root, NEARLY_FULL_BYTES, &full))
        tally_report(reader->tally,
                     problem_new(PROBLEM_TRUNCATED_PROFILE,
                                 "a process's profile is cut short or damaged, as happens when it "
                                 "is killed while it writes"));
    else
        tally_report_error(reader->tally, JOURNAL_FILE, full);
}

static void take_entries(Spool *spool, Reader *journal, bool over) {
    Entry entry;
    for (JournalStep step; (step = journal_next(journal, over, &entry)) != JOURNAL_END;) {
        if (step == JOURNAL_DAMAGE) {
            report_damage(&spool->reader);
            continue;
        }
        spool->news++;
        census_add(spool->census, entry.header.pid);
        launches_hear(spool->reader.launches, &entry);
        if (entry.header.kind != ENTRY_LAUNCHED)
            module_loads_hear(spool->loads, &entry);
    }
}

/* It is read, not mapped: a test could cut the file short under a mapping. */
static void take_journal(Spool *spool, bool over) {
    off_t taken = (off_t)spool->journal_taken;
    off_t size = lseek(spool->journal, 0, SEEK_END) - taken;
    if (size <= 0)
        return;
    g_autofree uint8_t *fresh = g_try_malloc((size_t)size);
    ssize_t got = fresh ? pread(spool->journal, fresh, (size_t)size, taken) : -1;
    if (got < 0) {
        g_autoptr(GError) error = NULL;
        fail_errno(&error, "cannot read the journal in %s", spool->reader.folder);
        tally_report_error(spool->reader.tally, JOURNAL_FILE, error);
        return;
    }
    Reader journal = reader_of((Bytes){fresh, (size_t)got});
    take_entries(spool, &journal, over);
    spool->journal_taken += journal.offset;
    if (!over)
        fallocate(spool->journal, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0,
                  (off_t)spool->journal_taken);
}

/* The rest of the name is ERRNO.PID.LOAD.PROGRAM. */
static void take_word_of_loss(Spool *spool, const char *name) {
    g_autofree char *path = g_build_filename(spool->reader.folder, name, NULL);
    unlink(path);
    g_auto(GStrv) parts = g_strsplit(name + strlen(LOST_PREFIX), ".", 4);
    if (g_strv_length(parts) == 4)
        module_loads_hear_loss(spool->loads, g_ascii_strtoull(parts[2], NULL, 16),
                               (uint32_t)g_ascii_strtoull(parts[1], NULL, 16), parts[3],
                               (int)g_ascii_strtoull(parts[0], NULL, 16));
}

/* The names of the spool's files, and the room that they take. */
static GPtrArray *list_files(const char *folder, uint64_t *size) {
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    for (const char *name; entries && (name = g_dir_read_name(entries));) {
        g_autofree char *path = g_build_filename(folder, name, NULL);
        struct stat status;
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode))
            continue;
        *size += (uint64_t)status.st_blocks * S_BLKSIZE;
        g_ptr_array_add(names, g_strdup(name));
    }
    return names;
}

static GPtrArray *take_mailboxes(const SpoolReader *reader, const GPtrArray *names, bool over) {
    GPtrArray *taken = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        GBytes *entries =
            g_str_has_prefix(name, MAILBOX_PREFIX) ? mailbox_take(reader, name, over) : NULL;
        if (entries)
            g_ptr_array_add(taken, entries);
    }
    return taken;
}

static bool is_raw_file(const char *name) {
    static const char *const others[] = {JOURNAL_FILE, STAND_IN_FILE, MAILBOX_PREFIX,
                                         AUDIT_PREFIX, DRAFT_PREFIX,  TRACE_FILE};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (g_str_has_prefix(name, others[i]))
            return false;
    return true;
}

static void take_raw_file(Spool *spool, const char *name, bool over) {
    spool->news++;
    census_add(spool->census, raw_file_writer(name));
    raw_file_take(&spool->reader, name, over);
}

/* The journal is read last, so that it tells of the launch behind each raw file, and holds all that
 * a process said before it turned to its mailbox. Returns false if a mailbox must wait. */
static bool take_in(Spool *spool, bool over) {
    SpoolReader *reader = &spool->reader;
    uint64_t size = 0;
    g_autoptr(GPtrArray) names = list_files(reader->folder, &size);
    spool_root_gauge(reader->root, size);
    g_autoptr(GPtrArray) mailboxes = take_mailboxes(reader, names, over);
    if (spool->journal >= 0)
        take_journal(spool, over);
    for (guint i = 0; i < mailboxes->len; i++) {
        Reader entries = reader_of(bytes_of(mailboxes->pdata[i]));
        take_entries(spool, &entries, true);
    }
    for (guint i = 0; i < names->len; i++) {
        const char *name = names->pdata[i];
        if (g_str_has_prefix(name, LOST_PREFIX))
            take_word_of_loss(spool, name);
        else if (is_raw_file(name))
            take_raw_file(spool, name, over);
    }
    guint all_mailboxes = 0;
    for (guint i = 0; i < names->len; i++)
        all_mailboxes += g_str_has_prefix(names->pdata[i], MAILBOX_PREFIX);
    return mailboxes->len == all_mailboxes;
}

/* The census comes first, so that all that its absentees wrote is taken in before they are
 * forgotten. */
void spool_fold(Spool *spool) {
    SpoolReader *reader = &spool->reader;
    g_autoptr(Census) census = spool->news >= NEWS_BETWEEN_CENSUSES ? census_take() : NULL;
    if (census)
        raw_files_take_late(reader, census);
    spool->census = census;
    bool took_all = take_in(spool, false);
    spool->census = NULL;
    if (!census || !took_all)
        return;
    spool->news = 0;
    module_loads_retire(spool->loads, census);
    launches_retire(reader->launches, census, spool->collector->strays, spool->began_ns,
                    reader->tally);
}

void spool_discard(Spool *spool) {
    take_in(spool, false);
    if (spool->trace)
        trace_file_note_discard(spool->trace);
    module_loads_forget(spool->loads);
    launches_free(spool->reader.launches);
    start_tally(spool);
}

/* For launches that nobody saw, as with --raw-files. */
static void look_in_usual_places(const Spool *spool) {
    const Collector *collector = spool->collector;
    const char *folder = collector->job->spec->directory;
    Tally *tally = spool->reader.tally;
    g_autoptr(GHashTable) names = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GPtrArray) modules = catalog_list(collector->catalog);
    for (guint i = 0; i < modules->len; i++) {
        const KnownModule *known = modules->pdata[i];
        char *name = known->counted ? known->profile_name : NULL;
        if (name && *name == '/' && g_hash_table_add(names, name))
            strays_report(collector->strays, folder, name, spool->began_ns, tally);
    }
    if (!collector->preloads)
        strays_report(collector->strays, folder, DEFAULT_PROFILE_NAME, spool->began_ns, tally);
}

/* A cleaner of temporary files, or logind's RemoveIPC, may empty the spools while tests run. Their
 * processes then pass without a word, and count nothing. */
static bool check_intact(const Spool *spool, GError **error) {
    const char *root = spool_root_path(spool->reader.root);
    struct stat status;
    bool intact = spool->journal < 0 ? stat(spool->reader.folder, &status) == 0
                                     : fstat(spool->journal, &status) == 0 && status.st_nlink > 0 &&
                                           library_is_installed(root);
    return intact ||
           fail(error, ERROR_FAILED,
                "something removed files from the spool %s while a test ran; choose a folder "
                "that nothing cleans with --spool",
                root);
}

Collected *spool_collect(Spool *spool, GError **error) {
    SpoolReader *reader = &spool->reader;
    if (!check_intact(spool, error))
        return NULL;
    take_in(spool, true);
    raw_files_take_late(reader, NULL);
    module_loads_settle(spool->loads);
    launches_settle(reader->launches, spool->collector->strays, spool->began_ns, reader->tally);
    look_in_usual_places(spool);
    g_autoptr(Collected) collected = tally_finish_attempt(reader->tally, error);
    if (!collected || (reader->audit && !audit_finish(reader->audit, collected, error)))
        return NULL;
    builds_run_describe(spool->collector->programs, reader->settings,
                        launches_paths(reader->launches), collected);
    collected->spool_peak = spool_root_peak(reader->root);
    return g_steal_pointer(&collected);
}
