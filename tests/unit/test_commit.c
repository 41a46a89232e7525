/* What the coordinator does with deliveries that no sound worker sends, and with a damaged store.
 * tests/sim has the sound ones. */
#include "coordinator/core/coordinator.h"
#include "coordinator/core/job_load.h"
#include "coordinator/store/hit_set_store.h"
#include "coverage/index/probe_map.h"
#include "shared/base/log.h"
#include "shared/job/packed.h"
#include "tests/unit/checks.h"
#include "tests/unit/synthetic_module.h"

enum {
    JOB = 1,
    SENDER = 11,
    OTHER = 12,
    TESTS = 3,
    NOW = 1000,
};

static const FarmPolicy policy = {.lease = SECONDS(30), .patience = SECONDS(60)};

typedef struct {
    Store *store;
    Coordinator *coordinator;
    Module *module; /* of three counters */
    Reply *reply;   /* the latest */
    uint64_t polls;
    uint64_t lease; /* SENDER's */
} Rig;

/* ---- Talking to it ---- */

static void keep_reply(void *sender, const Reply *reply) {
    Rig *rig = sender;
    message_free(rig->reply);
    rig->reply = message_copy(reply);
}

/* Takes the body over. The reply lasts until the next. */
static const Reply *ask(Rig *rig, uint64_t worker, void *body) {
    Request *request = request_new(body);
    request->worker = worker;
    g_clear_pointer(&rig->reply, message_free);
    coordinator_receive(rig->coordinator, request, rig, NOW);
    coordinator_settle(rig->coordinator, NOW);
    g_assert_nonnull(rig->reply);
    return rig->reply;
}

static void assert_receipt(const Reply *reply, Outcome outcome, const char *reason) {
    g_assert_cmpint(reply->body_case, ==, REPLY__BODY_RECEIPT);
    assert_matches(reply->receipt->reason, reason);
    g_assert_cmpint(reply->receipt->outcome, ==, outcome);
}

static void assert_refusal(const Reply *reply, RefusalKind kind, const char *message) {
    g_assert_cmpint(reply->body_case, ==, REPLY__BODY_REFUSAL);
    assert_matches(reply->refusal->message, message);
    g_assert_cmpint(reply->refusal->kind, ==, kind);
}

static Poll *new_poll(Rig *rig, uint32_t slots, uint32_t idle_slots) {
    Poll *poll = MESSAGE_NEW(poll);
    poll->sequence = ++rig->polls;
    poll->name = g_strdup("node");
    poll->slots = slots;
    poll->idle_slots = idle_slots;
    return poll;
}

static void take_lease(Rig *rig, size_t tests) {
    const Grant *grant = ask(rig, SENDER, new_poll(rig, TESTS, TESTS))->grant;
    g_assert_cmpuint(grant->n_shards, ==, 1);
    g_assert_cmpuint(grant->shards[0]->n_tests, ==, tests);
    rig->lease = grant->shards[0]->lease;
}

static Submit *new_submit(uint64_t nonce) {
    Submit *submit = MESSAGE_NEW(submit);
    submit->nonce = nonce;
    submit->spec = MESSAGE_NEW(job_spec);
    submit->spec->suite = MESSAGE_NEW(suite_spec);
    submit->spec->selection = MESSAGE_NEW(selection);
    submit->spec->capture = MESSAGE_NEW(capture_spec);
    submit->spec->output = MESSAGE_NEW(output_spec);
    return submit;
}

static ListingDelivery *new_listing(const Rig *rig, uint32_t tests) {
    g_autoptr(Listing) listing = MESSAGE_NEW(listing);
    for (uint32_t i = 0; i < tests; i++) {
        TestCase *test = MESSAGE_NEW(test_case);
        test->index = i;
        test->name = g_strdup_printf("test %u", i);
        MESSAGE_APPEND(listing, tests, test);
    }
    ListingDelivery *delivery = MESSAGE_NEW(listing_delivery);
    delivery->job = JOB;
    delivery->lease = rig->lease;
    delivery->listing = pack_message(listing);
    return delivery;
}

