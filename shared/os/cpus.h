#pragma once

/* How many CPUs this process may keep busy: its affinity, its container's quota and its Slurm
 * allocation all limit that. At least 1. */
unsigned usable_cpus(void);
