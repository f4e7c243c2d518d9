/* The module's kernels as C functions, and the loops that play a grid. */
#include "tests/gpu/stand_in/machine.h"
#include "tests/gpu/stand_in/threads.h"

/* It needs the words above. */
#include "gpu/kernels/kernels.cu"

/* All the module's kernels take the same arguments. */
struct grid {
    void (*kernel)(const struct part *parts, int count, struct cursor *cursors);
    const struct part *parts;
    int count;
    struct cursor *cursors;
    dim3 blocks, threads;
    int device;
};

static void run_thread(const void *arguments)
{
    const struct grid *grid = arguments;
    grid->kernel(grid->parts, grid->count, grid->cursors);
}

static void run_grid(const void *arguments)
{
    const struct grid *grid = arguments;
    memory_expose_device(grid->device);
    gridDim = grid->blocks;
    blockDim = grid->threads;
    for (blockIdx.y = gridDim.y; blockIdx.y-- > 0;)
        for (blockIdx.x = gridDim.x; blockIdx.x-- > 0;)
            if (!block_run(run_thread, grid))
                stand_in.faulted_devices |= 1U << grid->device;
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
        !within(block.x, MOST_THREADS) || block.x % WARP_SIZE != 0 || block.y != 1 ||
        block.z != 1 || shared_bytes > 0)
        return cudaErrorInvalidConfiguration;
    if (stream_device(stream) != current_device)
        return cudaErrorInvalidResourceHandle;
    struct grid work = {
        .kernel = (void (*)(const struct part *, int, struct cursor *))kernel,
        .parts = *(void **)arguments[0],
        .count = *(int *)arguments[1],
        .cursors = *(void **)arguments[2],
        .blocks = grid,
        .threads = block,
        .device = current_device,
    };
    stand_in.launches += !stream_is_capturing(stream);
    return stream_add(stream, run_grid, &work, sizeof work);
}