static void replace(ProtobufCBinaryData *field, ProtobufCBinaryData value) {
    g_free(field->data);
    *field = value;
}

static ProtobufCBinaryData field_of(Bytes bytes) {
    return message_bytes(bytes.data, bytes.size);
}

static ModulePiece *new_piece(const Rig *rig) {
    Bytes whole = bytes_of(module_encoding(rig->module));
    ModulePiece *piece = MESSAGE_NEW(module_piece);
    piece->job = JOB;
    piece->id = message_bytes(module_id(rig->module), sizeof(ContentHash));
    piece->size = whole.size;
    piece->data = pack_bytes(whole);
    return piece;
}

/* A delta before it is packed. Each test passes, and adds 1 to the counter of its own number. */
typedef struct {
    Results *results;
    Counts *counts;
    HitSets *hit_sets;
} Draft;

static Draft new_draft(const Rig *rig, uint32_t first, uint32_t count) {
    Draft draft = {MESSAGE_NEW(results), MESSAGE_NEW(counts), MESSAGE_NEW(hit_sets)};
    for (uint32_t test = first; test < first + count; test++) {
        TestResult *result = MESSAGE_NEW(test_result);
        result->index = test;
        result->lease = rig->lease;
        result->verdict = VERDICT__PASSED;
        MESSAGE_APPEND(draft.results, results, result);
        ModuleUse *use = MESSAGE_NEW(module_use);
        use->id = message_bytes(module_id(rig->module), sizeof(ContentHash));
        use->counts = message_bytes((const uint8_t[]){(uint8_t)(test + 1), 1, 0, 0, 0}, 5);
        MESSAGE_APPEND(draft.counts, modules, use);
    }
    return draft;
}

static Delta *seal(Draft draft) {
    Delta *delta = MESSAGE_NEW(delta);
    delta->job = JOB;
    delta->results = pack_message(draft.results);
    delta->counts = pack_message(draft.counts);
    if (draft.hit_sets->n_hit_sets > 0)
        delta->hit_sets = pack_message(draft.hit_sets);
    message_free(draft.results);
    message_free(draft.counts);
    message_free(draft.hit_sets);
    return delta;
}

static Delta *new_delta(const Rig *rig, uint32_t first, uint32_t count) {
    return seal(new_draft(rig, first, count));
}

/* ---- Looking at it ---- */

static const Assignment *the_assignment(const Rig *rig) {
    return farm_find_job(coordinator_farm(rig->coordinator), JOB);
}

static const char *unfit_reason(const Rig *rig) {
    return health_unfit_reason(the_assignment(rig)->health,
                               farm_find_worker(coordinator_farm(rig->coordinator), SENDER)->id);
}

/* `states` has a letter for each test: Queued, Leased or Done. In memory and in the store alike,
 * the tests that are done have counted once, and the others not at all. */
static void assert_tests(const Rig *rig, const char *states) {
    const Job *live = the_assignment(rig)->job;
    g_autoptr(Job) stored = job_load(rig->store, JOB, NULL);
    g_assert_true(database_commit(rig->store, NULL));
    for (const Job *const *job = (const Job *const[]){live, stored, NULL}; *job; job++) {
        g_autoptr(GPtrArray) totals = module_totals_list((*job)->modules);
        const ModuleTotal *total = totals->len ? totals->pdata[0] : NULL;
        for (size_t i = 0; i < TESTS; i++) {
            g_assert_cmpint("QLD"[live->tests[i].state], ==, states[i]);
            g_assert_cmpint((*job)->tests[i].state == TEST_DONE, ==, states[i] == 'D');
            g_assert_cmpuint(total ? counter_sum_counters(total->sum)[i] : 0, ==, states[i] == 'D');
        }
    }
}

/* ---- Stages of a job ---- */

