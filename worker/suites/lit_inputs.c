#include "worker/suites/lit_inputs.h"

#include "worker/capture/library.h"
#include "worker/executor/channel.h"

#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    TEST_NAME,
    TEST_CONFIG,
    TEST_DESCRIPTION,
    TEST_FOLDER,
    TEST_WORDS,
};

typedef struct {
    const char *hash;
    const char **variables;
} Config;

struct LitInputs {
    int library; /* a file in memory, or -1 */
    gsize has_asked;
    GStrv words;
    GArray *configs;
    GHashTable *by_name; /* to a test's first word */
};

/* The driver belongs to no spool, and the scratch folder may be mounted noexec. */
static int hold_library(void) {
    Bytes library = library_of_tracing();
    int file = memfd_create("covfarm-trace", MFD_CLOEXEC);
    if (file < 0 || write(file, library.data, library.size) == (ssize_t)library.size)
        return file;
    close(file);
    return -1;
}

static void config_clear(void *config) {
    g_free(((Config *)config)->variables);
}

LitInputs *lit_inputs_new(const JobSpec *job) {
    bool traces = job->capture && job->capture->traces_inputs && !job->capture->raw_files;
    LitInputs *inputs = g_new(LitInputs, 1);
    *inputs = (LitInputs){.library = traces ? hold_library() : -1,
                          .configs = g_array_new(FALSE, FALSE, sizeof(Config)),
                          .by_name = g_hash_table_new(g_str_hash, g_str_equal)};
    g_array_set_clear_func(inputs->configs, config_clear);
    return inputs;
}

void lit_inputs_free(LitInputs *inputs) {
    if (inputs->library >= 0)
        close(inputs->library);
    g_hash_table_unref(inputs->by_name);
    g_array_unref(inputs->configs);
    g_strfreev(inputs->words);
    g_free(inputs);
}

GStrv lit_inputs_environment(const LitInputs *inputs, GStrv env) {
    if (inputs->library < 0)
        return env;
    g_autofree char *self = g_file_read_link("/proc/self", NULL); /* as this /proc numbers it */
    g_autofree char *path = g_strdup_printf("/proc/%s/fd/%d", self ? self : "0", inputs->library);
    const char *own = g_environ_getenv(env, "LD_PRELOAD");
    g_autofree char *both = own && *own ? g_strconcat(own, ":", path, NULL) : g_strdup(path);
    env = g_environ_setenv(env, "COVFARM_TRACING_LIBRARY", path, TRUE);
    return g_environ_setenv(env, "LD_PRELOAD", both, TRUE);
}

static size_t number(const char *word) {
    return g_ascii_strtoull(word, NULL, 10);
}

/* One byte without descriptors is the question. */
static void ask_driver(LitInputs *inputs, int driver) {
    GStrv words = send(driver, "d", 1, MSG_NOSIGNAL) == 1 ? channel_receive_words(driver) : NULL;
    inputs->words = words;
    if (!words || !*words)
        return;
    char **word = &words[2];
    for (size_t left = number(words[1]); left > 0; left--) {
        size_t count = number(word[1]);
        Config config = {word[0], g_new0(const char *, count + 1)};
        memcpy(config.variables, &word[2], count * sizeof *word);
        g_array_append_val(inputs->configs, config);
        word += 2 + count;
    }
    for (; *word; word += TEST_WORDS)
        g_hash_table_insert(inputs->by_name, word[TEST_NAME], (void *)word);
}

void lit_inputs_define(LitInputs *inputs, int driver, const char *test, Definition *definition) {
    if (g_once_init_enter(&inputs->has_asked)) {
        ask_driver(inputs, driver);
        g_once_init_leave(&inputs->has_asked, true);
    }
    char **words = (char **)g_hash_table_lookup(inputs->by_name, test);
    if (!words) {
        definition->obstacle = "lit's own work cannot be traced";
        return;
    }
    const Config *config = &g_array_index(inputs->configs, Config, number(words[TEST_CONFIG]));
    definition_add(definition, DEFINITION_RUNNER, inputs->words[0]);
    definition_add(definition, DEFINITION_CONFIGURATION, config->hash);
    definition_add(definition, DEFINITION_COMMAND, words[TEST_DESCRIPTION]);
    definition_add_environment(definition, config->variables);
    definition->made_folder = g_canonicalize_filename(words[TEST_FOLDER], NULL);
}
