/* usage: swarm ACCESS WORKERS TESTS RAW...
 * Many workers in one process, each with a TLS connection of its own. They list the first job that
 * comes as TESTS tests, pass them in no time, and deliver each 50 with the counts of one of the raw
 * files. Prints a line of JSON once all have joined, and another once all is acknowledged. */
#include "shared/base/error.h"
#include "shared/job/packed.h"
#include "shared/net/link.h"
#include "shared/os/files.h"
#include "shared/os/process.h"
#include "shared/profile/counter_sum.h"
#include "tests/unit/complain.h"

#include <jansson.h>
#include <stdlib.h>

enum {
    FIRST_RAW_ARGUMENT = 4,
    SLOTS = 16,
    TESTS_IN_DELTA = 50,
    TYPICAL_TEST_MS = 100,
    DIALLING_AT_ONCE = 16,
    POLL_WAIT_MS = 5000,
    PAUSE_MS = 50,
    TIMEOUT_MS = 120 * 1000,
};

/* What 50 real tests counted. */
typedef struct {
    ProtobufCBinaryData counts;
    uint64_t accepted;
} Recording;

typedef struct {
    uint64_t lease;
    uint32_t index;
} HeldTest;

typedef struct {
    uint64_t id;
    Link *link;
    uint64_t sequence;
    uint64_t job;
    GArray *held;         /* of HeldTest, in the order of their grant */
    Recording *recording; /* of the delta that is on its way */
    size_t uploaded;
} Drone;

static struct {
    Module *module;
    GArray *recordings;
    uint32_t tests;
    uint32_t joined;
    uint32_t acknowledged;
    uint64_t deltas;
    uint64_t delta_bytes;
    uint64_t polls;
    Millis began;
} swarm;

static void require(bool condition, const char *message) {
    if (!condition) {
        g_printerr("swarm: %s\n", message);
        _Exit(EXIT_FAILURE);
    }
}

static void ask(Drone *drone, void *body, LinkHandler *handle) {
    g_autoptr(Request) request = request_new(body);
    request->worker = drone->id;
    link_send(drone->link, request, TIMEOUT_MS, handle, drone);
}

static Outcome take_outcome(Reply *reply, const GError *error) {
    require(reply, error ? error->message : "");
    require(reply->body_case == REPLY__BODY_RECEIPT, "a delivery got no receipt");
    Outcome outcome = reply->receipt->outcome;
    require(outcome != OUTCOME__REFUSED, reply->receipt->reason);
    message_free(reply);
    return outcome;
}

/* ---- Delivering ---- */

static LinkHandler hear_about_delta, hear_about_piece, hear_about_listing, hear_grant;
static void send_poll(Drone *drone, uint32_t wait_ms);

static gboolean send_delta(void *context) {
    Drone *drone = context;
    if (!drone->recording)
        drone->recording =
            &g_array_index(swarm.recordings, Recording, swarm.deltas++ % swarm.recordings->len);
    g_autoptr(Results) results = MESSAGE_NEW(results);
    for (guint i = 0; i < MIN(drone->held->len, TESTS_IN_DELTA); i++) {
        HeldTest test = g_array_index(drone->held, HeldTest, i);
        TestResult *result = MESSAGE_NEW(test_result);
        result->index = test.index;
        result->lease = test.lease;
        result->verdict = VERDICT__PASSED;
        result->code = g_strdup("PASS");
        result->duration_ms = (uint32_t)g_random_int_range(1, 2 * TYPICAL_TEST_MS);
        result->attempts = 1;
        MESSAGE_APPEND(results, results, result);
    }
    Delta *delta = MESSAGE_NEW(delta);
    delta->job = drone->job;
    delta->results = pack_message(results);
    delta->counts = message_bytes(drone->recording->counts.data, drone->recording->counts.len);
    swarm.delta_bytes += delta->results.len + delta->counts.len;
    ask(drone, delta, hear_about_delta);
    return G_SOURCE_REMOVE;
}

