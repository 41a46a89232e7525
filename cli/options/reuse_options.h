/* The options of `run` and `submit` that keep tests for reuse, and reuse an earlier job's. */
#pragma once

#include "client/client.h"
#include "client/outputs.h"

typedef struct {
    gboolean reusable;
    GStrv earlier; /* bundles, or jobs */
    double check_percent;
    GStrv always_run;
    GStrv ignored_env;
    gboolean explain;
} ReuseOptions;

/* Parsing fills in `options`, which must outlive the context. */
GOptionGroup *reuse_options_group(ReuseOptions *options);
void reuse_options_clear(ReuseOptions *options);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ReuseOptions, reuse_options_clear)

/* Checks the options and the earlier jobs, and puts them into the spec. `client` is NULL where
 * there is no farm. */
bool reuse_options_apply(const ReuseOptions *options, const Outputs *outputs, Client *client,
                         JobSpec *spec, GError **error);
