/* The options that name a job's outputs. */
#pragma once

#include "client/outputs.h"

/* Parsing fills in `outputs`, which must outlive the context. */
GOptionGroup *output_options_group(Outputs *outputs);
