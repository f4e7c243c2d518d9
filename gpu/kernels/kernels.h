/* What the host and the kernels both know. */
#pragma once

#include "adanet/compute/backend.h"
#include "adanet/compute/call.h"

/* One network's place in a job. It lies on the device, as does all that it points to, and the last
 * kernel of a step moves it on. So every step launches the same work, and one graph serves all. */
struct cursor {
    struct op_call call;
    size_t rows_before;
    const struct readout *readouts;
    int readout_count;
    float *temporary;  /* what the first half of an operation leaves for the second */
    float *row_losses; /* zeros between steps; NULL if the job has no loss */
};

enum {
    WARP_THREADS = 32,
    BLOCK_THREADS = 256,
    BLOCK_WARPS = BLOCK_THREADS / WARP_THREADS,
    WORDS_PER_THREAD = 4, /* of an update, whose setting up is dear */
    BAG_OWNERS = 16,      /* blocks that share the rows of a bag's table */
    MAX_CLIP_PARTS = 256,
};

/* A kernel runs several parts, as a launch takes longer than most operations do. */
enum kernel {
    KERNEL_ROWS,     /* a warp takes a row of the batch through one part after another */
    KERNEL_SUMS,     /* sums over the batch, side by side */
    KERNEL_UPDATES,  /* tensors' updates, side by side */
    KERNEL_CELLS,    /* one part, which is spread over the whole grid */
    KERNEL_END_STEP, /* no parts */
    KERNEL_COUNT,
};

/* Which piece of its operation a part is. */
enum piece {
    PIECE_MAIN,     /* all of it, or what follows its other pieces */
    PIECE_PATCHES,  /* of a convolution */
    PIECE_PULLS,    /* of a convolution's gradient */
    PIECE_SQUARES,  /* of a clip */
    PIECE_READ_OUT, /* has no operation */
};

struct part {
    struct op op;
    enum piece piece;
    unsigned first_block, blocks; /* its share of a grid, if parts run side by side */
};

/* Each takes parts, their number and the cursors. Its grid has a row of blocks for each network. */
extern const void *const gpu_kernels[KERNEL_COUNT];

/* The fewest threads of a warp, as a power of two, that cover as many columns as a warp can. */
PORTABLE int tile_width(int columns)
{
    int width = 1;
    while (width < columns && width < WARP_THREADS)
        width *= 2;
    return width;
}

PORTABLE int tile_count(int columns)
{
    return (columns + WARP_THREADS - 1) / WARP_THREADS;
}

/* Of a product in `temporary`. Tensor cores want rows that start on 16 bytes. */
PORTABLE size_t product_stride(const struct op *op)
{
    return ((size_t)op->columns + 3) / 4 * 4;
}

PORTABLE int product_rows(const struct op *op, int batch_rows)
{
    return op->product.form == PRODUCT_ATB ? op->product.a_columns : batch_rows;
}

PORTABLE int product_depth(const struct op *op, int batch_rows)
{
    return op->product.form == PRODUCT_ATB ? batch_rows : op->product.a_columns;
}

/* Of a convolution's patches in `temporary`, which its outputs follow. */
PORTABLE size_t patches_size(const struct window *window, size_t capacity)
{
    return (capacity * image_pixels(window->out) * patch_size(window) + 3) / 4 * 4;
}

PORTABLE size_t clip_parts(const struct op *op)
{
    return MIN(op->clip.count / (BLOCK_THREADS * WORDS_PER_THREAD) + 1, (size_t)MAX_CLIP_PARTS);
}
