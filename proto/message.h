/* Protobuf messages as owned values. Every string, array and child of a message made here comes
 * from g_malloc and belongs to the message, exactly as in one that was unpacked. */
#pragma once

#include "proto/job.pb-c.h"

#include <glib.h>

void *message_new(const ProtobufCMessageDescriptor *descriptor);
void message_free(void *message); /* accepts NULL */
void *message_copy(const void *message);
GBytes *message_pack(const void *message);

/* Returns NULL if the bytes are malformed or would unpack to far more than their size. */
void *message_unpack(const ProtobufCMessageDescriptor *descriptor, const void *data, size_t size);

/* A copy of some bytes, for a `bytes` field. */
ProtobufCBinaryData message_bytes(const void *data, size_t size);

/* Replaces a `string` field's value with a copy of the text. */
void message_set_text(char **field, const char *text);

/* Makes room for one more element after `count`, in an array that only this function has grown. */
void *message_grow(void *array, size_t count, size_t element_size);

/* MESSAGE_NEW(test_case) makes a TestCase. */
#define MESSAGE_NEW(name) message_new(&name##__descriptor)

/* Appends to a repeated field, which takes the item over. Not for a field that was unpacked. */
#define MESSAGE_APPEND(message, field, item)                                                       \
    do {                                                                                           \
        (message)->field = (typeof((message)->field))message_grow(                                 \
            (void *)(message)->field, (message)->n_##field, sizeof(typeof(*(message)->field)));    \
        (message)->field[(message)->n_##field] = (item);                                           \
        (message)->n_##field++;                                                                    \
    } while (0)

#define MESSAGE_AUTOPTR(Type) G_DEFINE_AUTOPTR_CLEANUP_FUNC(Type, message_free)

MESSAGE_AUTOPTR(Counts)
MESSAGE_AUTOPTR(FailedAttempt)
MESSAGE_AUTOPTR(JobSpec)
MESSAGE_AUTOPTR(KeptTest)
MESSAGE_AUTOPTR(Listing)
MESSAGE_AUTOPTR(ModuleMapping)
MESSAGE_AUTOPTR(SuiteSpec)
MESSAGE_AUTOPTR(Results)
MESSAGE_AUTOPTR(HitSets)
