/* Floats as integers. */
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "adanet/base/portable.h"

PORTABLE int32_t bits_of_float(float value)
{
    int32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

PORTABLE float float_of_bits(int32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* min(|x|, limit), or NaN. Compilers turn a choice of integers, but not of floats, into a mask. */
PORTABLE float magnitude_up_to(float x, float limit)
{
    int32_t bits = bits_of_float(x) & INT32_MAX;
    int32_t most = bits_of_float(limit), infinite = bits_of_float(INFINITY);
    int32_t over = -((bits > most) & (bits <= infinite));
    return float_of_bits((bits & ~over) | (most & over));
}
