#include "worker/doctor/survey.h"

#include "shared/binary/coverage_mapping.h"
#include "shared/llvm/tools.h"
#include "shared/os/walk.h"
#include "shared/profile/raw_profile.h"
#include "worker/doctor/findings.h"

#include <unistd.h>

/* CMake and Meson keep the programs with which they tried the compiler, and never rebuild them. */
#define COMPILER_CHECKS "(^|/)(CMakeFiles/[0-9]|meson-private/)"

void survey_find(const char *path, GPtrArray *programs, GPtrArray *findings) {
    g_autofree char *place = g_canonicalize_filename(path, NULL);
    if (!g_file_test(path, G_FILE_TEST_IS_DIR)) {
        g_ptr_array_add(programs, g_steal_pointer(&place));
        return;
    }
    g_autoptr(GPtrArray) files = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GError) error = NULL;
    if (!find_files(place, false, files, &error)) {
        finding_add(findings, SEVERITY__FATAL, "%s", error->message);
        return;
    }
    g_autoptr(GRegex) compiler_checks = g_regex_new(COMPILER_CHECKS, 0, 0, NULL);
    guint before = programs->len;
    for (guint i = 0; i < files->len; i++) {
        const char *file = files->pdata[i];
        if (g_regex_match(compiler_checks, file + strlen(place), 0, NULL))
            continue;
        /* A link is another name for a program here, or leads out of the build. */
        g_autoptr(Binary) binary =
            g_file_test(file, G_FILE_TEST_IS_SYMLINK) ? NULL : binary_open(file, NULL);
        if (binary && binary_facts(binary)->is_linked && binary_facts(binary)->is_instrumented)
            g_ptr_array_add(programs, g_strdup(file));
    }
    if (programs->len == before)
        finding_add(findings, SEVERITY__FATAL,
                    "no program or library under %s is instrumented; " HOW_TO_INSTRUMENT, path);
}

/* What is known of all the programs checked so far. */
typedef struct {
    GPtrArray *findings;
    const char *first; /* the first whose kind of profile is known */
    uint64_t first_flags;
    unsigned front_end; /* programs that count for coverage rather than for IR PGO */
    unsigned mapped;    /* programs that have a coverage mapping */
    unsigned newest_major;
    uint64_t largest_profile;
    GHashTable *sources;
} Survey;

static void check_kind(Survey *survey, const char *path, uint64_t flags) {
    if (!survey->first) {
        survey->first = path;
        survey->first_flags = flags;
    }
    if (((flags ^ survey->first_flags) & PROFILE_KIND) == 0)
        return;
    g_autofree char *kind = profile_flags_text(flags);
    g_autofree char *first_kind = profile_flags_text(survey->first_flags);
    finding_add(survey->findings, SEVERITY__FATAL,
                "%s (%s) and %s (%s) cannot be summed; leave one out with --exclude-module",
                survey->first, first_kind, path, kind);
}

static void note_source(const MappedFunction *function, void *sources) {
    const char *source = mapped_function_source(function);
    if (source && !g_hash_table_contains(sources, source))
        g_hash_table_add(sources, g_strdup(source));
}

static void check_mapping(Survey *survey, Binary *binary) {
    const char *path = binary_facts(binary)->path;
    g_autoptr(GError) error = NULL;
    g_autoptr(CoverageMapping) mapping = coverage_mapping_of(binary, &error);
    if (mapping && coverage_mapping_each(mapping, note_source, survey->sources, &error))
        survey->mapped++;
    else
        finding_add(survey->findings, SEVERITY__FATAL, "%s: %s", path, error->message);
}

static void describe(const Survey *survey, const BinaryFacts *facts, const char *kind,
                     unsigned major, unsigned version) {
    g_autoptr(GString) text = g_string_new(kind);
    if (major)
        g_string_append_printf(text, " by LLVM %u", major);
    if (version)
        g_string_append_printf(text, ", raw version %u", version);
    if (facts->has_coverage_mapping)
        g_string_append(text, ", with a coverage mapping");
    finding_add(survey->findings, SEVERITY__NOTE, "%s: %s", facts->path, text->str);
}

/* Names and records pass through the spool once, or for a static program in every process. */
static uint64_t raw_profile_size(Binary *binary) {
    return binary_section(binary, "__llvm_prf_cnts").size +
           binary_section(binary, "__llvm_prf_data").size +
           binary_section(binary, "__llvm_prf_names").size;
}

