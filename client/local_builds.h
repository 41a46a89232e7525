/* The builds that a job on a shared file system is about: those that its submitter sees. */
#pragma once

#include "proto/message.h"

/* Lists in the job the instrumented programs and libraries under the folders that shipping would
 * choose, and asks for workers of their platform. It finds none if the suite's files are only on
 * the workers. */
void local_builds_add(JobSpec *spec);

/* For a bundle: tells the workers whose sources to read before the first test, beside those of the
 * programs above. Unlike that list, it cannot change the job's outcome. */
void local_builds_suggest(JobSpec *spec);
