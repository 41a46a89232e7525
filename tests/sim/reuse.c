#include "tests/sim/reuse.h"

#include "coordinator/store/block_store.h"
#include "shared/base/reader.h"

enum {
    SHARED_BLOCK = 64 /* a block's content is its number; a test's is the test's index */
};

bool reuse_is_possible(const Machine *machine, const SimTest *test, const TestCase *listed) {
    size_t place = (size_t)(machine - machine->world->machines);
    return machine->world->scenario.reuses && test->verdict == VERDICT__PASSED &&
           !test->kills_worker && listed->earlier_attempts == 0 && (listed->index + place) % 3 != 0;
}

static ContentHash hash_of(uint8_t number) {
    return content_hash((Bytes){&number, 1});
}

void reuse_keep(TestResult *result) {
    const ContentHash hashes[] = {hash_of(result->index % SHARED_BLOCK), hash_of(SHARED_BLOCK)};
    result->reuse_blocks = message_bytes(hashes, sizeof hashes);
}

GBytes *reuse_block(const ContentHash *hash) {
    for (unsigned number = 0; number <= SHARED_BLOCK; number++) {
        ContentHash own = hash_of((uint8_t)number);
        if (content_hash_equal(&own, hash))
            return g_bytes_new(&(uint8_t){(uint8_t)number}, 1);
    }
    return NULL;
}

typedef struct {
    Store *store;
    uint32_t reused;
    uint32_t missing_blocks;
} Census;

static bool count_entry(const Entry *entry, void *context) {
    Census *census = context;
    for (size_t i = 0; i < entry->results->n_results; i++) {
        const TestResult *result = entry->results->results[i];
        census->reused += result->reused;
        Reader hashes = reader_of(BYTES_OF_FIELD(result->reuse_blocks));
        uint64_t size;
        for (ContentHash hash; content_hash_from_bytes(reader_take(&hashes, sizeof hash), &hash);)
            census->missing_blocks += !store_block_sizes(census->store, &hash, &size, &size);
    }
    return true;
}

void reuse_verify(World *world, const Job *job, const Job *stored) {
    Census census = {.store = world->site.store};
    store_each_entry(census.store, job->record.id, count_entry, &census);
    if (job->reused_count != census.reused || stored->reused_count != census.reused)
        world_violate(world, "%u tests are said to be reused, and %u are", job->reused_count,
                      census.reused);
    if (census.missing_blocks > 0 && !world->has_lost_blocks)
        world_violate(world, "%u blocks of reusable tests are not stored", census.missing_blocks);
}
