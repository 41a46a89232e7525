#include "worker/capture/preload/confinement.h"

#include "worker/capture/preload/rescue.h"
#include "worker/capture/preload/signals.h"
#include "worker/capture/preload/stream.h"
#include "worker/capture/preload/withdraw.h"

#include <errno.h>

static void survey(Image *image) {
    if (!image->sections.key && handlers_are_plain())
        stream_run_handler(image, PURPOSE_SURVEY);
}

void confinement_prepare(void) {
    int saved = errno;
    if (!system_is_sealed() && spool_settings()) {
        rescue_visit_images(survey);
        spool_open_mailbox();
    }
    errno = saved;
}

/* It is said in advance, because without a mailbox nothing can be said later. */
static void warn_of_silence(Image *image) {
    EntryHeader header = {.kind = ENTRY_STARTED, .detail = OBSTACLE_SECCOMP, .load = image->load};
    spool_append(header, image->path);
}

/* The filter may bind other threads at once, so the library is sealed beforehand. */
bool confinement_before_seccomp(void) {
    if (system_is_sealed())
        return false;
    int saved = errno;
    confinement_prepare();
    rescue_visit_images(warn_of_silence);
    signals_disarm();
    system_seal();
    errno = saved;
    return true;
}

static void announce(Image *image) {
    rescue_announce(image);
}

void confinement_after_seccomp(bool is_first, bool installed) {
    if (!is_first)
        return;
    int saved = errno;
    if (installed) {
        withdraw_from_own_environment();
    } else {
        system_unseal();
        signals_rearm();
        rescue_visit_images(announce);
    }
    errno = saved;
}
