/* How threads share out items, and combine what they find. Every sum is taken in an order that does
 * not depend on the grid or on timing, so results repeat to the bit. */
#pragma once

#include "gpu/kernels/kernels.h"

#define DEVICE static __device__ __forceinline__
#define WHOLE_WARP 0xffffffffU

/* The blocks that run one part for one network, and which of them this is. */
struct crew {
    const struct cursor *cursor;
    unsigned block, blocks;
};

#define ROUTINE(name)                                                                         \
    DEVICE void name(const struct op *op __attribute__((unused)), const struct op_call *call, \
                     struct crew crew)

/* Here a lane is a thread's place in its warp. */
DEVICE int lane(void)
{
    return (int)(threadIdx.x % WARP_THREADS);
}

DEVICE int warp(void)
{
    return (int)(threadIdx.x / WARP_THREADS);
}

/* ---- Sharing out ---- */

#define SHARE(i, count, own, per_block)                                                         \
    for (size_t i = (size_t)crew.block * (per_block) + (own), i##_end = (count); (i) < i##_end; \
         (i) += (size_t)crew.blocks * (per_block))

/* An item for each thread, warp or block of the crew. Neighbours take neighbouring items. */
#define EACH(i, count) SHARE(i, count, threadIdx.x, BLOCK_THREADS)
#define EACH_BY_WARP(i, count) SHARE(i, count, warp(), BLOCK_WARPS)
#define EACH_BY_BLOCK(i, count) SHARE(i, count, 0, 1)

/* This lane's share of its warp's item. */
#define ACROSS(c, count) \
    for (int32_t c = lane(), c##_end = (count); (c) < c##_end; (c) += WARP_THREADS)

/* An item's place among rows of `features` times `units` items. */
struct cell {
    int row, feature, unit;
};

DEVICE struct cell cell_of(size_t item, int features, int units)
{
    size_t rest = item / units;
    return (struct cell){(int)(rest / features), (int)(rest % features), (int)(item % units)};
}

DEVICE size_t cell_count(int rows, int features, int units)
{
    return (size_t)rows * features * units;
}

/* ---- Warps: all the lanes must call these together ---- */

/* Over the lanes whose numbers differ only in the bits from `low` up to, but not with, `high`. */
DEVICE float warp_sum(float x, int low, int high)
{
    for (int bit = low; bit < high; bit *= 2)
        x += __shfl_xor_sync(WHOLE_WARP, x, bit);
    return x;
}

DEVICE float warp_max(float x, int high)
{
    for (int bit = 1; bit < high; bit *= 2)
        x = fmaxf(x, __shfl_xor_sync(WHOLE_WARP, x, bit));
    return x;
}

/* The sum over the lanes before this one. */
DEVICE double warp_scan(double x)
{
    for (int distance = 1; distance < WARP_THREADS; distance *= 2) {
        double earlier = __shfl_up_sync(WHOLE_WARP, x, distance);
        x += lane() >= distance ? earlier : 0;
    }
    double before = __shfl_up_sync(WHOLE_WARP, x, 1);
    return lane() > 0 ? before : 0;
}

/* An atomic add would take the terms in any order. Here the first of the `peers`, the lanes with
 * one `to`, adds them all. A lane with nothing to add gives NULL. */
DEVICE void warp_add(float *to, float x, unsigned peers)
{
    __shared__ float terms[BLOCK_WARPS][WARP_THREADS];
    terms[warp()][lane()] = x;
    __syncwarp();
    if (to && __ffs((int)peers) - 1 == lane()) {
        float sum = *to;
        for (; peers; peers &= peers - 1)
            sum += terms[warp()][__ffs((int)peers) - 1];
        *to = sum;
    }
    __syncwarp();
}

/* The lanes that have this one's key, or like it have none. */
DEVICE unsigned warp_peers(bool has_key, uint32_t key)
{
    return __match_any_sync(WHOLE_WARP, has_key ? key : UINT32_MAX);
}

/* ---- Blocks: all the threads must call these together ---- */

/* The sum over every `width`th thread, which the first `width` threads get. */
DEVICE double block_sum(double x, int width)
{
    __shared__ double sums[BLOCK_WARPS][WARP_THREADS];
    for (int bit = width; bit < WARP_THREADS; bit *= 2)
        x += __shfl_xor_sync(WHOLE_WARP, x, bit);
    sums[warp()][lane()] = x;
    __syncthreads();
    for (int other = 1; warp() == 0 && other < BLOCK_WARPS; other++)
        x += sums[other][lane()];
    __syncthreads();
    return x;
}

/* The sum over the threads before this one. */
DEVICE int block_scan(int x, int *total)
{
    __shared__ int sums[BLOCK_WARPS];
    int before = (int)warp_scan(x);
    if (lane() == WARP_THREADS - 1)
        sums[warp()] = before + x;
    __syncthreads();
    *total = 0;
    for (int other = 0; other < BLOCK_WARPS; other++) {
        before += other < warp() ? sums[other] : 0;
        *total += sums[other];
    }
    __syncthreads();
    return before;
}
