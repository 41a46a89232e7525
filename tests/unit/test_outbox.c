/* What a worker does with collected counts and replies that tests/sim never gives it. */
#include "shared/base/error.h"
#include "shared/base/log.h"
#include "shared/job/packed.h"
#include "tests/unit/checks.h"
#include "tests/unit/synthetic_module.h"
#include "worker/core/outbox.h"

enum {
    JOB = 1,
    LEASE = 5,
    TESTS = 2,
};

#define ONE_COUNT LITERAL("\1\1\0\0\0")

typedef struct {
    Host host; /* first, so that the callbacks find the rest */
    Leases leases;
    Sender sender;
    Outbox *outbox;
    Module *module; /* NULL if its file is gone */
    ContentHash module_id;
    Request *sent; /* the latest */
    Millis now;
} Rig;

static void keep_request(Host *host, uint64_t tag G_GNUC_UNUSED, const Request *request,
                         Millis timeout G_GNUC_UNUSED) {
    ((Rig *)host)->sent = message_copy(request);
}

static Module *load_module(Host *host, uint64_t job G_GNUC_UNUSED,
                           const ContentHash *id G_GNUC_UNUSED, GError **error) {
    Module *module = ((Rig *)host)->module;
    if (!module)
        fail(error, ERROR_FAILED, "the module is gone");
    return module ? module_ref(module) : NULL;
}

static GBytes *lose_probe_map(Host *host G_GNUC_UNUSED, uint64_t job G_GNUC_UNUSED,
                              const ContentHash *id G_GNUC_UNUSED, GError **error) {
    fail(error, ERROR_FAILED, "the probe map is gone");
    return NULL;
}

static void use_module(Rig *rig, size_t functions) {
    g_autofree uint32_t *sizes = g_new(uint32_t, functions);
    for (size_t i = 0; i < functions; i++)
        sizes[i] = 1;
    g_clear_pointer(&rig->module, module_unref);
    rig->module = synthetic_module("a_function_with_a_rather_long_name_", sizes, functions);
    rig->module_id = *module_id(rig->module);
}

static void set_up(Rig *rig, const void *unused G_GNUC_UNUSED) {
    rig->host =
        (Host){.send = keep_request, .load_module = load_module, .load_probe_map = lose_probe_map};
    leases_init(&rig->leases);
    TestCase test = TEST_CASE__INIT;
    Shard shard = SHARD__INIT;
    shard.job = JOB;
    shard.lease = LEASE;
    shard.n_tests = TESTS;
    shard.tests = (TestCase *[TESTS]){&test, &test};
    leases_add(&rig->leases, &shard);
    rig->sender = (Sender){.host = &rig->host, .leases = &rig->leases, .worker_name = "node"};
    rig->outbox = outbox_new(&rig->sender, JOB);
    use_module(rig, 1);
}

static void tear_down(Rig *rig, const void *unused G_GNUC_UNUSED) {
    outbox_free(rig->outbox);
    leases_clear(&rig->leases);
    g_clear_pointer(&rig->module, module_unref);
    message_free(rig->sent);
}

static void add_use(const Rig *rig, Finished *finished, Bytes counts) {
    ModuleUse *use = MESSAGE_NEW(module_use);
    use->id = message_bytes(&rig->module_id, sizeof rig->module_id);
    use->counts = message_bytes(counts.data, counts.size);
    MESSAGE_APPEND(finished->collected, modules, use);
}

static Finished *new_pass(const Rig *rig, uint32_t test) {
    Finished *finished = MESSAGE_NEW(finished);
    finished->result = MESSAGE_NEW(test_result);
    finished->result->index = test;
    finished->result->verdict = VERDICT__PASSED;
    finished->collected = MESSAGE_NEW(collected);
    add_use(rig, finished, ONE_COUNT);
    return finished;
}

static bool add(Rig *rig, Finished *finished, GError **error) {
    const Task *task = leases_find(&rig->leases, finished->result->index + 1);
    return outbox_add_result(rig->outbox, task, finished, rig->now, error);
}

/* What it sends now, or NULL. */
static const Request *advance(Rig *rig) {
    g_clear_pointer(&rig->sent, message_free);
    g_assert_true(outbox_advance(rig->outbox, true, rig->now, NULL));
    return rig->sent;
}

static bool answer(Rig *rig, Outcome outcome, GError **error) {
    Receipt *receipt = MESSAGE_NEW(receipt);
    receipt->outcome = outcome;
    receipt->module = message_bytes(&rig->module_id, sizeof rig->module_id);
    g_autoptr(Reply) reply = reply_new(receipt);
    return outbox_hear_reply(rig->outbox, reply, rig->now, error);
}

static void assert_sends_first_test_alone(Rig *rig) {
    const Request *request = advance(rig);
    g_assert_nonnull(request);
    g_assert_cmpint(request->body_case, ==, REQUEST__BODY_DELTA);
    g_autoptr(Results) results =
        unpack_message(&results__descriptor, BYTES_OF_FIELD(request->delta->results), NULL);
    g_assert_cmpuint(results->n_results, ==, 1);
    g_assert_cmpuint(results->results[0]->index, ==, 0);
    g_autoptr(Counts) counts =
        unpack_message(&counts__descriptor, BYTES_OF_FIELD(request->delta->counts), NULL);
    g_assert_cmpuint(counts->n_modules, ==, 1);
    assert_bytes(BYTES_OF_FIELD(counts->modules[0]->counts), ONE_COUNT);
    g_assert_cmpuint(request->delta->hit_sets.len, ==, 0);
}