static void until_listing(Rig *rig, const void *unused G_GNUC_UNUSED) {
    rig->module = synthetic_module("f", (const uint32_t[]){TESTS}, 1);
    rig->store = store_open(":memory:", false, NULL);
    rig->coordinator = coordinator_new(policy, rig->store, NULL, keep_reply, NOW, NULL);
    g_assert_cmpuint(ask(rig, 0, new_submit(1))->job_status->id, ==, JOB);
    take_lease(rig, 0);
}

static void until_upload(Rig *rig, const void *unused) {
    until_listing(rig, unused);
    assert_receipt(ask(rig, SENDER, new_listing(rig, TESTS)), OUTCOME__ACCEPTED, "");
    take_lease(rig, TESTS);
    assert_receipt(ask(rig, SENDER, new_delta(rig, 0, 1)), OUTCOME__SEND_MODULE, "");
    assert_tests(rig, "LLL");
}

static void until_one_is_done(Rig *rig, const void *unused) {
    until_upload(rig, unused);
    assert_receipt(ask(rig, SENDER, new_piece(rig)), OUTCOME__ACCEPTED, "");
    assert_receipt(ask(rig, SENDER, new_delta(rig, 0, 1)), OUTCOME__ACCEPTED, "");
    assert_tests(rig, "DLL");
}

static void tear_down(Rig *rig, const void *unused G_GNUC_UNUSED) {
    coordinator_free(rig->coordinator);
    database_close(rig->store);
    module_unref(rig->module);
    message_free(rig->reply);
}

/* ---- Listings ---- */

static void test_malformed_listing(Rig *rig, const void *unused G_GNUC_UNUSED) {
    ListingDelivery *delivery = new_listing(rig, TESTS);
    replace(&delivery->listing, pack_bytes(LITERAL("\xff")));
    assert_receipt(ask(rig, SENDER, delivery), OUTCOME__REFUSED, "a Listing message is malformed");
    g_assert_cmpstr(unfit_reason(rig), ==,
                    "it sent malformed data: a Listing message is malformed");
    g_assert_null(the_assignment(rig)->job->tests);
    g_assert_null(store_listing(rig->store, JOB));
}

static void test_unwanted_listing(Rig *rig, const void *unused G_GNUC_UNUSED) {
    const char *unwanted = "the listing is no longer wanted";
    assert_receipt(ask(rig, OTHER, new_listing(rig, 1)), OUTCOME__REFUSED, unwanted);
    assert_receipt(ask(rig, SENDER, new_listing(rig, TESTS)), OUTCOME__ACCEPTED, "");
    assert_receipt(ask(rig, SENDER, new_listing(rig, 1)), OUTCOME__REFUSED, unwanted);
    assert_tests(rig, "QQQ");
}

/* ---- Modules ---- */

static void test_stray_pieces(Rig *rig, const void *unused G_GNUC_UNUSED) {
    ModulePiece *piece = new_piece(rig);
    piece->id.len--;
    assert_receipt(ask(rig, SENDER, piece), OUTCOME__REFUSED, "");
    piece = new_piece(rig);
    piece->size = MAX_UNPACKED_SIZE + 1;
    assert_receipt(ask(rig, SENDER, piece), OUTCOME__REFUSED, "");
    piece = new_piece(rig);
    piece->offset = PIECE_SIZE;
    assert_receipt(ask(rig, SENDER, piece), OUTCOME__LATER, "");
    assert_receipt(ask(rig, OTHER, new_piece(rig)), OUTCOME__LATER, "");
    g_assert_null(store_module(rig->store, module_id(rig->module)));
    assert_tests(rig, "LLL");
}

static void test_wrong_module_is_asked_for_again(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_autoptr(Module) other = synthetic_module("g", (const uint32_t[]){TESTS}, 1);
    const ProtobufCBinaryData wrong[] = {pack_bytes(bytes_of(module_encoding(other))),
                                         pack_bytes(LITERAL("no module")),
                                         field_of(LITERAL("no lz4"))};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        ModulePiece *piece = new_piece(rig);
        replace(&piece->data, wrong[i]);
        assert_receipt(ask(rig, SENDER, piece), OUTCOME__ACCEPTED, "");
        assert_receipt(ask(rig, SENDER, new_delta(rig, 0, 1)), OUTCOME__SEND_MODULE, "");
        assert_tests(rig, "LLL");
    }
    assert_receipt(ask(rig, SENDER, new_piece(rig)), OUTCOME__ACCEPTED, "");
    assert_receipt(ask(rig, SENDER, new_delta(rig, 0, 1)), OUTCOME__ACCEPTED, "");
    assert_tests(rig, "DLL");
}

