/* A radix sort, several times as fast as qsort() on the samples that every column needs sorted. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* A key that sorts as the number does, and the way back. Not for NaN. */
uint64_t sort_key_of(double number);
double sort_key_number(uint64_t key);

/* Sorts by all but the lowest `carried` bytes, keeping the order of equals. `keys` has room for
 * twice `count`; the result lies in one half or the other. */
const uint64_t *sort_keys(uint64_t *keys, size_t count, int carried);
