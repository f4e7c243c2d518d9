/* A radix sort, several times as fast as qsort() on the samples that every column needs sorted. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* A key that sorts as the number does, and the way back. Not for NaN. */
static inline uint64_t sort_key_of(double number)
{
    uint64_t bits = 0;
    number += 0.0; /* makes -0 into 0 */
    memcpy(&bits, &number, sizeof bits);
    return bits ^ (-(bits >> 63) | UINT64_C(1) << 63);
}

static inline double sort_key_number(uint64_t key)
{
    uint64_t bits = key ^ (-(~key >> 63) | UINT64_C(1) << 63);
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

/* Sorts by all but the lowest `carried` bytes, keeping the order of equals, and gives `keys`. It
 * has room for twice `count`. */
const uint64_t *sort_keys(uint64_t *keys, size_t count, int carried);
