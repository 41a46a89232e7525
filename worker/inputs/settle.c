#include "worker/inputs/settle.h"

#include "shared/os/paths.h"

static void add_path(InputRecord *record, const Use *use, Aspects aspects, const FileState *state) {
    RecordedPath input = {use->path, aspects, state->is_missing, state->digest};
    g_array_append_val(record->paths, input);
}

/* With `same_file`, a copy of what the test saw is not enough. */
static bool would_see_the_same(const TraceEvent *look, const FileState *state, bool same_file) {
    bool keeps_link = look->kind == TRACE_LSTAT || look->kind == TRACE_READ_LINK;
    const Sighting *now = keeps_link ? &state->link : &state->target;
    if (look->outcome != OUTCOME_FOUND)
        return look->outcome == OUTCOME_UNKNOWN || !now->exists;
    return now->exists && (!same_file || !look->inode || look->inode == now->status.stx_ino) &&
           (!look->status ||
            look->status == trace_status(now->status.stx_mode, now->status.stx_size));
}

static bool would_all_see_the_same(const Use *use, const FileState *state, bool same_file) {
    for (guint i = 0; i < use->looks->len; i++)
        if (!would_see_the_same(use->looks->pdata[i], state, same_file))
            return false;
    return true;
}

/* ---- What the test wrote ---- */

static bool saw_inside(const Use *use) {
    for (guint i = 0; i < use->looks->len; i++) {
        const TraceEvent *look = use->looks->pdata[i];
        bool is_deep = look->kind == TRACE_READ || look->kind == TRACE_LIST ||
                       look->kind == TRACE_LOAD || look->kind == TRACE_LAUNCH;
        if (is_deep && look->outcome == OUTCOME_FOUND)
            return true;
    }
    return false;
}

/* What a test leaves behind is recorded as an input. So the test is reused only while the file is
 * as a run would leave it, for whoever reads it next. */
static char *settle_written(const Use *use, FileStates *states, InputRecord *record) {
    Aspects aspects = ASPECT_LINK | ASPECT_CONTENT;
    FileState state = file_states_look(states, use->path, aspects);
    TraceKind first = use->write->kind;
    if (first == TRACE_CREATE_TEMPORARY) {
        g_autofree char *folder = g_path_get_dirname(use->path);
        return state.is_missing ? NULL
                                : g_strdup_printf("the test left temporary files in %s", folder);
    }
    if (saw_inside(use))
        return g_strdup_printf("the test read and changed %s", use->path);
    if (use->is_among_logs && is_automake_log(use->path))
        return NULL;
    if (state.link.exists && S_ISDIR(state.link.status.stx_mode))
        return g_strdup_printf("the test left the folder %s behind", use->path);
    bool is_as_found = first == TRACE_REPLACE || (first == TRACE_CREATE) == state.is_missing;
    if (!is_as_found || !would_all_see_the_same(use, &state, false))
        return g_strdup_printf("the test did not leave %s as it was", use->path);
    add_path(record, use, aspects, &state);
    return NULL;
}

/* ---- What it only looked at ---- */

static bool is_counted(const char *path, GPtrArray *counted) {
    if (counted->len == 0)
        return false;
    g_autofree char *place = path_resolve(path);
    return g_ptr_array_find_with_equal_func(counted, place, g_str_equal, NULL);
}

/* Code counts by its content. A counted module must only be the same module, unless the test also
 * read its bytes. */
static Aspects aspects_to_record(const Use *use, GPtrArray *counted) {
    if (use->aspects & ASPECT_CONTENT || !(use->is_code || use->aspects & ASPECT_SIZE))
        return use->aspects;
    if (is_counted(use->path, counted))
        return (use->aspects & ~ASPECT_SIZE) | ASPECT_PLACE;
    return use->aspects | (use->is_code ? ASPECT_CONTENT : 0);
}

Unfitness settle_use(const Use *use, FileStates *states, GPtrArray *counted, InputRecord *record) {
    if (use->write)
        return (Unfitness){.reason = settle_written(use, states, record)};
    Aspects aspects = aspects_to_record(use, counted);
    if (use->is_among_logs && aspects & ASPECT_LISTING)
        aspects |= ASPECT_NO_LOGS;
    FileState state = file_states_look(states, use->path, aspects);
    if (aspects & ASPECT_CONTENT && state.target.exists && S_ISFIFO(state.target.status.stx_mode))
        return (Unfitness){.reason = g_strdup_printf("the test used the pipe %s", use->path)};
    if (state.is_new || !would_all_see_the_same(use, &state, true))
        return (Unfitness){.reason = g_strdup_printf(
                               "the test used %s, which was written during the job", use->path),
                           .lasts = true};
    add_path(record, use, aspects, &state);
    return (Unfitness){0};
}
