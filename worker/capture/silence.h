/* Says why a process's last counts never came, and what would have saved them. */
#pragma once

#include "shared/job/problem.h"
#include "worker/capture/preload/protocol.h"

typedef struct {
    const char *path;
    uint32_t pid;
    Ending ending; /* not ENDING_HARMLESS */
    Obstacle obstacle;
    bool has_earlier_counts;
} Silence;

Problem *silence_problem(const Silence *silence, const Settings *settings);
