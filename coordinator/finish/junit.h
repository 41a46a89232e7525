#pragma once

#include "coordinator/finish/finishing.h"

/* One case for each test, from its final attempt. One that never finished is an <error>. */
bool junit_write(Finishing *finishing, GError **error);
