#include "worker/capture/preload/buffer.h"

#include "worker/capture/preload/system.h"

#include <stdatomic.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>

enum {
    FIRST_CAPACITY = 256 * 1024, /* only the pages that are used cost anything */
    FIRST_RESERVED_CAPACITY = 4096,
    RESERVE_SIZE = 64 << 20,
};

/* It is used as a stack: only the newest buffer grows in place, or gives its room back. */
static uint8_t *reserve;
static _Atomic size_t reserve_used;

static uint8_t *address_or_null(long result) {
    return result == -1 ? NULL : (uint8_t *)result; // NOLINT(performance-no-int-to-ptr)
}

static uint8_t *map(size_t size, int flags) {
    return address_or_null(system_call(SYS_mmap, NULL, size, PROT_READ | PROT_WRITE,
                                       MAP_PRIVATE | MAP_ANONYMOUS | flags, -1L, 0L));
}

void buffers_reserve(void) {
    if (!reserve)
        reserve = map(RESERVE_SIZE, MAP_NORESERVE);
}

static bool is_reserved(const Buffer *buffer) {
    return reserve && (uintptr_t)buffer->data - (uintptr_t)reserve < RESERVE_SIZE;
}

static bool resize_newest(const Buffer *buffer, size_t capacity) {
    size_t start = (size_t)(buffer->data - reserve);
    size_t end = start + buffer->capacity;
    return capacity <= RESERVE_SIZE - start &&
           atomic_compare_exchange_strong(&reserve_used, &end, start + capacity);
}

static uint8_t *grow_in_reserve(const Buffer *buffer, size_t capacity) {
    if (is_reserved(buffer) && resize_newest(buffer, capacity))
        return buffer->data;
    size_t start = atomic_fetch_add(&reserve_used, capacity);
    if (!reserve || start + capacity > RESERVE_SIZE)
        return NULL;
    if (buffer->data)
        memcpy(reserve + start, buffer->data, buffer->size);
    return reserve + start;
}

uint8_t *buffer_room(Buffer *buffer, size_t size) {
    if (buffer->failed)
        return NULL;
    if (buffer->data && size <= buffer->capacity - buffer->size)
        return buffer->data + buffer->size;
    bool reserved = system_is_sealed() || is_reserved(buffer);
    size_t first = reserved ? FIRST_RESERVED_CAPACITY : FIRST_CAPACITY;
    size_t capacity = buffer->data ? buffer->capacity : first;
    while (capacity - buffer->size < size)
        capacity *= 2;
    uint8_t *data;
    if (reserved)
        data = grow_in_reserve(buffer, capacity);
    else if (buffer->data)
        data = address_or_null(
            system_call(SYS_mremap, buffer->data, buffer->capacity, capacity, MREMAP_MAYMOVE));
    else
        data = map(capacity, 0);
    buffer->failed = !data;
    if (!data)
        return NULL;
    buffer->data = data;
    buffer->capacity = capacity;
    return data + buffer->size;
}

void buffer_append(Buffer *buffer, const void *data, size_t size) {
    uint8_t *room = size ? buffer_room(buffer, size) : NULL;
    if (!room)
        return;
    memcpy(room, data, size);
    buffer->size += size;
}

void buffer_append_uleb(Buffer *buffer, uint64_t number) {
    uint8_t *room = buffer_room(buffer, ULEB_LIMIT);
    if (room)
        buffer->size = (size_t)(put_uleb(room, number) - buffer->data);
}

void buffer_release(Buffer *buffer) {
    if (is_reserved(buffer)) {
        memset(buffer->data, 0, buffer->capacity);
        resize_newest(buffer, 0);
    } else if (buffer->data) {
        system_call(SYS_munmap, buffer->data, buffer->capacity);
    }
    *buffer = (Buffer){0};
}
