#pragma once

#include "coordinator/finish/finishing.h"

/* Compares the job's profile with llvm-profdata's merge of the references that came with its
 * deltas. Sets `audited`, or adds a loss: an audit that cannot be made has failed too. */
void audit_job(Finishing *finishing);
