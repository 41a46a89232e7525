/* Getting a job's files to workers that do not have them. */
#pragma once

#include "cli/client.h"

typedef struct {
    gboolean shared_fs;
    GStrv roots;
    GStrv excluded;
    gboolean no_preflight;
} ShipOptions;

/* Parsing fills in `options`, which must outlive the context. */
GOptionGroup *ship_options_group(ShipOptions *options);
void ship_options_clear(ShipOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ShipOptions, ship_options_clear)

/* Of --ship and --shared-fs, the one in `argv` wins over the one in covfarm.conf. */
bool ship_options_check(ShipOptions *options, char **argv, GError **error);

/* Unless the file system is shared: says what is shipped, sends what the coordinator lacks, and
 * gives the job its shipment. The `unshipped` files stay here; any of them may be NULL. */
bool ship(const ShipOptions *options, const char *const *unshipped, size_t unshipped_count,
          Client *client, JobSpec *spec, GError **error);
