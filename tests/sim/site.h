/* The coordinator's host, which starts it again whenever it has died, and the jobs' client. */
#pragma once

#include "tests/sim/world.h"

void site_init(World *world);
void site_clear(World *world);
void site_tick(World *world);

/* Ends the coordinator between two steps. */
void site_crash(World *world, Fault fault);

const Farm *site_farm(const World *world); /* NULL while the coordinator is down or in trouble */

EventHandler site_hear_request;
