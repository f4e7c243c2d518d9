/* CUDA's words for the threads of a block, in C. */
#pragma once

#include <cuda_runtime_api.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#define __global__
#define __device__
#define __forceinline__ inline
#define __launch_bounds__(threads, blocks)

/* One section holds them all, so that every block can start with NaN in them. */
#define __shared__ static __attribute__((section("stand_in_shared")))

enum { WARP_SIZE = 32, MOST_THREADS = 256 };

extern dim3 gridDim, blockDim, blockIdx, threadIdx;

/* Runs `thread` for each of blockDim's. False if they did not all come to the same barriers. */
bool block_run(void (*thread)(const void *arguments), const void *arguments);

/* These wait for the block or the warp, whose threads must all come from that line. The second
 * gives what each lane has offered, which lasts until the warp's next meeting. */
void block_meet(int line);
const uint64_t *warp_meet(unsigned mask, uint64_t offer, int line);

static inline uint64_t bits_of_value(const void *value, size_t size)
{
    uint64_t bits = 0;
    memcpy(&bits, value, size);
    return bits;
}

static inline unsigned lanes_offering(const uint64_t *offers, uint64_t offer)
{
    unsigned lanes = 0;
    for (int i = 0; i < WARP_SIZE; i++)
        lanes |= (unsigned)(offers[i] == offer) << i;
    return lanes;
}

/* A lane that names none keeps its own value. */
#define SHUFFLE(mask, value, source)                                          \
    ({                                                                        \
        __typeof__(value) value_ = (value);                                   \
        unsigned source_ = (source);                                          \
        const uint64_t *offers_ =                                             \
            warp_meet(mask, bits_of_value(&value_, sizeof value_), __LINE__); \
        if (source_ < WARP_SIZE)                                              \
            memcpy(&value_, &offers_[source_], sizeof value_);                \
        value_;                                                               \
    })

#define __syncthreads() block_meet(__LINE__)
#define __syncwarp() ((void)warp_meet(UINT32_MAX, 0, __LINE__))
#define __shfl_xor_sync(mask, value, bits) SHUFFLE(mask, value, (threadIdx.x % WARP_SIZE) ^ (bits))
#define __shfl_up_sync(mask, value, distance) \
    SHUFFLE(mask, value, threadIdx.x % WARP_SIZE - (distance))
#define __ballot_sync(mask, vote) lanes_offering(warp_meet(mask, (vote) != 0, __LINE__), 1)
#define __match_any_sync(mask, key) lanes_offering(warp_meet(mask, key, __LINE__), key)
#define __ffs(x) __builtin_ffs(x)
#define __popc(x) __builtin_popcount(x)

static inline float atomicExch(float *address, float value)
{
    float old = *address;
    *address = value;
    return old;
}
