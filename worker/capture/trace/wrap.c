#include "worker/capture/trace/wrap.h"

void find_real(void **slot, const char *name, const char *version) {
    int saved = errno;
    if (!*slot && version)
        *slot = dlvsym(RTLD_NEXT, name, version);
    if (!*slot)
        *slot = dlsym(RTLD_NEXT, name);
    if (!*slot)
        dlerror();
    errno = saved;
}

/* As in the capture library, for a step of a test that is traced and not counted. */
EXPORT const char *__asan_default_options(void);
const char *__asan_default_options(void) {
    return "verify_asan_link_order=0";
}