static void carry_on(Drone *drone) {
    if (drone->held->len >= TESTS_IN_DELTA)
        send_delta(drone);
    else
        send_poll(drone, drone->held->len > 0 ? 0 : POLL_WAIT_MS);
}

static void send_piece(Drone *drone) {
    Bytes whole = bytes_of(module_encoding(swarm.module));
    if (drone->uploaded >= whole.size) {
        send_delta(drone);
        return;
    }
    ModulePiece *piece = MESSAGE_NEW(module_piece);
    piece->job = drone->job;
    piece->id = message_bytes(module_id(swarm.module), sizeof(ContentHash));
    piece->size = whole.size;
    piece->offset = drone->uploaded;
    piece->data = pack_bytes(
        (Bytes){whole.data + drone->uploaded, MIN(whole.size - drone->uploaded, PIECE_SIZE)});
    ask(drone, piece, hear_about_piece);
}

static void hear_about_piece(Reply *reply, const GError *error, void *drone) {
    require(take_outcome(reply, error) == OUTCOME__ACCEPTED, "the module's upload was cut off");
    ((Drone *)drone)->uploaded += PIECE_SIZE;
    send_piece(drone);
}

static void hear_about_delta(Reply *reply, const GError *error, void *context) {
    Drone *drone = context;
    Outcome outcome = take_outcome(reply, error);
    if (outcome == OUTCOME__SEND_MODULE) {
        send_piece(drone);
    } else if (outcome == OUTCOME__LATER) {
        g_timeout_add(PAUSE_MS, send_delta, drone);
    } else {
        guint count = MIN(drone->held->len, TESTS_IN_DELTA);
        g_array_remove_range(drone->held, 0, count);
        swarm.acknowledged += count;
        drone->recording->accepted++;
        drone->recording = NULL;
        carry_on(drone);
    }
}

static void send_listing(Drone *drone, uint64_t lease) {
    g_autoptr(Listing) listing = MESSAGE_NEW(listing);
    for (uint32_t i = 0; i < swarm.tests; i++) {
        TestCase *test = MESSAGE_NEW(test_case);
        test->index = i;
        test->name =
            g_strdup_printf("LLVM :: MC/X86/folder-%u/test-%08x.s", i / 1000, g_random_int());
        MESSAGE_APPEND(listing, tests, test);
    }
    ListingDelivery *delivery = MESSAGE_NEW(listing_delivery);
    delivery->job = drone->job;
    delivery->lease = lease;
    delivery->listing = pack_message(listing);
    swarm.began = clock_now();
    ask(drone, delivery, hear_about_listing);
}

static void hear_about_listing(Reply *reply, const GError *error, void *drone) {
    take_outcome(reply, error);
    carry_on(drone);
}

/* ---- Polling ---- */

static void send_poll(Drone *drone, uint32_t wait_ms) {
    Poll *poll = MESSAGE_NEW(poll);
    poll->sequence = ++drone->sequence;
    poll->name = g_strdup_printf("drone-%" G_GUINT64_FORMAT, drone->id);
    poll->slots = poll->idle_slots = SLOTS;
    poll->wait_ms = wait_ms;
    if (drone->job)
        MESSAGE_APPEND(poll, open_jobs, drone->job);
    Holding *holding = NULL;
    for (guint i = 0; i < drone->held->len; i++) {
        HeldTest test = g_array_index(drone->held, HeldTest, i);
        if (!holding || holding->lease != test.lease) {
            holding = MESSAGE_NEW(holding);
            holding->lease = test.lease;
            MESSAGE_APPEND(poll, holdings, holding);
        }
        MESSAGE_APPEND(holding, tests, test.index);
    }
    swarm.polls += swarm.began != 0;
    ask(drone, poll, hear_grant);
}