/* ---- Deltas ---- */

/* Of one function with one probe. */
static GBytes *new_probe_map(const Rig *rig) {
    g_autoptr(ProbeMap) probe_map = probe_map_new(module_id(rig->module));
    g_array_append_val(probe_map->first_probes, probe_map->probes);
    probe_map->probes = 1;
    return probe_map_encode(probe_map);
}

/* Of the last two tests, with one hit set and the probe map for it. */
static Delta *new_tracked_delta(const Rig *rig, uint32_t test, Bytes probes) {
    g_autoptr(GBytes) probe_map = new_probe_map(rig);
    ContentHash id = content_hash(bytes_of(probe_map));
    HitSet *hit_set = MESSAGE_NEW(hit_set);
    hit_set->test = test;
    hit_set->probe_map = message_bytes(&id, sizeof id);
    hit_set->probes = field_of(probes);
    Draft draft = new_draft(rig, 1, 2);
    MESSAGE_APPEND(draft.hit_sets, hit_sets, hit_set);
    Delta *delta = seal(draft);
    delta->probe_map = pack_bytes(bytes_of(probe_map));
    return delta;
}

typedef enum {
    RESULTS_ARE_NO_LZ4,
    NO_TEST,
    UNKNOWN_TEST,
    TEST_TWICE,
    NO_VERDICT,
    NEWER_VERDICT,
    COUNTS_ARE_NO_MESSAGE,
    COUNTER_OUTSIDE_MODULE,
    SHORT_MODULE_ID,
    HIT_SETS_ARE_NO_MESSAGE,
    HIT_SET_OF_OTHER_TEST,
    PROBE_OUTSIDE_PROBE_MAP,
    DAMAGED_PROBE_MAP,
} Flaw;

/* Of the last two tests. A flaw in a part lies in the last, so the first could have been taken. */
static Delta *new_flawed_delta(const Rig *rig, Flaw flaw) {
    if (flaw == HIT_SET_OF_OTHER_TEST)
        return new_tracked_delta(rig, 0, LITERAL("\0\1\1"));
    if (flaw == PROBE_OUTSIDE_PROBE_MAP)
        return new_tracked_delta(rig, 2, LITERAL("\x08\1\1"));
    Draft draft = new_draft(rig, 1, flaw == NO_TEST ? 0 : 2);
    if (flaw == UNKNOWN_TEST || flaw == TEST_TWICE)
        draft.results->results[1]->index = flaw == TEST_TWICE ? 1 : TESTS;
    if (flaw == NO_VERDICT || flaw == NEWER_VERDICT)
        draft.results->results[1]->verdict = flaw == NO_VERDICT ? 0 : VERDICT__SKIPPED + 1;
    if (flaw == COUNTER_OUTSIDE_MODULE)
        draft.counts->modules[1]->counts.data[0]++;
    if (flaw == SHORT_MODULE_ID)
        draft.counts->modules[1]->id.len--;
    Delta *delta = seal(draft);
    if (flaw == RESULTS_ARE_NO_LZ4)
        delta->results.len--;
    if (flaw == COUNTS_ARE_NO_MESSAGE)
        replace(&delta->counts, pack_bytes(LITERAL("\xff")));
    if (flaw == HIT_SETS_ARE_NO_MESSAGE)
        delta->hit_sets = pack_bytes(LITERAL("\xff"));
    if (flaw == DAMAGED_PROBE_MAP)
        delta->probe_map = pack_bytes(LITERAL("\1\0\0\0"));
    return delta;
}

typedef struct {
    const char *name;
    Flaw flaw;
    const char *reason;
    const char *states; /* tests go back to the queue at once if it is clear which are meant */
} FlawCase;

