#include "worker/executor/diagnosis.h"

#include "shared/job/problem.h"

#include <sys/statvfs.h>
#include <unistd.h>

enum {
    FULL_BYTES = 64 << 10,
    /* A program that meets a full disk often deletes what it wrote, which makes some room. */
    NEARLY_FULL_BYTES = 256 << 20,
};

static bool check_room(const char *path, uint64_t least, GError **error) {
    struct statvfs disk;
    if (statvfs(path, &disk) != 0 || disk.f_blocks == 0 || (disk.f_flag & ST_RDONLY))
        return true;
    uint64_t room = (uint64_t)disk.f_bavail * disk.f_frsize;
    if (disk.f_files > 0 && disk.f_favail == 0)
        return fail(error, ERROR_FAILED, "the disk that holds %s is full: it has no inodes left",
                    path);
    if (room >= least)
        return true;
    g_autofree char *size = g_format_size(room);
    return fail(error, ERROR_FAILED, "the disk that holds %s is full (%s free)", path, size);
}

bool diagnose_machine(const OpenJob *job, const Output *output, GError **error) {
    const char *directory = job->spec->directory;
    if (*directory && access(directory, X_OK) != 0)
        return fail_errno(error, "cannot enter the job's folder %s", directory);
    bool complained = output_contains(output, "No space left on device");
    uint64_t least = complained ? NEARLY_FULL_BYTES : FULL_BYTES;
    const SuiteSpec *suite = job->spec->suite;
    for (size_t i = 0; i < suite->n_paths; i++)
        if (!check_room(suite->paths[i], least, error))
            return false;
    const char *temporary = g_getenv("TMPDIR");
    return check_room(job->scratch, least, error) && check_room(directory, least, error) &&
           check_room(temporary ? temporary : "/tmp", least, error);
}

Problem *diagnose_link(const Output *output) {
    /* As GNU ld, gold, lld, mold and the dynamic loader put it. */
    static const char undefined[] = "undefined (reference to|(hidden )?symbol:?) [`'\"]?"
                                    "_+llvm_profile_";
    if (!output_contains(output, "_llvm_profile_"))
        return NULL;
    g_autoptr(GRegex) regex = g_regex_new(undefined, G_REGEX_RAW, 0, NULL);
    if (!g_regex_match_full(regex, output->kept->str, (gssize)output->kept->len, 0, 0, NULL, NULL))
        return NULL;
    return problem_new(PROBLEM_PROFILE_RUNTIME_MISSING,
                       "the test links instrumented code without the profile runtime, so "
                       "__llvm_profile_* symbols are undefined; add -fprofile-instr-generate to "
                       "its clang link command (swiftc: -profile-generate; rustc: "
                       "-C instrument-coverage)");
}
