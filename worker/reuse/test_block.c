#include "worker/reuse/test_block.h"

#include "worker/reuse/count_model.h"
#include "worker/reuse/packing.h"

struct TestModel {
    ContentHash block;
    size_t size;
    GBytes *inputs;
    GHashTable *counts; /* a module's path to its CountModel */
};

TestModel *test_model_new(const ReusableTest *test, const ContentHash *block) {
    TestModel *model = g_atomic_rc_box_new(TestModel);
    *model = (TestModel){
        *block, reusable_test__get_packed_size(test),
        g_bytes_new(test->inputs.data, test->inputs.len),
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)count_model_free)};
    for (size_t i = 0; i < test->n_modules; i++)
        g_hash_table_insert(model->counts, g_strdup(test->modules[i]->path),
                            count_model_new(BYTES_OF_FIELD(test->modules[i]->counts)));
    return model;
}

TestModel *test_model_ref(TestModel *model) {
    return g_atomic_rc_box_acquire(model);
}

static void model_clear(void *data) {
    TestModel *model = data;
    g_bytes_unref(model->inputs);
    g_hash_table_unref(model->counts);
}

void test_model_unref(TestModel *model) {
    g_atomic_rc_box_release_full(model, model_clear);
}

const ContentHash *test_model_block(const TestModel *model) {
    return &model->block;
}

size_t test_model_size(const TestModel *model) {
    return model->size;
}

typedef GBytes *Recoder(const CountModel *model, Bytes counts);

static bool recode(ReusableTest *test, const TestModel *model, Recoder *recoder) {
    for (size_t i = 0; model && i < test->n_modules; i++) {
        ProtobufCBinaryData *counts = &test->modules[i]->counts;
        const CountModel *own = g_hash_table_lookup(model->counts, test->modules[i]->path);
        if (!own)
            continue;
        GBytes *recoded = recoder(own, BYTES_OF_FIELD(*counts));
        if (!recoded)
            return false;
        g_free(counts->data);
        counts->data = g_bytes_unref_to_data(recoded, &counts->len);
    }
    return true;
}

static Bytes primer_of(const TestModel *model) {
    return model ? bytes_of(model->inputs) : (Bytes){0};
}

GBytes *test_block_pack(const ReusableTest *test, const TestModel *model) {
    g_autoptr(ReusableTest) shrunk = message_copy(test);
    recode(shrunk, model, count_model_shrink);
    g_autoptr(GBytes) content = message_pack(shrunk);
    return packing_pack(bytes_of(content), model ? &model->block : NULL, primer_of(model));
}

ReusableTest *test_block_unpack(Bytes block, const TestModel *model) {
    g_autoptr(GBytes) content = packing_unpack(block, primer_of(model));
    g_autoptr(ReusableTest) test =
        content ? message_unpack(&reusable_test__descriptor, bytes_of(content).data,
                                 bytes_of(content).size)
                : NULL;
    return test && recode(test, model, count_model_expand) ? g_steal_pointer(&test) : NULL;
}
