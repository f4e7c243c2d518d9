/* Counter-based random numbers: a value depends only on its key and position, never on what was
 * drawn before it, so that threads and restarts cannot change a result. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "adanet/base/portable.h"

/* The 64 random bits at `position` of the stream `key` (SplitMix64). Also derives a child key. */
PORTABLE uint64_t random_bits(uint64_t key, uint64_t position)
{
    uint64_t z = key + (position + 1) * 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return z ^ (z >> 31);
}

/* In [0, 1). */
static inline double random_uniform(uint64_t key, uint64_t position)
{
    return (double)(random_bits(key, position) >> 11) * 0x1p-53;
}

/* In [0, bound). */
static inline uint32_t random_below(uint64_t key, uint64_t position, uint32_t bound)
{
    return (uint32_t)(((random_bits(key, position) >> 32) * bound) >> 32);
}

double random_normal(uint64_t key, uint64_t position);

/* Derives a child key from a name. */
uint64_t random_key(uint64_t key, const char *name);

void random_shuffle(uint64_t key, uint32_t *items, size_t count);

/* Writes `taken` of the positions below `count`, rising. */
void random_subset(uint64_t key, size_t count, size_t taken, uint32_t *out);
