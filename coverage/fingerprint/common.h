/* The part of a module that a process can depend on without any counter telling. */
#pragma once

#include "coverage/fingerprint/closure.h"

Closure common_part(const Graph *graph, const Closure *closures);
