/* The files of this folder are compiled once for each instruction set, which the build names in
 * ISA and whose header it names in VECTOR_HEADER. That header gives:
 *
 *   vec, uvec         LANES floats or unsigned integers, with C's operators
 *   TILE_VECTORS      how many vectors wide a product's tile of registers is
 *   PANEL_DEPTH       how many rows of that width fit well in the first cache
 *   vec_load, _store  the first `count` lanes, at least one; a load zeroes the rest
 *   vec_min, _max     which keep a NaN in their second argument
 *   vec_zero_below    x, but 0 where the signed `bits` are below the threshold
 *   vec_at_most       one bit per lane, set where a <= b
 *   transpose_8x4     eight rows of four floats become four rows of eight
 *
 * and some that need no words. The compiler never fuses a product and a sum on its own, so equal
 * expressions give equal bits wherever they stand. */
#pragma once

#include <string.h>

#include "adanet/compute/cpu/kernels.h"

#ifndef INLINE
#define INLINE static inline __attribute__((always_inline))
#endif
#define PRAGMA(words) _Pragma(#words)
#define UNROLL_BY(count) PRAGMA(GCC unroll count)
#define UNROLLED UNROLL_BY(16)

#include VECTOR_HEADER

#define PASTE_(name, isa) name##_##isa
#define PASTE(name, isa) PASTE_(name, isa)
#define PER_ISA(name) PASTE(name, ISA)

void PER_ISA(install)(struct kernels *kernels);
void PER_ISA(install_inputs)(struct kernels *kernels);
void PER_ISA(install_bags)(struct kernels *kernels);
void PER_ISA(install_periodic)(struct kernels *kernels);
void PER_ISA(install_product)(struct kernels *kernels);
void PER_ISA(install_layers)(struct kernels *kernels);
void PER_ISA(install_convolution)(struct kernels *kernels);
void PER_ISA(install_images)(struct kernels *kernels);
void PER_ISA(install_losses)(struct kernels *kernels);
void PER_ISA(install_updates)(struct kernels *kernels);

/* As plain_epilogue(), for at most EPILOGUE_ROWS rows. */
enum { EPILOGUE_ROWS = 8 };
void PER_ISA(epilogue)(const struct epilogue_view *bound, struct matrix values,
                       const struct rectangle *block);

INLINE vec vec_zero(void)
{
    return vec_set(0);
}

INLINE vec vec_abs(vec x)
{
    return (vec)((uvec)x & 0x7fffffffU);
}

INLINE uvec lane_numbers(void)
{
    static const uint32_t numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    uvec lanes;
    memcpy(&lanes, numbers, sizeof lanes);
    return lanes;
}

/* x in the first `count` lanes, and `rest` in the others. */
INLINE vec vec_first(vec x, int count, vec rest)
{
    if (count >= LANES)
        return x;
    uvec first = (uvec)(lane_numbers() < (uint32_t)count);
    return (vec)(((uvec)x & first) | ((uvec)rest & ~first));
}

/* Lists the levels that one feature selects, from row `first` of the batch, and says how many. Done
 * apart from their use, the reads of the table overlap instead of each holding up a store. */
enum { LEVEL_LIST_SIZE = 256 };
INLINE int list_levels(const struct op_call *call, const struct level_lookup *levels, int feature,
                       int first, size_t out[LEVEL_LIST_SIZE])
{
    struct level_reader reader = levels_at(call, levels);
    int count = MIN(LEVEL_LIST_SIZE, call->row_count - first);
    for (int r = 0; r < count; r++)
        out[r] = level_of(&reader, table_row(call, first + r), feature);
    return count;
}

/* The definitions of two operations, which are fast only where the set has its own. */
#ifndef HAS_BF16
INLINE uvec bf16_bits(vec x)
{
    return ((uvec)x + 0x7fff + ((uvec)x >> 16 & 1)) & 0xffff0000;
}

/* Rounds both to bfloat16, and packs them in one word. */
INLINE vec vec_pair(vec low, vec high)
{
    return (vec)(bf16_bits(low) >> 16 | bf16_bits(high));
}

/* Adds the products of two such pairs. */
INLINE vec vec_dot(vec a, vec b, vec sum)
{
    sum = vec_fma((vec)((uvec)a & 0xffff0000), (vec)((uvec)b & 0xffff0000), sum);
    return vec_fma((vec)((uvec)a << 16), (vec)((uvec)b << 16), sum);
}
#endif
