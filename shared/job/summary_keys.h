/* The keys of a job's summary, for all that write or read one. They never change their spelling or
 * meaning; docs/reference.md describes them. */
#pragma once

/* Of the job. */
#define SUMMARY_VERSION "version"
#define SUMMARY_JOB "job"
#define SUMMARY_SUITE "suite"
#define SUMMARY_COMPLETE "complete"
#define SUMMARY_EXIT_CODE "exit_code"
#define SUMMARY_SECONDS "seconds"
#define SUMMARY_TESTS "tests"
#define SUMMARY_RERUN "rerun"
#define SUMMARY_SHARD "shard"
#define SUMMARY_NARROWED_BY "narrowed_by"
#define SUMMARY_LABEL "label"
#define SUMMARY_COMMIT "commit"
#define SUMMARY_CLEAN "clean"
#define SUMMARY_FAILED_TESTS "failed_tests"
#define SUMMARY_FAILED_ON "failed_on"
#define SUMMARY_FLAKY_TESTS "flaky_tests"
#define SUMMARY_FLAKY_FAILURES "flaky_failures"
#define SUMMARY_PREVIOUS_JOB "previous_job"
#define SUMMARY_PREVIOUS_VERDICTS "previous_verdicts"
#define SUMMARY_NOT_RUN_TESTS "not_run_tests"
#define SUMMARY_REUSE "reuse"
#define SUMMARY_REACH "reach"
#define SUMMARY_MODULES "modules"
#define SUMMARY_LEFT_OUT "left_out"
#define SUMMARY_ONLY_SOURCES "only_sources"
#define SUMMARY_PROBLEMS "problems"
#define SUMMARY_AUDITED "audited"
#define SUMMARY_BYTES "bytes"

/* Added by the client that writes the profile. */
#define SUMMARY_PROFILE "profile"
#define SUMMARY_PROFILE_HASH "profile_hash"

/* Under SUMMARY_TESTS. */
#define SUMMARY_TESTS_TOTAL "total"
#define SUMMARY_TESTS_PASSED "passed"
#define SUMMARY_TESTS_FAILED "failed"
#define SUMMARY_TESTS_SKIPPED "skipped"
#define SUMMARY_TESTS_NOT_RUN "not_run"
#define SUMMARY_TESTS_REUSED "reused"

/* Under SUMMARY_REUSE, and of each of its SUMMARY_REUSE_RAN. */
#define SUMMARY_REUSE_FROM "from"
#define SUMMARY_REUSE_CHECKED "checked"
#define SUMMARY_REUSE_RAN "ran"
#define SUMMARY_REUSE_REASON "reason"
#define SUMMARY_REUSE_TESTS "tests"

/* Of each of SUMMARY_FLAKY_FAILURES. */
#define SUMMARY_FLAKY_ATTEMPTS "attempts"
#define SUMMARY_FLAKY_CODE "code"
#define SUMMARY_FLAKY_WORKER "worker"
#define SUMMARY_FLAKY_OUTPUT_END "output_end"

/* Under SUMMARY_SHARD. */
#define SUMMARY_SHARD_INDEX "index"
#define SUMMARY_SHARD_COUNT "count"
#define SUMMARY_SHARD_DIRECTORY "directory"
#define SUMMARY_SHARD_SUITE "suite"

/* Of each of SUMMARY_MODULES and SUMMARY_LEFT_OUT. */
#define SUMMARY_MODULE_PATH "path"
#define SUMMARY_MODULE_BUILD_ID "build_id"
#define SUMMARY_MODULE_PROCESSES "processes"
#define SUMMARY_MODULE_ID "id"
#define SUMMARY_MODULE_LLVM_MAJOR "llvm_major"
#define SUMMARY_MODULE_REASON "reason"
#define SUMMARY_MODULE_WARNED "warned"

/* Of each of SUMMARY_PROBLEMS. */
#define SUMMARY_PROBLEM_KIND "kind"
#define SUMMARY_PROBLEM_SEVERITY "severity"
#define SUMMARY_PROBLEM_TEST "test"
#define SUMMARY_PROBLEM_MESSAGE "message"
#define SUMMARY_PROBLEM_TESTS "tests"

/* Under SUMMARY_BYTES. */
#define SUMMARY_BYTES_DELTAS "deltas"
#define SUMMARY_BYTES_SPOOL_PEAK "spool_peak"
#define SUMMARY_BYTES_MODULES "modules"
