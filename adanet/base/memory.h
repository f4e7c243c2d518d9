/* Checked allocation, and arenas for things that die together. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))

enum { CACHE_LINE = 64 };

/* Zeroed, aligned to a cache line, and released with free(). NULL means no memory or an overflow;
 * a count of zero is fine. */
void *memory_new(size_t count, size_t size);
#define NEW(type, count) ((type *)memory_new((count), sizeof(type)))

/* Makes room for `count` items in a growing array, given the address of its pointer. New room is
 * zeroed. On failure the array is as it was. */
bool memory_reserve(void *array_address, size_t *capacity, size_t count, size_t size);
#define RESERVE(array, capacity, count) \
    memory_reserve(&(array), &(capacity), (count), sizeof *(array))

/* A local variable that is released as its block ends, so that TRY() may leave at any point.
 * SCOPED's function takes the variable's address. OWNED is for a pointer, and its function, which
 * must accept NULL, is first declared OWNABLE. TAKE() hands the pointer on and leaves NULL. */
#define SCOPED(release) __attribute__((cleanup(release)))
#define OWNED(release) SCOPED(release##_at)
#define OWNABLE(release)                           \
    static inline void release##_at(void *address) \
    {                                              \
        release(memory_take(address));             \
    }
#define TAKE(pointer) ((__typeof__(pointer))memory_take(&(pointer)))

static inline void *memory_take(void *address)
{
    void *pointer;
    memcpy(&pointer, address, sizeof pointer);
    memset(address, 0, sizeof pointer);
    return pointer;
}
OWNABLE(free)

/* Returns freed pages to the system. Otherwise each thread's heap keeps the most that it ever held,
 * and what one thread has freed is of no use to the next. */
void memory_give_back(void);

/* The bytes that this process may use: physical memory, or a lower cgroup or address limit. */
size_t memory_limit(void);

/* A zeroed arena is ready for use. After a failure `failed` stays set, so that a run of allocations
 * needs one check. */
struct arena {
    struct arena_block *blocks;
    bool failed;
};

/* Zeroed; aligned to a cache line if at least that large. */
void *arena_new(struct arena *arena, size_t count, size_t size);
#define ARENA_NEW(arena, type, count) ((type *)arena_new((arena), (count), sizeof(type)))

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size);
char *arena_text(struct arena *arena, const char *text);
char *arena_printf(struct arena *arena, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Releases everything, and leaves the arena ready for use. It may lie within its own memory. */
void arena_free(struct arena *arena);
