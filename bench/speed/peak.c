/* Nothing but fused multiply-adds, in registers. Built once for each instruction set. */
#include "bench/speed/peak.h"

#include "adanet/compute/cpu/simd/vector.h"

double PER_ISA(burn)(long rounds)
{
    enum { CHAINS = 12 }; /* more than any core has in flight */
    volatile float opaque = 0.5f;
    vec half = vec_set(opaque);
    vec sums[CHAINS];
    for (int i = 0; i < CHAINS; i++)
        sums[i] = vec_set(opaque + (float)i);
    for (long round = 0; round < rounds; round++) {
        UNROLLED
        for (int i = 0; i < CHAINS; i++)
            sums[i] = vec_fma(sums[i], half, half);
    }
    for (int i = 0; i < CHAINS; i++)
        opaque += vec_sum(sums[i]);
    return 2.0 * LANES * CHAINS * (double)rounds;
}
