/* Elementary functions of vectors, each within about 3e-7. The polynomials interpolate at Chebyshev
 * points, and list their highest power first. */
#pragma once

#include "adanet/compute/cpu/simd/vector.h"

INLINE vec polynomial(vec x, const float *terms, size_t count)
{
    vec sum = vec_set(terms[0]);
    UNROLLED
    for (size_t i = 1; i < count; i++)
        sum = vec_fma(sum, x, vec_set(terms[i]));
    return sum;
}

/* exp(factor * x), held within 2^-126 and 2^126. A NaN stays one. */
INLINE vec vec_exp(float factor, vec x)
{
    static const float terms[] = {0.00133816991f, 0.00966637861f, 0.0555038042f,
                                  0.240223482f,   0.693147182f,   1};
    /* Adding this rounds to a whole number, and leaves that power of two's exponent field in the
     * lowest bits. */
    const float rounder = 0x1.8p23f + 127;
    vec power = vec_min(vec_set(126), vec_max(vec_set(-126), x * (factor * (float)M_LOG2E)));
    vec rounded = power + rounder;
    return polynomial(power - (rounded - rounder), terms, COUNT_OF(terms)) *
           (vec)((uvec)rounded << 23);
}

INLINE vec vec_sigmoid(vec x)
{
    return 1.0f / (1.0f + vec_exp(-1, x));
}

/* log(1 + x) for x from 0 to 1, as 2 atanh(x / (2 + x)). */
INLINE vec vec_log1p(vec x)
{
    static const float terms[] = {0.281577796f, 0.279651582f, 0.400245965f, 0.666663229f, 2.0f};
    vec ratio = x / (2.0f + x);
    return ratio * polynomial(ratio * ratio, terms, COUNT_OF(terms));
}

/* These two take an angle in whole turns. */

INLINE vec vec_cos(vec turns)
{
    static const float terms[] = {6.52770615f, -25.9668846f, 60.1674309f, -85.4501114f,
                                  64.9391174f, -19.7392044f, 1.0f};
    vec rest = turns - vec_round(turns);
    return polynomial(rest * rest, terms, COUNT_OF(terms));
}

INLINE vec vec_sin(vec turns)
{
    static const float terms[] = {-12.4688187f, 41.3413658f,  -76.6141434f,
                                  81.5999146f,  -41.3415871f, 6.28318501f};
    vec rest = turns - vec_round(turns);
    return rest * polynomial(rest * rest, terms, COUNT_OF(terms));
}