static const FlawCase flaw_cases[] = {
    {"results-are-no-lz4", RESULTS_ARE_NO_LZ4, "lz4 data is damaged", "DLL"},
    {"no-test", NO_TEST, "a delta names no test", "DLL"},
    {"unknown-test", UNKNOWN_TEST, "a delta names test 3 of 3, or names it twice", "DLL"},
    {"test-twice", TEST_TWICE, "a delta names test 1 of 3, or names it twice", "DLL"},
    {"no-verdict", NO_VERDICT, "a delta has the unknown verdict 0", "DLL"},
    {"newer-verdict", NEWER_VERDICT, "a delta has the unknown verdict 4", "DLL"},
    {"counts", COUNTS_ARE_NO_MESSAGE, "a Counts message is malformed", "DQQ"},
    {"counter", COUNTER_OUTSIDE_MODULE,
     "its 5 bytes of counts are damaged, or are not those of module *", "DQQ"},
    {"module-id", SHORT_MODULE_ID, "a delta names a module by an id of 15 bytes", "DQQ"},
    {"hit-sets", HIT_SETS_ARE_NO_MESSAGE, "a HitSets message is malformed", "DQQ"},
    {"hit-set", HIT_SET_OF_OTHER_TEST, "a delta tells what another one's test reached", "DQQ"},
    {"probe", PROBE_OUTSIDE_PROBE_MAP, "what test 2 reached does not fit its probe map", "DQQ"},
    {"probe-map", DAMAGED_PROBE_MAP,
     "a module's probe map is damaged, or of another version of covfarm", "DQQ"},
};

static void test_flawed_delta(Rig *rig, const void *data) {
    const FlawCase *flawed = data;
    assert_receipt(ask(rig, SENDER, new_flawed_delta(rig, flawed->flaw)), OUTCOME__REFUSED,
                   flawed->reason);
    assert_tests(rig, flawed->states);
    g_autofree char *blame = g_strconcat("it sent malformed data: ", flawed->reason, NULL);
    assert_matches(unfit_reason(rig), blame);
    g_autoptr(GArray) probe_maps = store_used_probe_maps(rig->store, JOB);
    g_assert_cmpuint(probe_maps->len, ==, 0);
}

static void test_delta_of_another_worker(Rig *rig, const void *unused G_GNUC_UNUSED) {
    assert_receipt(ask(rig, OTHER, new_delta(rig, 1, 2)), OUTCOME__REFUSED,
                   "a lease behind it has ended");
    assert_tests(rig, "DLL");
    assert_receipt(ask(rig, SENDER, new_delta(rig, 1, 2)), OUTCOME__ACCEPTED, "");
    assert_tests(rig, "DDD");
    assert_receipt(ask(rig, SENDER, new_delta(rig, 1, 2)), OUTCOME__REFUSED, "the job is over");
    assert_tests(rig, "DDD");
}

static void test_probe_map_is_asked_for_once(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_autoptr(GBytes) probe_map = new_probe_map(rig);
    ContentHash id = content_hash(bytes_of(probe_map));
    Bytes probes = LITERAL("\0\1\1");
    const Outcome outcomes[] = {OUTCOME__SEND_PROBE_MAP, OUTCOME__LATER};
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        Delta *bare = new_tracked_delta(rig, 2, probes);
        replace(&bare->probe_map, (ProtobufCBinaryData){0});
        assert_receipt(ask(rig, SENDER, bare), outcomes[i], "");
        assert_bytes(BYTES_OF_FIELD(rig->reply->receipt->module), ((Bytes){id.bytes, sizeof id}));
        assert_tests(rig, "DLL");
    }
    assert_receipt(ask(rig, SENDER, new_tracked_delta(rig, 2, probes)), OUTCOME__ACCEPTED, "");
    assert_tests(rig, "DDD");
    g_autoptr(GBytes) stored = store_hit_set(rig->store, JOB, &id, 2);
    assert_bytes(bytes_of(stored), probes);
}

