#include "adanet/data/survey/sort.h"

#include "adanet/base/memory.h"

enum { FEW_KEYS = 24, PASSES = 3 };

static void insert_each(uint64_t *keys, size_t count, int lowest)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t key = keys[i];
        size_t at = i;
        for (; at > 0 && keys[at - 1] >> lowest > key >> lowest; at--)
            keys[at] = keys[at - 1];
        keys[at] = key;
    }
}

static void sort_by_byte(const uint64_t *keys, uint64_t *out, size_t count, int shift)
{
    uint32_t starts[UINT8_MAX + 1] = {0};
    for (size_t i = 0; i < count; i++)
        starts[(uint8_t)(keys[i] >> shift)]++;
    for (uint32_t byte = 0, sum = 0; byte <= UINT8_MAX; byte++) {
        sum += starts[byte];
        starts[byte] = sum - starts[byte];
    }
    for (size_t i = 0; i < count; i++)
        out[starts[(uint8_t)(keys[i] >> shift)]++] = keys[i];
}

/* The highest few bytes that differ tell most keys apart, which leaves short runs to sort. */
static void sort_from_bit(uint64_t *keys, uint64_t *spare, size_t count, int lowest)
{
    if (count <= FEW_KEYS) {
        insert_each(keys, count, lowest);
        return;
    }
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= keys[i] ^ keys[0];
    int first = MAX(64 - __builtin_clzll(differing | 1) - 8 * PASSES, lowest);
    uint64_t *from = keys, *to = spare;
    for (int shift = first; shift < 64 && differing >> shift; shift += 8) {
        if ((uint8_t)(differing >> shift) == 0)
            continue;
        sort_by_byte(from, to, count, shift);
        to = from;
        from = to == keys ? spare : keys;
    }
    if (from != keys)
        memcpy(keys, from, count * sizeof *keys);
    for (size_t start = 0, end = 1; first > lowest && start < count; start = end++) {
        while (end < count && keys[end] >> first == keys[start] >> first)
            end++;
        if (end - start > 1)
            sort_from_bit(keys + start, spare, end - start, lowest);
    }
}

const uint64_t *sort_keys(uint64_t *keys, size_t count, int carried)
{
    sort_from_bit(keys, keys + count, count, 8 * carried);
    return keys;
}
