#include "tests/sim/network.h"

#include <xxhash.h>

enum {
    LONGEST_LATENCY_MS = 5
};

static Millis latency(World *world, bool delayed) {
    Millis longest = delayed ? (3 * world->scenario.lease) >> world_roll(world, 0, 6) : 0;
    return world_roll(world, 1, LONGEST_LATENCY_MS + longest);
}

static bool is_cut_off(const World *world, const Machine *machine) {
    return machine && world->now < machine->cut_off_until;
}

void network_send(World *world, Event arrival, const void *message) {
    if (is_cut_off(world, arrival.machine) || world_strikes(world, MISHAP_LOSS))
        return;
    g_autoptr(GBytes) packed = message_pack(message);
    arrival.message = packed;
    arrival.sent = world->now;
    world_schedule(world, latency(world, world_strikes(world, MISHAP_DELAY)), arrival);
    while (world_strikes(world, MISHAP_REPEAT))
        world_schedule(world, latency(world, true), arrival);
}

/* A message much as protobuf's text format has it, without its strings and bytes. */
static void describe(GString *text, const ProtobufCMessage *message) {
    for (unsigned i = 0; i < message->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &message->descriptor->fields[i];
        if ((field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) &&
            G_STRUCT_MEMBER(uint32_t, message, field->quantifier_offset) != field->id)
            continue;
        bool repeated = field->label == PROTOBUF_C_LABEL_REPEATED;
        size_t count = repeated ? G_STRUCT_MEMBER(size_t, message, field->quantifier_offset) : 1;
        const void *values = repeated ? G_STRUCT_MEMBER(void *, message, field->offset)
                                      : G_STRUCT_MEMBER_P(message, field->offset);
        for (size_t j = 0; j < count; j++) {
            uint64_t number = 0;
            if (field->type == PROTOBUF_C_TYPE_UINT64) {
                number = ((const uint64_t *)values)[j];
            } else if (field->type == PROTOBUF_C_TYPE_UINT32 ||
                       field->type == PROTOBUF_C_TYPE_BOOL || field->type == PROTOBUF_C_TYPE_ENUM) {
                number = ((const uint32_t *)values)[j];
            } else if (field->type == PROTOBUF_C_TYPE_MESSAGE && ((void *const *)values)[j]) {
                g_string_append_printf(text, " %s {", field->name);
                describe(text, ((void *const *)values)[j]);
                g_string_append(text, " }");
                continue;
            }
            if (number || repeated)
                g_string_append_printf(text, " %s=%" G_GUINT64_FORMAT, field->name, number);
        }
    }
}

void *network_receive(World *world, const Event *arrival, const ProtobufCMessageDescriptor *type) {
    if (is_cut_off(world, arrival->machine) || arrival->sent < world->void_before)
        return NULL;
    Bytes packed = bytes_of(arrival->message);
    world->fingerprint =
        XXH3_64bits_withSeed(packed.data, packed.size, world->fingerprint + (uint64_t)world->now);
    void *message = message_unpack(type, packed.data, packed.size);
    if (world->tracing) {
        g_autoptr(GString) text = g_string_new(NULL);
        describe(text, message);
        world_trace(world, "%s %s #%" G_GUINT64_FORMAT "%s", type->name,
                    arrival->machine ? arrival->machine->settings.name : "client", arrival->tag,
                    text->str);
    }
    return message;
}
