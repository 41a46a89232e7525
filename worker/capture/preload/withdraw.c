#include "worker/capture/preload/withdraw.h"

#include "worker/capture/preload/guests.h"
#include "worker/capture/preload/spool.h"

#include <errno.h>
#include <unistd.h>

#define PRELOAD_VARIABLE "LD_PRELOAD"

static size_t count_variables(char *const environment[]) {
    size_t count = 0;
    while (environment[count])
        count++;
    return count;
}

size_t withdrawal_size(const char *program, char *const environment[]) {
    const char *list = environment_value(environment, PRELOAD_VARIABLE);
    Path libraries;
    spool_path(&libraries, "../" LIBRARY_FOLDER);
    int saved = errno;
    bool fine = !list || (system_exists(libraries.text) && !leads_to_guest(program));
    errno = saved;
    if (fine)
        return 0;
    return ((count_variables(environment) + 1) * sizeof *environment) +
           sizeof PRELOAD_VARIABLE "=" + strlen(list);
}

static void copy_without_ours(char *out, const char *list) {
    while (*list) {
        size_t size = strcspn(list, ": ");
        size += list[size] != '\0';
        if (!spool_relative(list)) {
            memmove(out, list, size);
            out += size;
        }
        list += size;
    }
    *out = '\0';
}

void withdraw_from_own_environment(void) {
    char *list = (char *)environment_value(environ, PRELOAD_VARIABLE);
    if (list && strstr(list, "/" LIBRARY_FILE))
        copy_without_ours(list, list);
}

char *const *withdraw_from(char *const environment[], void *room) {
    const char *list = environment_value(environment, PRELOAD_VARIABLE);
    const char *variable = list - strlen(PRELOAD_VARIABLE "=");
    size_t count = count_variables(environment);
    char **copy = (char **)room;
    char *shorter = (char *)(copy + count + 1);
    copy_without_ours(mempcpy(shorter, variable, (size_t)(list - variable)), list);
    for (size_t i = 0; i <= count; i++)
        copy[i] = environment[i] == variable ? shorter : environment[i];
    return copy;
}
