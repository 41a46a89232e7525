/* Value profiles: what each indirect call, memory operation or vtable load saw, and how often. */
#pragma once

#include "shared/profile/format.h"

typedef struct {
    uint64_t value;
    uint64_t count;
} SiteValue;

/* A site is NULL, or an array of SiteValue with distinct values in rising order. Adds `weight`
 * times some values, which may come in any order and may repeat. Nothing is ever cut. */
void site_add(GArray **site, const SiteValue *values, size_t count, uint64_t weight);
void site_add_site(GArray **site, const GArray *other, uint64_t weight);

/* Values whose counts come to nothing are removed. */
void site_subtract(GArray **site, const GArray *other);

/* The values of one record, as raw and indexed files hold them. */
typedef struct {
    Bytes site_sizes[VALUE_KINDS]; /* one byte for each site: how many values it has */
    Bytes values[VALUE_KINDS];     /* pairs of u64, site after site */
} ValueBlock;

/* Returns false for a bad block; `reader` fails too only if the block runs past its end. */
bool value_block_read(Reader *reader, ValueBlock *block);

/* Takes the next `count` values from a reader over ValueBlock.values. */
void site_values_read(Reader *reader, SiteValue *values, size_t count);

/* Appends a block with the first `kinds` kinds of a record's sites, each cut to its most frequent
 * values. */
void value_block_write(GString *out, const uint16_t site_counts[static VALUE_KINDS],
                       GArray *const *sites, unsigned kinds);

/* The size of what value_block_write appends. */
size_t value_block_size(const uint16_t site_counts[static VALUE_KINDS], GArray *const *sites,
                        unsigned kinds);
