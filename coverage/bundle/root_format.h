/* A bundle's root block, which bundle.h describes. */
#pragma once

#include "coverage/bundle/bundle.h"

GString *root_encode(const Bundle *bundle);

/* Fills an empty bundle. False if the block is damaged. */
bool root_decode(Bundle *bundle, Bytes block);