static void assert_sends_piece(Rig *rig, size_t offset) {
    const Request *request = advance(rig);
    g_assert_nonnull(request);
    g_assert_cmpint(request->body_case, ==, REQUEST__BODY_MODULE_PIECE);
    g_assert_cmpuint(request->module_piece->offset, ==, offset);
    Bytes whole = bytes_of(module_encoding(rig->module));
    ProtobufCBinaryData packed =
        pack_bytes((Bytes){whole.data + offset, MIN(PIECE_SIZE, whole.size - offset)});
    assert_bytes(BYTES_OF_FIELD(request->module_piece->data), BYTES_OF_FIELD(packed));
    g_free(packed.data);
}

static void assert_first_test_is_settled(Rig *rig) {
    g_assert_true(outbox_is_empty(rig->outbox));
    g_assert_null(advance(rig));
    g_assert_null(leases_find(&rig->leases, 1));
    g_assert_nonnull(leases_find(&rig->leases, 2));
}

static void test_bad_collected_adds_nothing(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_assert_true(add(rig, new_pass(rig, 0), NULL));
    g_autoptr(GError) error = NULL;

    Finished *finished = new_pass(rig, 1);
    add_use(rig, finished, LITERAL("\2\1\0\0\0"));
    g_assert_false(add(rig, finished, &error));
    assert_refused(error, "its 5 bytes of counts are damaged, or are not those of module *");

    finished = new_pass(rig, 1);
    HitSet *hit_set = MESSAGE_NEW(hit_set);
    hit_set->probe_map = message_bytes(&(ContentHash){{1}}, sizeof(ContentHash));
    MESSAGE_APPEND(finished->collected, hit_sets, hit_set);
    g_assert_false(add(rig, finished, &error));
    assert_refused(error, "the probe map is gone");

    finished = new_pass(rig, 1);
    g_clear_pointer(&rig->module, module_unref);
    rig->module_id.bytes[0]++;
    add_use(rig, finished, ONE_COUNT);
    g_assert_false(add(rig, finished, &error));
    assert_refused(error, "the module is gone");

    assert_sends_first_test_alone(rig);
}

static void test_bad_request_is_not_repeated(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_assert_true(add(rig, new_pass(rig, 0), NULL));
    assert_sends_first_test_alone(rig);
    g_autoptr(Reply) reply = reply_refusal(REFUSAL_KIND__BAD_REQUEST, "the request is malformed");
    g_autoptr(GError) error = NULL;
    g_assert_false(outbox_hear_reply(rig->outbox, reply, rig->now, &error));
    assert_refused(error, "the coordinator refused a delivery: the request is malformed");
    assert_first_test_is_settled(rig);
}

static void test_refused_module_is_not_repeated(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_assert_true(add(rig, new_pass(rig, 0), NULL));
    assert_sends_first_test_alone(rig);
    g_assert_true(answer(rig, OUTCOME__SEND_MODULE, NULL));
    assert_sends_piece(rig, 0);
    g_autoptr(GError) error = NULL;
    g_assert_false(answer(rig, OUTCOME__REFUSED, &error));
    assert_refused(error, "a module's names and records take 0 MiB, over the limit of 1024 MiB");
    assert_first_test_is_settled(rig);
}

static void test_interrupted_upload_starts_again(Rig *rig, const void *unused G_GNUC_UNUSED) {
    use_module(rig, 40000);
    g_assert_cmpuint(g_bytes_get_size(module_encoding(rig->module)) / PIECE_SIZE, ==, 1);
    g_assert_true(add(rig, new_pass(rig, 0), NULL));
    const Outcome second_piece[] = {OUTCOME__LATER, OUTCOME__ACCEPTED};
    for (size_t i = 0; i < G_N_ELEMENTS(second_piece); i++) {
        assert_sends_first_test_alone(rig);
        g_assert_true(answer(rig, OUTCOME__SEND_MODULE, NULL));
        assert_sends_piece(rig, 0);
        g_assert_true(answer(rig, OUTCOME__ACCEPTED, NULL));
        assert_sends_piece(rig, PIECE_SIZE);
        g_assert_true(answer(rig, second_piece[i], NULL));
    }
    assert_sends_first_test_alone(rig);
    g_assert_true(answer(rig, OUTCOME__ACCEPTED, NULL));
    assert_first_test_is_settled(rig);
}

static void test_senseless_answer_keeps_the_delta(Rig *rig, const void *unused G_GNUC_UNUSED) {
    g_assert_true(add(rig, new_pass(rig, 0), NULL));
    rig->module_id.bytes[0]++; /* of nothing that it has */
    const Outcome outcomes[] = {OUTCOME__SEND_MODULE, OUTCOME__SEND_PROBE_MAP, 99};
    for (size_t i = 0; i < G_N_ELEMENTS(outcomes); i++) {
        assert_sends_first_test_alone(rig);
        g_assert_true(answer(rig, outcomes[i], NULL));
        g_assert_null(advance(rig));
        rig->now += SECONDS(1);
    }
    assert_sends_first_test_alone(rig);
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    log_set_level(LOG_LEVEL_SILENT);
#define ADD(path, test) g_test_add(path, Rig, NULL, set_up, test, tear_down)
    ADD("/outbox/bad-counts", test_bad_collected_adds_nothing);
    ADD("/outbox/bad-request", test_bad_request_is_not_repeated);
    ADD("/outbox/refused-module", test_refused_module_is_not_repeated);
    ADD("/outbox/interrupted-upload", test_interrupted_upload_starts_again);
    ADD("/outbox/senseless-answer", test_senseless_answer_keeps_the_delta);
    return g_test_run();
}
