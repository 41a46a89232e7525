/* Reads and writes the first list of encoded counts (counter_sum.h): the counters that are set.
 *
 * A test of llc has 35,000 of them, and a job that reuses its tests does little else than pass them
 * along. So a short pair (counter_pair.h) is handled as one word, without a branch. Keep a reader
 * or a writer in a local variable, so that it can stay in registers. */
#pragma once

#include "shared/base/writer.h"
#include "shared/profile/counter_pair.h"

#define COUNTER_LIST_INLINE G_ALWAYS_INLINE static inline

enum {
    COUNTER_WINDOW_SIZE = 64
};

typedef struct {
    Reader reader; /* is past the list once that has ended */
    uint32_t limit;
    uint64_t place; /* this and `count` are those of the counter that was read last */
    uint64_t count;
    /* The reader looks at a window of bytes at once, and notes where their numbers end. It then
     * knows where the next pair begins without waiting for the one in hand to be decoded. */
    size_t window; /* the offset of the bytes that `ends` stands for */
    uint64_t ends; /* one bit for each unread byte of the window that ends a number */
} CounterReader;

/* A place at `limit` or beyond will fail the reader. */
COUNTER_LIST_INLINE CounterReader counter_reader_of(Bytes counts, uint32_t limit) {
    return (CounterReader){.reader = reader_of(counts), .limit = limit, .place = UINT64_MAX};
}

COUNTER_LIST_INLINE void counter_reader_look_ahead(CounterReader *list) {
    list->window = list->reader.offset;
    list->ends = 0;
    if (reader_left(&list->reader) < COUNTER_WINDOW_SIZE + sizeof(uint32_t))
        return;
    Reader ahead = reader_of((Bytes){list->reader.bytes.data + list->window, COUNTER_WINDOW_SIZE});
#pragma GCC unroll 8
    for (unsigned bit = 0; bit < COUNTER_WINDOW_SIZE; bit += 8) {
        uint64_t top_bits = ~reader_u64(&ahead) & 0x8080808080808080;
        list->ends |= top_bits * 0x0002040810204081 >> 56 << bit; /* gathers them in one byte */
    }
}

/* Reads a pair of up to four bytes whose step takes one. Leaves any other unread. */
COUNTER_LIST_INLINE bool counter_reader_next_short(CounterReader *list) {
    if (G_UNLIKELY(!(list->ends & (list->ends - 1))))
        counter_reader_look_ahead(list);
    uint64_t ends = list->ends & (list->ends - 1);
    if (G_UNLIKELY(!ends))
        return false;
    uint32_t word; /* a window is followed by at least four more bytes */
    memcpy(&word, list->reader.bytes.data + list->reader.offset, sizeof word);
    word = GUINT32_FROM_LE(word);
    uint32_t step = word & 0xff;
    uint32_t count_ends = ~word & 0x80808000;
    if (G_UNLIKELY(step - 1 >= 0x7f || !count_ends || list->place + step >= list->limit))
        return false;
    word &= count_ends ^ (count_ends - 1);
    list->place += step;
    list->count = (word >> 8 & 0x7f) | (word >> 9 & 0x7f << 7) | (word >> 10 & 0x7f << 14);
    list->reader.offset = list->window + (unsigned)__builtin_ctzll(ends) + 1;
    list->ends = ends & (ends - 1);
    return true;
}

/* Returns false at the end of the list, or if the reader fails. */
COUNTER_LIST_INLINE bool counter_reader_next(CounterReader *list) {
    if (G_LIKELY(counter_reader_next_short(list)))
        return true;
    Reader reader = list->reader;
    uint64_t step = reader_at_most(&reader, (uint32_t)(list->limit - (list->place + 1)));
    list->place += step;
    list->count = step > 0 ? reader_uleb(&reader) : 0;
    list->reader = reader;
    bool has_read = step > 0 && !reader.failed;
    list->ends &= list->ends - 1; /* two numbers were read, so two bits go */
    list->ends = has_read ? list->ends & (list->ends - 1) : 0;
    return has_read;
}

/* Nothing else may write to `out` until the list has ended. */
typedef struct {
    GString *out;
    char *at; /* this and `room_end` point into `out`, whose length lags behind */
    char *room_end;
    uint64_t place; /* of the counter that was written last */
} CounterWriter;

COUNTER_LIST_INLINE CounterWriter counter_writer_at(GString *out, uint64_t place) {
    return (CounterWriter){out, out->str + out->len, out->str + out->allocated_len, place};
}

COUNTER_LIST_INLINE CounterWriter counter_writer_of(GString *out) {
    return counter_writer_at(out, UINT64_MAX);
}

/* Places must rise. */
COUNTER_LIST_INLINE void counter_writer_add(CounterWriter *list, uint64_t place, uint64_t count) {
    uint64_t step = place - list->place;
    if (G_UNLIKELY(!is_short_pair(step, count) || list->room_end - list->at <= SHORT_PAIR_LIMIT)) {
        list->out->len = (size_t)(list->at - list->out->str);
        write_uleb(list->out, step);
        write_uleb(list->out, count);
        *list = counter_writer_at(list->out, place);
        return;
    }
    list->at += put_short_pair(list->at, step, count);
    list->place = place;
}

COUNTER_LIST_INLINE void counter_writer_end(CounterWriter *list) {
    list->out->len = (size_t)(list->at - list->out->str);
    write_uleb(list->out, 0);
}
