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

/* A bfloat16 is the upper half of a float. Ties go to the even one. */
PORTABLE float nearest_bf16(float x)
{
    uint32_t bits = (uint32_t)bits_of_float(x);
    return float_of_bits((int32_t)((bits + 0x7fff + (bits >> 16 & 1)) & 0xffff0000));
}

/* min(|x|, limit), or NaN. Compilers turn a choice of integers, but not of floats, into a mask. */
PORTABLE float magnitude_up_to(float x, float limit)
{
    int32_t bits = bits_of_float(x) & INT32_MAX;
    int32_t most = bits_of_float(limit), infinite = bits_of_float(INFINITY);
    int32_t over = -((bits > most) & (bits <= infinite));
    return float_of_bits((bits & ~over) | (most & over));
}
