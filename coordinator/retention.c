#include "coordinator/retention.h"

GArray *retention_apply(Store *store, unsigned count, Millis oldest) {
    return store_expire_jobs(store, count, oldest);
}
