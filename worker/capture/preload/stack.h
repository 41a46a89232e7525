#pragma once

/* Calls a function on a stack of the library's own, one thread at a time. A program may end from a
 * signal handler whose stack has no room left. Signals must be blocked. */
void call_on_spare_stack(void (*function)(void *), void *argument);
