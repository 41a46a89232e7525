/* The program's three streams are files in memory, so neither side ever waits for the other. */
#include "coordinator/fleet/tool.h"

#include "shared/base/error.h"

#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OUTPUT_LIMIT = 16 << 20,
    COMPLAINT_LIMIT = 1000,
    STREAMS = 3,
};

typedef struct {
    char *name;
    ToolHandler *handle;
    void *context;
    int streams[STREAMS];
    GPid id;
    guint timer;
    GError *error;
} Tool;

static char *read_stream(int stream, size_t limit) {
    struct stat status;
    size_t size = fstat(stream, &status) == 0 ? MIN((size_t)status.st_size, limit) : 0;
    g_autofree char *text = g_malloc(size + 1);
    ssize_t got = pread(stream, text, size, 0);
    return g_strstrip(g_utf8_make_valid(text, MAX(got, 0)));
}

static gboolean conclude(void *data) {
    g_autofree Tool *tool = data;
    if (tool->error) {
        g_autofree char *said = read_stream(tool->streams[STDERR_FILENO], COMPLAINT_LIMIT);
        g_autofree char *failure = g_strdup_printf("%s failed (%s)%s%s", tool->name,
                                                   tool->error->message, *said ? ": " : "", said);
        tool->handle(tool->context, NULL, g_strdelimit(failure, "\n", ' '));
    } else {
        g_autofree char *output = read_stream(tool->streams[STDOUT_FILENO], OUTPUT_LIMIT);
        tool->handle(tool->context, output, NULL);
    }
    for (int i = 0; i < STREAMS; i++)
        close(tool->streams[i]);
    g_clear_error(&tool->error);
    g_free(tool->name);
    return G_SOURCE_REMOVE;
}

static void hear_end(GPid id G_GNUC_UNUSED, int status, void *data) {
    Tool *tool = data;
    g_clear_handle_id(&tool->timer, g_source_remove);
    if (!tool->error)
        g_spawn_check_wait_status(status, &tool->error);
    conclude(tool);
}

static gboolean lose_patience(void *data) {
    Tool *tool = data;
    tool->timer = 0;
    fail(&tool->error, ERROR_UNREACHABLE, "it did not end in time");
    kill(tool->id, SIGKILL);
    return G_SOURCE_REMOVE;
}

static bool spawn(Tool *tool, const char *const *argv, GStrv env, const char *input) {
    bool ready = true;
    for (int i = 0; i < STREAMS; i++)
        ready &= (tool->streams[i] = memfd_create(tool->name, MFD_CLOEXEC)) >= 0;
    size_t size = strlen(input);
    if (!ready || pwrite(tool->streams[STDIN_FILENO], input, size, 0) != (ssize_t)size)
        return fail_errno(&tool->error, "cannot prepare its input");
    /* Ours close by themselves. Leaving them lets GLib spawn without copying our page tables. */
    GSpawnFlags flags =
        G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD | G_SPAWN_LEAVE_DESCRIPTORS_OPEN;
    return g_spawn_async_with_fds(NULL, (char **)argv, env, flags, NULL, NULL, &tool->id,
                                  tool->streams[STDIN_FILENO], tool->streams[STDOUT_FILENO],
                                  tool->streams[STDERR_FILENO], &tool->error);
}

void tool_start(const char *const *argv, GStrv env, const char *input, Millis patience,
                ToolHandler *handle, void *context) {
    Tool *tool = g_new(Tool, 1);
    *tool = (Tool){.name = g_strdup(argv[0]), .handle = handle, .context = context};
    if (!spawn(tool, argv, env, input)) {
        g_timeout_add(0, conclude, tool);
        return;
    }
    g_child_watch_add(tool->id, hear_end, tool);
    tool->timer = g_timeout_add((guint)patience, lose_patience, tool);
}
