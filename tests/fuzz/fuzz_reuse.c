/* What a bundle keeps for reuse: blocks, the index, shrunk counts, and layouts with their counts.
 */
#include "coverage/bundle/reuse_index.h"
#include "tests/fuzz/support.h"
#include "worker/reuse/count_model.h"
#include "worker/reuse/moves.h"
#include "worker/reuse/packing.h"

enum {
    MOST_PLACES = 1 << 16 /* a layout of more is valid, but slow to try */
};

static void check_packing(Bytes input) {
    ContentHash model;
    packing_model(input, &model);
    g_autoptr(GBytes) block = packing_pack(input, &(ContentHash){{1}}, input);
    g_autoptr(GBytes) content = packing_unpack(bytes_of(block), input);
    g_assert_true(bytes_equal(bytes_of(content), input));
}

/* Whatever expands can be shrunk, and then expands to the same. */
static void check_model(Bytes model_counts, Bytes shrunk) {
    g_autoptr(CountModel) model = count_model_new(model_counts);
    g_autoptr(GBytes) counts = count_model_expand(model, shrunk);
    if (!counts)
        return;
    g_autoptr(GBytes) shrunk_again = count_model_shrink(model, bytes_of(counts));
    g_autoptr(GBytes) same = count_model_expand(model, bytes_of(shrunk_again));
    g_assert_true(same && g_bytes_equal(counts, same));
}

/* Counts that have moved once fit the layout, so moving them within it succeeds again. */
static void check_moves(Bytes encoding, Bytes counts) {
    g_autoptr(Layout) layout = layout_decode(encoding);
    if (!layout ||
        (layout->shape.counters | layout->shape.bitmap_bytes | layout->shape.sites) > MOST_PLACES)
        return;
    g_autoptr(GBytes) encoded = layout_encode(layout);
    g_autoptr(Layout) same = layout_decode(bytes_of(encoded));
    g_autoptr(Moves) moves = moves_new(layout, same);
    Change change;
    g_autoptr(GBytes) moved = moves_apply(moves, counts, &change);
    g_assert_true(moved ? change.kind == CHANGE_NONE : change.kind != CHANGE_NONE);
    g_autoptr(GBytes) again = moved ? moves_apply(moves, bytes_of(moved), &change) : NULL;
    g_assert_true(!moved || g_bytes_equal(moved, again));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    Bytes input = {data, size};
    Bytes first;
    Bytes second;
    fuzz_split(input, &first, &second);
    check_packing(second);
    message_free(reuse_index_decode(second));
    check_model(first, second);
    check_moves(first, second);
    return 0;
}
