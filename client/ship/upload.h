/* Sending the coordinator what it lacks of a snapshot. It keeps each batch as it arrives, so an
 * upload that was cut off goes on where it stopped. */
#pragma once

#include "client/client.h"
#include "client/ship/snapshot.h"

/* `sent` gets the compressed size of the objects that were sent. */
bool upload_snapshot(Client *client, Snapshot *snapshot, uint64_t *sent, GError **error);
