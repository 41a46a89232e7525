/* The ways in which a process is told to stop. Handlers run on the default main context. */
#pragma once

enum {
    LIFELINE_SOCKET = 3 /* in the processes that `covfarm run` starts; it holds the other end */
};

typedef void StopHandler(void *context);

/* SIGINT, SIGTERM and, unless under nohup, SIGHUP. SIGPIPE is ignored from now on. */
void stop_on_signals(StopHandler *handle, void *context);

/* Calls `handle` once, when the lifeline's other end closes. */
void stop_on_cut_lifeline(StopHandler *handle, void *context);
