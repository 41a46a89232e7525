#include "coordinator/artifacts.h"

char *artifact_folder(const char *state, uint64_t job) {
    return g_strdup_printf("%s/jobs/%" G_GUINT64_FORMAT, state, job);
}
