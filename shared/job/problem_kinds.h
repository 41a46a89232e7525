/* Every kind of problem: its name in the code, its stable name for scripts, its severity, and
 * whether it tells of a process whose counts could not be used. A name has two rows if its severity
 * depends on the command. tests/unit/test_problem_kinds.c holds docs/problems.md to this table. */
#pragma once

#define PROBLEM_KINDS(X)                                                                           \
    /* Of a job. */                                                                                \
    X(ENDED_EARLY, "ended-early", LOSS, OTHER)                                                     \
    X(NOT_RUN, "not-run", LOSS, OTHER)                                                             \
    X(KILLS_WORKER, "kills-worker", LOSS, OTHER)                                                   \
    X(NOTHING_COUNTED, "nothing-counted", LOSS, OTHER)                                             \
    X(REDUCE_FAILED, "reduce-failed", LOSS, OTHER)                                                 \
    X(NO_INDEX, "no-index", LOSS, OTHER)                                                           \
    X(AUDIT_FAILED, "audit-failed", LOSS, OTHER)                                                   \
    X(REUSE_MISMATCH, "reuse-mismatch", LOSS, OTHER)                                               \
    X(PROGRAM_CHANGED, "program-changed", LOSS, OTHER)                                             \
    X(MIXED_BUILDS, "mixed-builds", LOSS, OTHER)                                                   \
    X(BUILT_DURING_JOB, "built-during-job", WARNING, OTHER)                                        \
    X(UNKNOWN_TEST, "unknown-test", WARNING, OTHER)                                                \
    X(NO_TESTS, "no-tests", WARNING, OTHER)                                                        \
    X(EMPTY_SHARD, "empty-shard", NOTE, OTHER)                                                     \
    X(NO_LINES, "no-lines", NOTE, OTHER)                                                           \
    X(NO_MAPPING, "no-mapping", NOTE, OTHER)                                                       \
    X(NO_SOURCE, "no-source", NOTE, OTHER)                                                         \
    X(NO_FINGERPRINTS, "no-fingerprints", NOTE, OTHER)                                             \
    X(WORKER_SET_ASIDE, "worker-set-aside", NOTE, OTHER)                                           \
    X(SECOND_OPINION, "second-opinion", NOTE, OTHER)                                               \
    X(OUTPUT_DROPPED, "output-dropped", NOTE, OTHER)                                               \
    X(LIT_WARNING, "lit-warning", NOTE, OTHER)                                                     \
    /* Of a test's processes. */                                                                   \
    X(UNWRITTEN_PROFILE, "unwritten-profile", LOSS, LOST_PROCESS)                                  \
    X(NO_PROFILE, "no-profile", WARNING, LOST_PROCESS)                                             \
    X(UNCERTAIN_COUNTS, "uncertain-counts", WARNING, OTHER)                                        \
    X(LOST_ENVIRONMENT, "lost-environment", WARNING, OTHER)                                        \
    X(STRAY_PROFILE, "stray-profile", WARNING, LOST_PROCESS)                                       \
    X(LEFT_RUNNING, "left-running", NOTE, OTHER)                                                   \
    X(PROFILE_RUNTIME_MISSING, "profile-runtime-missing", NOTE, OTHER)                             \
    /* Of a profile. */                                                                            \
    X(TRUNCATED_PROFILE, "truncated-profile", LOSS, LOST_PROCESS)                                  \
    X(NOT_A_PROFILE, "not-a-profile", LOSS, LOST_PROCESS)                                          \
    X(UNKNOWN_PROFILE_VERSION, "unknown-profile-version", FATAL, LOST_PROCESS)                     \
    X(INCONSISTENT_PROFILE, "inconsistent-profile", LOSS, LOST_PROCESS)                            \
    X(UNSUPPORTED_PROFILE, "unsupported-profile", LOSS, LOST_PROCESS)                              \
    X(UNREADABLE_PROFILE, "unreadable-profile", LOSS, LOST_PROCESS)                                \
    X(UNRESOLVED_PROFILE, "unresolved-profile", LOSS, LOST_PROCESS)                                \
    X(MIXED_KINDS, "mixed-kinds", LOSS, OTHER)                                                     \
    X(VERSION_MISMATCH, "version-mismatch", LOSS, OTHER)                                           \
    X(INCOMPLETE_INPUT, "incomplete-input", LOSS, OTHER)                                           \
    X(EMPTY_PROFILE, "empty-profile", LOSS, LOST_PROCESS)                                          \
    X(EMPTY_INPUT, "empty-profile", WARNING, OTHER)                                                \
    X(MISSING_VALUES, "missing-values", WARNING, OTHER)                                            \
    X(ABSURD_COUNTER, "absurd-counter", WARNING, OTHER)                                            \
    X(COUNTER_CLASH, "counter-clash", WARNING, OTHER)                                              \
    X(TEMPORAL_TRACES, "temporal-traces", NOTE, OTHER)                                             \
    /* Of shards. */                                                                               \
    X(MISSING_SHARD, "missing-shard", LOSS, OTHER)                                                 \
    X(REPEATED_SHARD, "repeated-shard", LOSS, OTHER)                                               \
    X(FOREIGN_SHARD, "foreign-shard", LOSS, OTHER)                                                 \
    X(INCOMPLETE_SHARD, "incomplete-shard", LOSS, OTHER)                                           \
    X(BAD_MANIFEST, "bad-manifest", LOSS, OTHER)                                                   \
    X(FLAKY_TEST, "flaky-test", NOTE, OTHER)                                                       \
    X(NO_SHARD_COUNTED, "no-profile", LOSS, OTHER)
