#include "adanet/data/survey/sort.h"

#include <string.h>

#define SIGN (UINT64_C(1) << 63)

uint64_t sort_key_of(double number)
{
    uint64_t bits = 0;
    number += 0.0; /* makes -0 into 0 */
    memcpy(&bits, &number, sizeof bits);
    return bits ^ (-(bits >> 63) | SIGN);
}

double sort_key_number(uint64_t key)
{
    uint64_t bits = key ^ (-(~key >> 63) | SIGN);
    double number = 0;
    memcpy(&number, &bits, sizeof number);
    return number;
}

const uint64_t *sort_keys(uint64_t *keys, size_t count, int carried)
{
    uint64_t *spare = keys + count;
    uint64_t differing = 0;
    for (size_t i = 0; i < count; i++)
        differing |= keys[i] ^ keys[0];
    for (int shift = 8 * carried; shift < 64; shift += 8) {
        if ((uint8_t)(differing >> shift) == 0)
            continue;
        uint32_t starts[UINT8_MAX + 2] = {0};
        for (size_t i = 0; i < count; i++)
            starts[(uint8_t)(keys[i] >> shift) + 1]++;
        for (int byte = 0; byte < UINT8_MAX; byte++)
            starts[byte + 1] += starts[byte];
        for (size_t i = 0; i < count; i++)
            spare[starts[(uint8_t)(keys[i] >> shift)]++] = keys[i];
        uint64_t *sorted = spare;
        spare = keys;
        keys = sorted;
    }
    return keys;
}
