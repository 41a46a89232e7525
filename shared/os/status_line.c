#include "shared/os/status_line.h"

#include <stdio.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    PLAIN_INTERVAL_MS = 10 * 1000
};

StatusLine status_line_start(void) {
    return (StatusLine){
        .terminal = isatty(STDERR_FILENO) && g_strcmp0(g_getenv("TERM"), "dumb") != 0,
        .next_plain_line = clock_now() + PLAIN_INTERVAL_MS,
    };
}

void status_line_show(StatusLine *line, const char *text) {
    if (line->terminal) {
        struct winsize size = {0};
        ioctl(STDERR_FILENO, TIOCGWINSZ, &size);
        fprintf(stderr, "\r\033[K%.*s", size.ws_col > 1 ? size.ws_col - 1 : INT_MAX, text);
        line->drawn = true;
    } else if (clock_now() >= line->next_plain_line) {
        line->next_plain_line = clock_now() + PLAIN_INTERVAL_MS;
        fprintf(stderr, "covfarm: %s\n", text);
    }
}

void status_line_erase(StatusLine *line) {
    if (line->drawn)
        fputs("\r\033[K", stderr);
    line->drawn = false;
}
