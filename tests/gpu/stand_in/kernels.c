/* The module's kernels as C functions, and the loops that play a grid. */
#include "tests/gpu/stand_in/machine.h"

#define __global__
#define __device__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(threads)

dim3 gridDim, blockDim, blockIdx, threadIdx;

#include "gpu/kernels.cu"

/* All the module's kernels take the same arguments. */
struct grid {
    void (*kernel)(struct op op, struct cursor *cursors);
    struct op op;
    struct cursor *cursors;
    dim3 blocks, threads;
    int device;
};

static void run_grid(const void *arguments)
{
    const struct grid *grid = arguments;
    memory_expose_device(grid->device);
    gridDim = grid->blocks;
    blockDim = grid->threads;
    for (blockIdx.y = gridDim.y; blockIdx.y-- > 0;)
        for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;)
            for (threadIdx.x = blockDim.x; threadIdx.x-- > 0;)
                grid->kernel(grid->op, grid->cursors);
}

static bool within(unsigned count, unsigned most)
{
    return count >= 1 && count <= most;
}

cudaError_t cudaLaunchKernel(const void *kernel, dim3 grid, dim3 block, void **arguments,
                             size_t shared_bytes, cudaStream_t stream)
{
    ENTER;
    if (!within(grid.x, INT32_MAX) || !within(grid.y, UINT16_MAX) || grid.z != 1 ||
        !within(block.x, BLOCK_THREADS) || block.y != 1 || block.z != 1 || shared_bytes > 0)
        return cudaErrorInvalidConfiguration;
    if (stream_device(stream) != current_device)
        return cudaErrorInvalidResourceHandle;
    struct grid work = {
        .kernel = (void (*)(struct op, struct cursor *))kernel,
        .op = *(const struct op *)arguments[0],
        .cursors = *(void **)arguments[1],
        .blocks = grid,
        .threads = block,
        .device = current_device,
    };
    stand_in.launches += !stream_is_capturing(stream);
    return stream_add(stream, run_grid, &work, sizeof work);
}
