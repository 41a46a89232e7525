/* Getting a job's files to workers that do not have them. */
#pragma once

#include "client/client.h"
#include "client/outputs.h"

typedef struct {
    gboolean shared_fs;
    GStrv roots;
    GStrv excluded;
    gboolean no_preflight;
} ShipOptions;

void ship_options_clear(ShipOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShipOptions, ship_options_clear)

/* With a shared file system, gives the job the builds that it is about. Otherwise says what is
 * shipped, sends what the coordinator lacks, and gives the job its shipment. The outputs and the
 * client's access file stay here. */
bool ship(const ShipOptions *options, const Outputs *outputs, Client *client, JobSpec *spec,
          GError **error);
