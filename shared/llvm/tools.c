#include "shared/llvm/tools.h"

#include "shared/base/error.h"
#include "shared/llvm/text_profile.h"
#include "shared/os/files.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OLDEST_MAJOR = 14,
    NEWEST_MAJOR = 40, /* to look for by name; well ahead of LLVM */
    MESSAGE_LIMIT = 2000,
};

/* The tool may itself be instrumented, and its own profile belongs to nobody. */
static GStrv tool_environment(void) {
    return g_environ_setenv(g_get_environ(), "LLVM_PROFILE_FILE", "/dev/null", TRUE);
}

/* Runs a tool to its end. `output` may be NULL. */
static bool run_tool(const char *const *argv, char **output, GError **error) {
    g_autofree char *printed = NULL;
    g_autofree char *complaint = NULL;
    int status;
    g_auto(GStrv) environment = tool_environment();
    if (!g_spawn_sync(NULL, (char **)argv, environment, G_SPAWN_DEFAULT, NULL, NULL, &printed,
                      &complaint, &status, error))
        return false;
    g_autoptr(GError) cause = NULL;
    if (!g_spawn_check_wait_status(status, &cause))
        return fail(error, ERROR_FAILED, "%s failed: %.*s", argv[0], MESSAGE_LIMIT,
                    *complaint ? g_strstrip(complaint) : cause->message);
    if (output)
        *output = g_steal_pointer(&printed);
    return true;
}

/* Older tools with subcommands answer --version only after one. */
unsigned llvm_tool_major(const char *path) {
    const char *const questions[][4] = {{path, "--version"}, {path, "merge", "--version"}};
    static const char label[] = "LLVM version ";
    for (size_t i = 0; i < G_N_ELEMENTS(questions); i++) {
        g_autofree char *answer = NULL;
        const char *found = run_tool(questions[i], &answer, NULL) ? strstr(answer, label) : NULL;
        if (found)
            return (unsigned)strtoul(found + strlen(label), NULL, 10);
    }
    return 0;
}

/* Where distributions put the tools of one release among several. */
static char *find_numbered(const char *tool, unsigned major) {
    static const char *const patterns[] = {"%2$s-%1$u", "/usr/lib/llvm-%1$u/bin/%2$s",
                                           "/usr/lib64/llvm%1$u/bin/%2$s"};
    char *path = NULL;
    for (size_t i = 0; i < G_N_ELEMENTS(patterns) && !path; i++) {
        g_autofree char *name = g_strdup_printf(patterns[i], major, tool);
        path = g_find_program_in_path(name);
    }
    return path;
}

static char *search(const char *tool, unsigned llvm_major) {
    char *numbered = llvm_major ? find_numbered(tool, llvm_major) : NULL;
    if (numbered)
        return numbered;
    g_autofree char *plain = g_find_program_in_path(tool);
    unsigned plain_major = plain ? llvm_tool_major(plain) : 0;
    if (llvm_major)
        return plain_major == llvm_major ? g_steal_pointer(&plain) : NULL;
    for (unsigned major = NEWEST_MAJOR; major >= OLDEST_MAJOR && major > plain_major; major--) {
        numbered = find_numbered(tool, major);
        if (numbered)
            return numbered;
    }
    return g_steal_pointer(&plain);
}

char *llvm_tool_find(const char *tool, unsigned llvm_major, GError **error) {
    static GMutex lock;
    static GHashTable *answers;
    g_autofree char *key = g_strdup_printf("%s %u", tool, llvm_major);
    g_mutex_lock(&lock);
    if (!answers)
        answers = g_hash_table_new(g_str_hash, g_str_equal);
    if (!g_hash_table_contains(answers, key))
        g_hash_table_insert(answers, g_strdup(key), search(tool, llvm_major));
    char *path = g_strdup(g_hash_table_lookup(answers, key));
    g_mutex_unlock(&lock);
    if (!path && llvm_major)
        fail(error, ERROR_INVALID,
             "there is no %s of LLVM %u on PATH; install it, or add its folder", tool, llvm_major);
    else if (!path)
        fail(error, ERROR_INVALID, "there is no %s on PATH; install LLVM's tools", tool);
    return path;
}

/* Returns the path of a new, empty temporary file. */
static char *temporary_file(GError **error) {
    char *path = NULL;
    int descriptor = g_file_open_tmp("covfarm-XXXXXX", &path, error);
    if (descriptor >= 0)
        close(descriptor);
    return path;
}

static bool run_into(const char *const *argv, int output, GError **error) {
    g_auto(GStrv) environment = tool_environment();
    GPid child;
    if (!g_spawn_async_with_fds(NULL, (char **)argv, environment, G_SPAWN_DO_NOT_REAP_CHILD, NULL,
                                NULL, &child, -1, output, -1, error))
        return false;
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    g_autoptr(GError) cause = NULL;
    return g_spawn_check_wait_status(status, &cause) ||
           fail(error, ERROR_INVALID, "%s failed: %s", argv[0], cause->message);
}

GBytes *llvm_tool_output(const char *const *argv, GError **error) {
    g_autofree char *path = NULL;
    int output = g_file_open_tmp("covfarm-XXXXXX", &path, error);
    if (output < 0)
        return NULL;
    unlink(path);
    g_autoptr(GMappedFile) file =
        run_into(argv, output, error) ? g_mapped_file_new_from_fd(output, FALSE, error) : NULL;
    close(output);
    return file ? g_mapped_file_get_bytes(file) : NULL;
}

bool llvm_profdata_merge(unsigned llvm_major, const char *const *inputs, const char *output,
                         GError **error) {
    return llvm_profdata_merge_with(llvm_major, NULL, inputs, output, error);
}

bool llvm_profdata_merge_with(unsigned llvm_major, const char *option, const char *const *inputs,
                              const char *output, GError **error) {
    g_autofree char *tool = llvm_tool_find("llvm-profdata", llvm_major, error);
    g_autofree char *list = tool ? temporary_file(error) : NULL;
    if (!list)
        return false;
    g_autoptr(GString) lines = g_string_new(NULL);
    for (; *inputs; inputs++)
        g_string_append_printf(lines, "1,%s\n", *inputs); /* the weight lets a path hold commas */
    const char *const argv[] = {tool, "merge", "-j", "1", "-f", list, "-o", output, option, NULL};
    bool merged = g_file_set_contents_full(list, lines->str, (gssize)lines->len,
                                           G_FILE_SET_CONTENTS_NONE, 0600, error) &&
                  run_tool(argv, NULL, error);
    unlink(list);
    return merged;
}

static GBytes *as_text(const char *tool, const char *profile, GError **error) {
    g_autofree char *text = temporary_file(error);
    if (!text)
        return NULL;
    g_autofree char *input = g_canonicalize_filename(profile, NULL);
    const char *const argv[] = {tool, "merge", "--text", "-o", text, input, NULL};
    GBytes *bytes = run_tool(argv, NULL, error) ? map_file(text, error) : NULL;
    unlink(text);
    return bytes;
}

bool llvm_profdata_same(unsigned llvm_major, const char *ours, const char *reference, bool subset,
                        GError **error) {
    g_autofree char *tool = llvm_tool_find("llvm-profdata", llvm_major, error);
    g_autoptr(GBytes) our_text = tool ? as_text(tool, ours, error) : NULL;
    g_autoptr(GBytes) their_text = our_text ? as_text(tool, reference, error) : NULL;
    return their_text &&
           text_profiles_same(bytes_of(our_text), bytes_of(their_text), subset, error);
}
