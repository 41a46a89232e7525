/* Carries packed messages, and loses, repeats, delays and reorders them. */
#pragma once

#include "tests/sim/world.h"

/* `arrival` says where the borrowed message goes. */
void network_send(World *world, Event arrival, const void *message);

/* The message of an arrival, or NULL if it did not get through after all. */
void *network_receive(World *world, const Event *arrival, const ProtobufCMessageDescriptor *type);