/* ---- Other requests ---- */

static void test_senseless_requests(Rig *rig, const void *unused G_GNUC_UNUSED) {
    const uint32_t slots[][2] = {{0, 0}, {4097, 0}, {2, 3}};
    for (size_t i = 0; i < G_N_ELEMENTS(slots); i++)
        assert_refusal(ask(rig, SENDER, new_poll(rig, slots[i][0], slots[i][1])),
                       REFUSAL_KIND__BAD_REQUEST, "a worker has from 1 to 4096 slots");
    Submit *submit = new_submit(2);
    g_clear_pointer(&submit->spec->capture, message_free);
    assert_refusal(ask(rig, 0, submit), REFUSAL_KIND__BAD_REQUEST,
                   "the job is not fully described");
    assert_refusal(ask(rig, 0, NULL), REFUSAL_KIND__BAD_REQUEST,
                   "covfarm * does not know this request");
    g_assert_true(store_lacks_job(rig->store, JOB + 1));
    assert_tests(rig, "DLL");
}

static void test_full_queue(Rig *rig, const void *unused G_GNUC_UNUSED) {
    for (uint64_t job = JOB + 1; job <= 1000; job++)
        g_assert_cmpuint(ask(rig, 0, new_submit(job))->job_status->id, ==, job);
    assert_refusal(ask(rig, 0, new_submit(1001)), REFUSAL_KIND__DENIED,
                   "the queue is full, at its limit of 1000 jobs");
    g_assert_true(store_lacks_job(rig->store, 1001));
    g_assert_cmpuint(ask(rig, 0, new_submit(7))->job_status->id, ==, 7); /* a repeat */
}

/* ---- The store ---- */

typedef struct {
    const char *name;
    const char *sql;
    const char *message;
} StoreDamage;

/* Each changes the last bit of a blob, which leaves most of them well formed. */
#define FLIP(table, column) "UPDATE " table " SET " column " = flip(" column ")"
#define NOT_WRITTEN(type) "a stored " type " record is not what was written"
#define NO_MODULE "a module is missing, or its counts do not fit it"
#define MISMATCH "the counts are not those of the tests that have results"

static const StoreDamage store_damages[] = {
    {"spec", FLIP("jobs", "spec"), NOT_WRITTEN("JobSpec")},
    {"nonce", "UPDATE jobs SET nonce = 3", NOT_WRITTEN("JobSpec")},
    {"listing", FLIP("listings", "listing"), NOT_WRITTEN("Listing")},
    {"no-listing", "DELETE FROM listings", "the results do not fit the list of tests"},
    {"results", FLIP("entries", "results"), NOT_WRITTEN("Results")},
    {"no-results", "DELETE FROM entries", MISMATCH},
    {"counts", FLIP("counts", "counts"), NOT_WRITTEN("Counts")},
    {"no-counts", "DELETE FROM counts", MISMATCH},
    {"counts-of-another-job", "UPDATE counts SET job = 3", MISMATCH},
    {"counts-twice", "INSERT INTO counts SELECT * FROM counts", MISMATCH},
    {"module", FLIP("module_pieces", "data"), NO_MODULE},
    {"no-module", "DELETE FROM modules", NO_MODULE},
};

static void flip(sqlite3_context *call, int count G_GNUC_UNUSED, sqlite3_value **arguments) {
    int size = sqlite3_value_bytes(arguments[0]);
    uint8_t *blob = g_memdup2(sqlite3_value_blob(arguments[0]), (size_t)size);
    blob[size - 1] ^= 1;
    sqlite3_result_blob(call, blob, size, g_free);
}

static bool restart_after(Rig *rig, const char *sql, GError **error) {
    g_clear_pointer(&rig->coordinator, coordinator_free);
    g_auto(Rows) any = database_read(rig->store, "SELECT 1");
    sqlite3_create_function(sqlite3_db_handle(any.statement), "flip", 1, SQLITE_UTF8, NULL, flip,
                            NULL, NULL);
    database_write(rig->store, sql);
    g_assert_true(database_commit(rig->store, NULL));
    rig->coordinator = coordinator_new(policy, rig->store, NULL, keep_reply, NOW, error);
    return rig->coordinator != NULL;
}