static void hear_grant(Reply *taken, const GError *error, void *context) {
    Drone *drone = context;
    g_autoptr(Reply) reply = taken;
    require(reply, error ? error->message : "");
    require(reply->body_case == REPLY__BODY_GRANT, "a poll got no grant");
    const Grant *grant = reply->grant;
    require(grant->n_revoked == 0, "a lease has lapsed");
    swarm.joined += drone->sequence == 1;
    if (grant->n_jobs > 0)
        drone->job = grant->jobs[0]->id;

    const Shard *shard = grant->n_shards > 0 ? grant->shards[0] : NULL;
    for (size_t i = 0; shard && i < shard->n_tests; i++)
        g_array_append_vals(drone->held, &(HeldTest){shard->lease, shard->tests[i]->index}, 1);
    if (shard && shard->n_tests == 0)
        send_listing(drone, shard->lease);
    else if (!shard && drone->held->len > 0)
        send_delta(drone);
    else
        carry_on(drone);
}

/* ---- The whole ---- */

static bool add_recording(const char *path, GError **error) {
    g_autoptr(GBytes) file = map_file(path, error);
    g_autoptr(GArray) profiles = file ? raw_file_read(bytes_of(file), error) : NULL;
    if (!profiles)
        return false;
    const RawProfile *raw = &g_array_index(profiles, RawProfile, 0);
    if (!swarm.module && !(swarm.module = module_from_raw(raw, error)))
        return false;
    g_autoptr(CounterSum) sum = counter_sum_new(swarm.module);
    if (!counter_sum_add_raw(sum, raw, error))
        return false;
    ModuleUse *use = MESSAGE_NEW(module_use);
    use->id = message_bytes(module_id(swarm.module), sizeof(ContentHash));
    use->path = g_strdup("/build/bin/llvm-mc");
    use->processes = TESTS_IN_DELTA;
    use->counts.data = g_bytes_unref_to_data(counter_sum_encode(sum), &use->counts.len);
    g_autoptr(Counts) counts = MESSAGE_NEW(counts);
    MESSAGE_APPEND(counts, modules, use);
    g_array_append_vals(swarm.recordings, &(Recording){.counts = pack_message(counts)}, 1);
    return true;
}

static bool join(const Access *access, uint32_t workers, GError **error) {
    for (uint32_t started = 0; swarm.joined < workers;) {
        if (started == workers || started >= swarm.joined + DIALLING_AT_ONCE) {
            g_main_context_iteration(NULL, TRUE);
            continue;
        }
        Drone *drone = g_new(Drone, 1);
        *drone = (Drone){.id = ++started,
                         .link = link_new(access, error),
                         .held = g_array_new(FALSE, FALSE, sizeof(HeldTest))};
        if (!drone->link)
            return false;
        send_poll(drone, 0);
    }
    return true;
}

static void print_line(json_t *object) {
    json_dumpf(object, stdout, 0);
    json_decref(object);
    putchar('\n');
    fflush(stdout);
}

int main(int argc, char **argv) {
    require(argc > FIRST_RAW_ARGUMENT, "usage: swarm ACCESS WORKERS TESTS RAW...");
    process_raise_file_limit();
    swarm.tests = (uint32_t)strtoul(argv[3], NULL, 10);
    swarm.recordings = g_array_new(FALSE, FALSE, sizeof(Recording));
    g_autoptr(GError) error = NULL;
    for (int i = FIRST_RAW_ARGUMENT; i < argc; i++)
        if (!add_recording(argv[i], &error))
            return complain(error);
    g_autoptr(Access) access = access_load(argv[1], &error);
    if (!access || !join(access, (uint32_t)strtoul(argv[2], NULL, 10), &error))
        return complain(error);
    print_line(json_pack("{s:i}", "joined", swarm.joined));

    while (swarm.acknowledged < swarm.tests)
        g_main_context_iteration(NULL, TRUE);
    json_t *weights = json_array();
    for (guint i = 0; i < swarm.recordings->len; i++)
        json_array_append_new(
            weights,
            json_integer((json_int_t)g_array_index(swarm.recordings, Recording, i).accepted));
    print_line(json_pack("{s:f,s:I,s:I,s:o}", "seconds", (double)(clock_now() - swarm.began) / 1000,
                         "delta_bytes", (json_int_t)swarm.delta_bytes, "polls",
                         (json_int_t)swarm.polls, "weights", weights));
    _Exit(EXIT_SUCCESS); /* nng's threads are still at work */
}
