#include "shared/job/outputs.h"

const OutputType output_types[OUTPUT_KINDS] = {
    [OUTPUT_PROFILE] = {.artifact = "profile.profdata",
                        .option = "output",
                        .letter = 'o',
                        .help =
                            "The profile to write (default: " DEFAULT_PROFILE "; for wait, none)",
                        .holds_counts = true},
    [OUTPUT_JUNIT] = {.artifact = "junit.xml",
                      .option = "junit",
                      .help = "Write the verdicts as JUnit XML",
                      .flag = offsetof(OutputSpec, junit)},
    [OUTPUT_PER_TEST] = {.artifact = "per-test.index",
                         .option = "per-test",
                         .help =
                             "Write an index of what each test reached, for tests-for and affected",
                         .flag = offsetof(OutputSpec, per_test),
                         .holds_counts = true},
    [OUTPUT_SUMMARY] = {.artifact = "summary.json",
                        .option = "summary",
                        .help = "Write the counts, modules and problems as JSON",
                        .media_type = "application/json"},
    [OUTPUT_PER_MODULE] = {.artifact = "modules/",
                           .option = "per-module",
                           .help = "Also write a profile for each executable and library",
                           .flag = offsetof(OutputSpec, per_module),
                           .is_folder = true,
                           .holds_counts = true},
    [OUTPUT_KEPT_TESTS] =
        {.artifact = "failed-tests.kept",
         .option = "keep-failed",
         .help = "Bring back each failed test's temporary files, with a script to rerun it",
         .flag = offsetof(OutputSpec, keep_failed),
         .is_folder = true},
    [OUTPUT_BUNDLE] = {.artifact = "coverage.bundle",
                       .option = "bundle",
                       .help =
                           "Write counts, mappings, sources and verdicts as one file, for report",
                       .flag = offsetof(OutputSpec, bundle),
                       .holds_counts = true},
};

void output_request(OutputSpec *spec, OutputKind kind) {
    if (output_types[kind].flag)
        G_STRUCT_MEMBER(protobuf_c_boolean, spec, output_types[kind].flag) = true;
}

bool output_is_requested(const OutputSpec *spec, OutputKind kind) {
    size_t flag = output_types[kind].flag;
    return !flag || G_STRUCT_MEMBER(protobuf_c_boolean, spec, flag);
}

bool output_has_bundle(const OutputSpec *spec) {
    return spec->bundle || spec->keeps_bundle;
}

bool output_has_artifact(OutputKind kind, const char *artifact) {
    const OutputType *type = &output_types[kind];
    return type->is_folder ? g_str_has_prefix(artifact, type->artifact)
                           : g_str_equal(artifact, type->artifact);
}

const char *artifact_media_type(const char *artifact) {
    for (OutputKind kind = 0; kind < OUTPUT_KINDS; kind++)
        if (output_types[kind].media_type && output_has_artifact(kind, artifact))
            return output_types[kind].media_type;
    return "application/octet-stream";
}

char *artifact_folder(const char *state, uint64_t job) {
    return g_strdup_printf("%s/jobs/%" G_GUINT64_FORMAT, state, job);
}
