#include "shared/os/stop.h"

#include <glib-unix.h>
#include <signal.h>

typedef struct {
    StopHandler *handle;
    void *context;
} Listener;

static Listener for_signals;
static Listener for_lifeline;

static gboolean hear_signal(void *data G_GNUC_UNUSED) {
    for_signals.handle(for_signals.context);
    return G_SOURCE_CONTINUE;
}

void stop_on_signals(StopHandler *handle, void *context) {
    for_signals = (Listener){handle, context};
    signal(SIGPIPE, SIG_IGN);
    g_unix_signal_add(SIGINT, hear_signal, NULL);
    g_unix_signal_add(SIGTERM, hear_signal, NULL);
    struct sigaction hangup;
    if (sigaction(SIGHUP, NULL, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        g_unix_signal_add(SIGHUP, hear_signal, NULL);
}

static gboolean hear_cut(int socket G_GNUC_UNUSED, GIOCondition condition G_GNUC_UNUSED,
                         void *data G_GNUC_UNUSED) {
    for_lifeline.handle(for_lifeline.context);
    return G_SOURCE_REMOVE;
}

void stop_on_cut_lifeline(StopHandler *handle, void *context) {
    for_lifeline = (Listener){handle, context};
    g_unix_fd_add(LIFELINE_SOCKET, G_IO_IN | G_IO_HUP, hear_cut, NULL);
}