static void check_instrumented(Survey *survey, Binary *binary, const char *path) {
    const BinaryFacts *facts = binary_facts(binary);
    uint64_t flags;
    unsigned version = binary_raw_version(binary, &flags);
    if (version && !first_release_writing(version)) {
        finding_add(survey->findings, SEVERITY__FATAL,
                    "%s writes raw version %u, and covfarm reads versions %u to %u", path, version,
                    RAW_VERSION_OLDEST, RAW_VERSION_NEWEST);
        return;
    }
    bool kind_known = binary_symbol(binary, "__llvm_profile_raw_version").size > 0;
    g_autofree char *kind = kind_known ? profile_flags_text(flags) : g_strdup("instrumented");
    unsigned major = binary_llvm_major(binary, version);
    describe(survey, facts, kind, major, version);
    if (kind_known)
        check_kind(survey, path, flags);
    survey->front_end += !(flags & PROFILE_IR);
    survey->largest_profile = MAX(survey->largest_profile, raw_profile_size(binary));

    if (facts->has_coverage_mapping) {
        check_mapping(survey, binary);
        survey->newest_major = MAX(survey->newest_major, major);
    } else {
        finding_add(survey->findings, SEVERITY__WARNING,
                    "%s has no coverage mapping, so its counts serve PGO but not llvm-cov; for "
                    "coverage, build with -fprofile-instr-generate -fcoverage-mapping and keep a "
                    "copy that llvm-strip has not stripped",
                    path);
    }
    if (facts->is_static)
        finding_add(survey->findings, SEVERITY__WARNING,
                    "%s is static and cannot load the capture library: it will write whole raw "
                    "files, which is slower, and will not count if it ends in _exit",
                    path);
}

static void check_program(Survey *survey, const char *path) {
    g_autoptr(GError) error = NULL;
    g_autoptr(Binary) binary = binary_open(path, &error);
    if (!binary)
        finding_add(survey->findings, SEVERITY__FATAL, "%s", error->message);
    else if (!binary_facts(binary)->is_instrumented)
        finding_add(survey->findings, SEVERITY__FATAL, "%s is not instrumented; " HOW_TO_INSTRUMENT,
                    path);
    else
        check_instrumented(survey, binary, path);
}

static void check_sources(const Survey *survey) {
    GHashTableIter each;
    g_hash_table_iter_init(&each, survey->sources);
    const char *first = NULL;
    unsigned missing = 0;
    for (void *source; g_hash_table_iter_next(&each, &source, NULL);) {
        if (access(source, R_OK) == 0)
            continue;
        missing++;
        if (!first || strcmp(source, first) < 0)
            first = source;
    }
    if (first)
        finding_add(survey->findings, SEVERITY__WARNING,
                    "%u of %u source files are not where they were compiled, such as %s; to show "
                    "their lines, llvm-cov will need -path-equivalence",
                    missing, g_hash_table_size(survey->sources), first);
}

/* An llvm-cov reads the profiles and mappings of its own release and of earlier ones. */
static void check_llvm_cov(unsigned major, GPtrArray *findings) {
    g_autofree char *tool = llvm_tool_find("llvm-cov", major, NULL);
    if (!tool)
        tool = llvm_tool_find("llvm-cov", 0, NULL);
    unsigned tool_major = tool ? llvm_tool_major(tool) : 0;
    if (!tool) {
        finding_add(findings, SEVERITY__WARNING,
                    "there is no llvm-cov on PATH; reports will need that of LLVM %u or later",
                    major);
        return;
    }
    if (tool_major < major) {
        finding_add(findings, SEVERITY__WARNING,
                    "%s is of LLVM %u; reports will need that of LLVM %u or later", tool,
                    tool_major, major);
        return;
    }
    finding_add(findings, SEVERITY__NOTE, "%s (LLVM %u) will read the profile", tool, tool_major);
    g_autofree char *plain = g_find_program_in_path("llvm-cov");
    unsigned plain_major = plain ? llvm_tool_major(plain) : major;
    if (plain_major < major)
        finding_add(findings, SEVERITY__WARNING,
                    "plain llvm-cov is of LLVM %u, too old for this build; use %s", plain_major,
                    tool);
}

uint64_t survey_programs(const GPtrArray *programs, GPtrArray *findings) {
    g_autoptr(GHashTable) sources = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Survey survey = {.findings = findings, .sources = sources};
    g_autoptr(GHashTable) seen = g_hash_table_new(g_str_hash, g_str_equal);
    for (guint i = 0; i < programs->len; i++)
        if (g_hash_table_add(seen, programs->pdata[i]))
            check_program(&survey, programs->pdata[i]);
    if (survey.mapped > 0) {
        check_sources(&survey);
        check_llvm_cov(survey.newest_major, findings);
    } else if (survey.front_end > 0) {
        finding_add(findings, SEVERITY__FATAL,
                    "no program has a coverage mapping that llvm-cov could read");
    }
    return survey.largest_profile;
}
