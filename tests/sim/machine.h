/* A worker's host: the real agent, with made-up executors. A worker that ends is started again. */
#pragma once

#include "tests/sim/world.h"

void machine_init(Machine *machine, World *world);
void machine_clear(Machine *machine);
void machine_tick(Machine *machine);

void machine_start(Machine *machine);
void machine_kill(Machine *machine);
void machine_drain(Machine *machine);
bool machine_crash_executor(Machine *machine); /* returns whether there was one */
bool machine_freeze_executor(Machine *machine);
/* Has the worker notice one that is frozen at once. False if there is none. */
bool machine_end_frozen_executor(Machine *machine);

EventHandler machine_hear_reply;
