/* What probes, Prometheus and autoscalers read. */
#pragma once

#include "coordinator/http/query.h"

Answer answer_health;
Answer answer_metrics;
Answer answer_scale;