/* Going on without what was acknowledged would give a wrong profile. */
static void test_damage_costs_its_job(Rig *rig, const void *data) {
    const StoreDamage *damage = data;
    g_assert_true(restart_after(rig, damage->sql, NULL));
    JobQuery *query = MESSAGE_NEW(job_query);
    query->job = JOB;
    const JobStatus *lost = ask(rig, 0, query)->job_status;
    g_assert_cmpint(lost->state, ==, JOB_STATE__DONE);
    g_assert_cmpuint(lost->exit_code, ==, JOB_INCOMPLETE);
    g_assert_cmpuint(lost->n_artifacts, ==, 0);
    g_autofree char *verdict = g_strconcat(
        "job 1 is lost, because :memory: is damaged: ", damage->message, "; submit it again", NULL);
    g_assert_cmpstr(lost->verdict, ==, verdict);
    g_assert_cmpuint(ask(rig, 0, new_submit(2))->job_status->id, ==, JOB + 1);
}

static void test_a_damaged_lease_only_runs_again(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_assert_true(restart_after(rig, "UPDATE leases SET tests = x'0100000010ff'", NULL));
    assert_tests(rig, "DQQ");
}

static void test_a_store_without_a_table_is_refused(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_autoptr(GError) error = NULL;
    g_assert_false(restart_after(rig, "DROP TABLE counts", &error));
    assert_refused(error, ":memory:: no such table: counts");
}

/* The worker has another job of this number open, from before a restore. */
static void test_a_job_is_known_by_its_identity(Rig *rig, const void *unused G_GNUC_UNUSED) {
    Poll *poll = new_poll(rig, TESTS, TESTS);
    MESSAGE_APPEND(poll, open_jobs, JOB);
    MESSAGE_APPEND(poll, open_identities, job_identity(77));
    const Grant *grant = ask(rig, SENDER, poll)->grant;
    g_assert_cmpuint(grant->n_ended_jobs, ==, 1);
    g_assert_cmpuint(grant->n_jobs, ==, 1);
    g_assert_cmpuint(grant->jobs[0]->identity, ==, job_identity(1));
}

typedef void Step(Rig *rig, const void *data);

static void add(const char *group, const char *name, Step *set_up, Step *test, const void *data) {
    g_autofree char *path = g_strdup_printf("/%s/%s", group, name);
    g_test_add(path, Rig, data, set_up, test, tear_down);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    log_set_level(LOG_LEVEL_SILENT);
    add("listing", "malformed", until_listing, test_malformed_listing, NULL);
    add("listing", "unwanted", until_listing, test_unwanted_listing, NULL);
    add("module", "stray-pieces", until_upload, test_stray_pieces, NULL);
    add("module", "wrong", until_upload, test_wrong_module_is_asked_for_again, NULL);
    add("delta", "of-another-worker", until_one_is_done, test_delta_of_another_worker, NULL);
    add("delta", "probe-map", until_one_is_done, test_probe_map_is_asked_for_once, NULL);
    add("damaged-store", "lease", until_one_is_done, test_a_damaged_lease_only_runs_again, NULL);
    add("damaged-store", "no-table", until_one_is_done, test_a_store_without_a_table_is_refused,
        NULL);
    add("request", "identity", until_one_is_done, test_a_job_is_known_by_its_identity, NULL);
    add("request", "senseless", until_one_is_done, test_senseless_requests, NULL);
    add("request", "full-queue", until_listing, test_full_queue, NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(flaw_cases); i++)
        add("flawed-delta", flaw_cases[i].name, until_one_is_done, test_flawed_delta,
            &flaw_cases[i]);
    for (size_t i = 0; i < G_N_ELEMENTS(store_damages); i++)
        add("damaged-store", store_damages[i].name, until_one_is_done, test_damage_costs_its_job,
            &store_damages[i]);
    return g_test_run();
}
