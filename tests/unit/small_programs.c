#include "tests/unit/small_programs.h"

#include "coverage/fingerprint/pieces.h"
#include "shared/os/files.h"

#include <stdlib.h>

typedef struct {
    const char *name;
    const char *compiler;
    const char *flags;
} Way;

#define SECTIONS " -ffunction-sections -fdata-sections"
/* There is no runtime for AArch64 here, so these programs can be read but not run. */
#define AARCH64                                                                                    \
    " --target=aarch64-linux-gnu -fuse-ld=lld -nostdlib -noprofilelib -Wl,-e,main"                 \
    " -Wl,-z,undefs,-u,__llvm_profile_raw_version -fPIE -pie -Wl,--unresolved-symbols=ignore-all"

static const Way ways[] = {
    {"x86-pie-O2-lld", "clang-19",
     "-O2 -fPIE -pie -fuse-ld=lld -Wl,--gc-sections,--icf=all" SECTIONS},
    {"x86-pie-O0-gold", "clang-14", "-O0 -fPIC -pie -fuse-ld=gold"},
    {"x86-pie-O1-bfd", "clang-22", "-O1 -fPIC -pie -fuse-ld=bfd -Wl,--gc-sections" SECTIONS},
    {"x86-fixed-O2-gold", "clang-19", "-O2 -fno-pic -no-pie -fuse-ld=gold"},
    {"x86-fixed-O0-lld", "clang-19", "-O0 -fno-pic -no-pie -fuse-ld=lld" SECTIONS},
    {"aarch64-pie-O2-lld", "clang-19", "-O2" AARCH64 SECTIONS},
    {"aarch64-pie-O0-lld", "clang-19", "-O0" AARCH64},
};

static const char prelude[] =
    "#ifdef EDITED\n#define EDIT(old, new) new\n#else\n#define EDIT(old, new) old\n#endif\n"
    "#define APART __attribute__((noinline, used, retain))\n"
    "#define INLINED static inline __attribute__((always_inline))\n"
    "#define UNCOUNTED __attribute__((no_profile_instrument_function))\n"
    "#ifdef __cplusplus\n#define C extern \"C\"\n#else\n#define C\n#endif\n"
    "C int puts(const char *);\n"
    "#ifdef __aarch64__\n__attribute__((weak)) long __llvm_profile_raw_version = 10;\n"
    "__attribute__((weak)) void *__dso_handle;\n#endif\n";

static char *scratch;

static void remove_scratch(void) {
    remove_tree(scratch);
    g_free(scratch);
}

const char *scratch_folder(void) {
    if (!scratch) {
        scratch = g_dir_make_tmp("covfarm-programs-XXXXXX", NULL);
        g_assert_nonnull(scratch);
        atexit(remove_scratch);
    }
    return scratch;
}

void run_in_scratch(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_test_message("%s", command);
    g_auto(GStrv) words = NULL;
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (g_shell_parse_argv(command, NULL, &words, &error) &&
        g_spawn_sync(scratch_folder(), words, NULL, G_SPAWN_SEARCH_PATH, NULL, NULL, NULL, NULL,
                     &status, &error))
        g_spawn_check_wait_status(status, &error);
    g_assert_no_error(error);
}

char *write_in_scratch(const char *name, const char *text) {
    char *path = g_build_filename(scratch_folder(), name, NULL);
    g_autofree char *folder = g_path_get_dirname(path);
    g_assert_cmpint(g_mkdir_with_parents(folder, 0700), ==, 0);
    remove_tree(path);
    g_assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    return path;
}

typedef struct {
    Fingerprints *fingerprints;
    GBytes *file;
    Pieces *pieces;
} Build;

static void build_clear(Build *build) {
    fingerprints_free(build->fingerprints);
    pieces_free(build->pieces);
    g_bytes_unref(build->file);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Build, build_clear)

static Build build_read(const char *name) {
    g_autofree char *path = g_build_filename(scratch_folder(), name, NULL);
    Build build = {fingerprints_of_file(path, NULL, NULL), map_file(path, NULL), NULL};
    g_assert_nonnull(build.fingerprints);
    g_assert_cmpstr(fingerprints_lack(build.fingerprints), ==, NULL);
    build.pieces = pieces_of_file(bytes_of(build.file), NULL);
    return build;
}

