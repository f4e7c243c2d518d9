#include "adanet/base/memory.h"

#include <malloc.h>
#include <math.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "adanet/base/system/cgroup.h"

/* The first block is small, as each column of a wide table has arenas that hold next to nothing. */
enum { FIRST_BLOCK_BYTES = 512, ARENA_BLOCK_BYTES = 16384 };

struct arena_block {
    struct arena_block *next;
    size_t used, size;
    _Alignas(CACHE_LINE) unsigned char bytes[];
};

static bool product_fits(size_t count, size_t size, size_t *bytes)
{
    return !__builtin_mul_overflow(count, size, bytes) && *bytes <= PTRDIFF_MAX / 2;
}

static size_t round_up(size_t value, size_t unit)
{
    return (value + unit - 1) / unit * unit;
}

void *memory_new(size_t count, size_t size)
{
    size_t bytes;
    void *memory;
    if (!product_fits(count, size, &bytes) || posix_memalign(&memory, CACHE_LINE, MAX(bytes, 1)))
        return NULL;
    return memset(memory, 0, bytes);
}

bool memory_reserve(void *array_address, size_t *capacity, size_t count, size_t size)
{
    if (count <= *capacity)
        return true;
    size_t grown = MAX(MAX(count, 8), *capacity + *capacity / 2), bytes;
    if (!product_fits(grown, size, &bytes))
        return false;
    char *array;
    memcpy(&array, array_address, sizeof array);
    array = realloc(array, bytes);
    if (!array)
        return false;
    memset(array + *capacity * size, 0, bytes - *capacity * size);
    memcpy(array_address, &array, sizeof array);
    *capacity = grown;
    return true;
}

void memory_give_back(void)
{
#ifdef __GLIBC__
    malloc_trim(0);
#endif
}

size_t memory_limit(void)
{
    double limit = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    struct rlimit address_space;
    if (getrlimit(RLIMIT_AS, &address_space) == 0 && address_space.rlim_cur != RLIM_INFINITY)
        limit = fmin(limit, (double)address_space.rlim_cur);
    return (size_t)fmin(limit, cgroup_limits("").bytes);
}

static void *arena_fail(struct arena *arena)
{
    arena->failed = true;
    return NULL;
}

void *arena_new(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (!product_fits(count, size, &bytes))
        return arena_fail(arena);

    struct arena_block *current = arena->blocks;
    if (current) {
        size_t start =
            round_up(current->used, bytes >= CACHE_LINE ? CACHE_LINE : _Alignof(max_align_t));
        if (start + bytes <= current->size) {
            current->used = start + bytes;
            return current->bytes + start;
        }
    }

    /* A large request gets a block of its own, behind the one still being filled. */
    bool large = bytes > ARENA_BLOCK_BYTES / 4;
    size_t block_size = large ? bytes : current ? ARENA_BLOCK_BYTES : MAX(bytes, FIRST_BLOCK_BYTES);
    struct arena_block *block = memory_new(1, sizeof *block + block_size);
    if (!block)
        return arena_fail(arena);
    struct arena_block **place = large && current ? &current->next : &arena->blocks;
    block->next = *place;
    block->used = bytes;
    block->size = block_size;
    *place = block;
    return block->bytes;
}

void *arena_copy(struct arena *arena, const void *items, size_t count, size_t size)
{
    void *copy = arena_new(arena, count, size);
    return copy && count ? memcpy(copy, items, count * size) : copy;
}

char *arena_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1, 1);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    int length = vsnprintf(NULL, 0, format, args);
    va_end(args);
    char *text = length < 0 ? arena_fail(arena) : arena_new(arena, (size_t)length + 1, 1);
    if (text) {
        va_start(args, format);
        (void)vsnprintf(text, (size_t)length + 1, format, args);
        va_end(args);
    }
    return text;
}

void arena_free(struct arena *arena)
{
    struct arena_block *block = arena->blocks;
    *arena = (struct arena){0};
    while (block) {
        struct arena_block *next = block->next;
        free(block);
        block = next;
    }
}
