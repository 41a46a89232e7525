/* Objects from the coordinator, for a thread that may block. Each is checked against its id. */
#pragma once

#include "shared/base/error.h"
#include "shared/net/link.h"
#include "shared/tree/object.h"

typedef struct {
    Link *link;           /* used through the default main context, which another thread runs */
    const int *cancelled; /* atomic; until then, an absent coordinator is waited for */
    uint64_t fetched;     /* in compressed bytes */
} Supply;

/* Fails once it has been cancelled. */
bool supply_is_wanted(const Supply *supply, GError **error);

/* Many objects, taken one by one and fetched in batches. Fill in the first two members. */
typedef struct {
    Supply *supply;
    const GArray *ids;
    size_t taken;
    Reply *batch;
    size_t taken_of_batch;
} ObjectStream;

/* The object with the next id. There must be one. */
GBytes *object_stream_next(ObjectStream *stream, GError **error);
void object_stream_clear(ObjectStream *stream);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ObjectStream, object_stream_clear)

/* For objects that are what their ids say, but make no tree. Returns false. */
bool fail_malformed_tree(GError **error);
