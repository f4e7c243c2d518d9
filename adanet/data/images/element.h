/* The numbers of an IDX or .npy array. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct element {
    char kind; /* as NumPy has it: 'u', 'i' or 'f' */
    int size;  /* in bytes: 1, 2, 4 or 8, of which a float has one of the last two */
    bool is_big_endian;
};

static inline double element_at(struct element element, const char *array, size_t position)
{
    const uint8_t *bytes = (const uint8_t *)array + position * (size_t)element.size;
    uint64_t bits = 0;
    for (int i = 0; i < element.size; i++)
        bits = bits << 8 | bytes[element.is_big_endian ? i : element.size - 1 - i];
    if (element.kind == 'u')
        return (double)bits;
    int unused = 64 - 8 * element.size;
    if (element.kind == 'i')
        return (double)((int64_t)(bits << unused) >> unused);
    float narrow;
    double wide;
    memcpy(&narrow, &(uint32_t){(uint32_t)bits}, sizeof narrow);
    memcpy(&wide, &bits, sizeof wide);
    return element.size == sizeof narrow ? narrow : wide;
}

static const struct element BYTE_ELEMENT = {'u', 1, false};
