/* What the coordinator forgets of shipped trees, and what it refuses to take. */
#include "coordinator/store/tree_store.h"
#include "shared/base/log.h"
#include "shared/job/packed.h"
#include "shared/tree/object.h"
#include "tests/unit/checks.h"

static TreeStore *store; /* it lasts as long as the process */

/* Takes the body over. */
static Reply *ask(void *body, Millis now) {
    g_autoptr(Request) request = request_new(body);
    g_autoptr(GArray) needed = id_array_new();
    return tree_store_answer(store, request, needed, now);
}

static Reply *upload(Bytes plain, Millis now) {
    ObjectUpload *body = MESSAGE_NEW(object_upload);
    MESSAGE_APPEND(body, objects, pack_bytes(plain));
    return ask(body, now);
}

static ContentHash put(Object object, Millis now, bool taken) {
    g_autoptr(GBytes) plain = object_encode(object);
    g_autoptr(Reply) reply = upload(bytes_of(plain), now);
    g_assert_cmpint(reply->body_case, ==, REPLY__BODY_OBJECTS_LACKING);
    g_assert_cmpuint(reply->objects_lacking->n_places, ==, !taken);
    return content_hash(bytes_of(plain));
}

static ContentHash put_chunk(Bytes text, Millis now) {
    return put((Object){.kind = OBJECT_CHUNK, .payload = text}, now, true);
}

static Object file_of(const ContentHash *chunk) {
    return (Object){.kind = OBJECT_FILE, .parts = chunk, .part_count = 1};
}

static Reply *query(const ContentHash *id, size_t size, Millis now) {
    ObjectQuery *body = MESSAGE_NEW(object_query);
    body->ids = message_bytes(id, size);
    return ask(body, now);
}

/* This counts as a use. */
static bool has(ContentHash id, Millis now) {
    g_autoptr(Reply) reply = query(&id, sizeof id, now);
    return reply->objects_lacking->n_places == 0;
}

static void test_expiry_spares_what_is_used_or_needed(void) {
    ContentHash forgotten = put_chunk(LITERAL("forgotten"), 1);
    ContentHash forgotten_file = put(file_of(&forgotten), 1, true);
    ContentHash of_job = put_chunk(LITERAL("of an open job"), 1);
    ContentHash job_file = put(file_of(&of_job), 1, true);
    ContentHash of_recent = put_chunk(LITERAL("of a file that is asked about later"), 1);
    ContentHash recent_file = put(file_of(&of_recent), 1, true);
    g_assert_true(has(recent_file, 5));

    g_autoptr(GArray) needed = id_array_new();
    g_array_append_val(needed, job_file);
    tree_store_expire(store, needed, 5);
    g_assert_true(has(job_file, 6) && has(of_job, 6));
    g_assert_true(has(recent_file, 6) && has(of_recent, 6));
    g_assert_false(has(forgotten_file, 6) || has(forgotten, 6));
}

static void test_refusals(void) {
    ContentHash absent = {{1}};
    g_assert_false(has(put(file_of(&absent), 1, false), 1));
    g_autoptr(Reply) malformed = upload(LITERAL("\x09\0"), 1);
    g_assert_cmpstr(malformed->refusal->message, ==, "an object of the tree is malformed");
    g_assert_false(has(content_hash(LITERAL("\x09\0")), 1));
    g_autoptr(Reply) cut = query(&absent, sizeof absent - 1, 1);
    g_assert_cmpstr(cut->refusal->message, ==, "the list of objects is malformed or too long");
}

int main(int argc, char **argv) {
    g_test_init(&argc, &argv, NULL);
    log_set_level(LOG_LEVEL_SILENT);
    store = tree_store_open(":memory:", 1 << 20, NULL);
    g_test_add_func("/tree-store/expiry", test_expiry_spares_what_is_used_or_needed);
    g_test_add_func("/tree-store/refusals", test_refusals);
    return g_test_run();
}