/* The first record of that name, which must exist. */
static const Record *record_named(const Build *build, const char *name) {
    g_autoptr(GChecksum) md5 = g_checksum_new(G_CHECKSUM_MD5);
    g_checksum_update(md5, (const guchar *)name, -1);
    uint64_t digest[2];
    gsize size = sizeof digest;
    g_checksum_get_digest(md5, (uint8_t *)digest, &size);
    for (guint i = 0; i < build->pieces->records->len; i++) {
        const Record *record = &g_array_index(build->pieces->records, Record, i);
        if (record->name_hash == GUINT64_FROM_LE(digest[0]))
            return record;
    }
    g_error("there is no record named %s", name);
}

static void check_records(const Build *before, const Build *after, const char *names,
                          const char *pattern) {
    g_auto(GStrv) each = g_strsplit(names ? names : "", " ", -1);
    for (char **name = each; *name; name++) {
        const Record *key = record_named(before, *name);
        Fingerprint old =
            fingerprints_find(before->fingerprints, key->name_hash, key->function_hash);
        Fingerprint new =
            fingerprints_find(after->fingerprints, key->name_hash, key->function_hash);
        g_assert_cmpuint(old.code, !=, 0);
        const char *change = old.data != new.data ? "other data" : "no change";
        if (old.code != new.code)
            change = "other code";
        if (!g_pattern_match_simple(pattern, change))
            g_error("%s has %s, and should have %s", *name, change, pattern);
    }
}

void check_edit(const EditCase *edit, const char *before, const char *after) {
    g_auto(Build) old = build_read(before);
    g_auto(Build) new = build_read(after);
    check_records(&old, &new, edit->code, "other code");
    check_records(&old, &new, edit->data, "other data");
    check_records(&old, &new, edit->either, "other *");
    check_records(&old, &new, edit->same, "no change");
    if ((fingerprints_common(old.fingerprints) != fingerprints_common(new.fingerprints)) !=
        edit->changes_common)
        g_test_fail_printf("the common part should %s",
                           edit->changes_common ? "differ" : "not differ");
}

typedef struct {
    const EditCase *edit;
    const Way *way;
} Trial;

static void write_source(const char *name, const char *source) {
    g_autofree char *text = g_strconcat(prelude, source, NULL);
    g_free(write_in_scratch(name, text));
}

static void run_trial(const void *data) {
    const EditCase *edit = ((const Trial *)data)->edit;
    const Way *way = ((const Trial *)data)->way;
    write_source("a.c", edit->source);
    if (edit->other)
        write_source("other/a.c", edit->other);
    g_autofree char *command = g_strdup_printf(
        "%s -w -fprofile-instr-generate -fcoverage-mapping " KEEP_RELOCATIONS " %s %s %s a.c %s",
        way->compiler, edit->is_cxx ? "--driver-mode=g++ -x c++" : "", way->flags,
        edit->flags ? edit->flags : "", edit->other ? "other/a.c" : "");
    run_in_scratch("%s -o before", command);
    run_in_scratch("%s -o after -DEDITED %s", command,
                   edit->edited_flags ? edit->edited_flags : "");
    check_edit(edit, "before", "after");
}

void add_edit_cases(const char *group, const EditCase *cases, size_t count) {
    for (size_t i = 0; i < count; i++) {
        bool is_added = false;
        for (size_t k = 0; k < G_N_ELEMENTS(ways); k++) {
            Trial trial = {&cases[i], &ways[(i + k) % G_N_ELEMENTS(ways)]};
            if ((cases[i].only && !g_pattern_match_simple(cases[i].only, trial.way->name)) ||
                (is_added && !cases[i].in_every_way && !g_test_thorough()))
                continue;
            g_autofree char *path = g_strjoin("/", group, cases[i].name, trial.way->name, NULL);
            g_test_add_data_func_full(path, g_memdup2(&trial, sizeof trial), run_trial, g_free);
            is_added = true;
        }
        g_assert_true(is_added);
    }
}
