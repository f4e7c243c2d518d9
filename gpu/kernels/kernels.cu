/* The kernels, which hand each of their parts to a routine. They are also C, so that the tests can
 * run them without a GPU. */
#include "gpu/kernels/images.cuh"
#include "gpu/kernels/losses.cuh"
#include "gpu/kernels/sums.cuh"
#include "gpu/kernels/updates.cuh"

/* Three blocks to a multiprocessor leave a thread 80 registers. With 64, the large ones spill. */
#define KERNEL(name)                                                        \
    static __global__ void __launch_bounds__(BLOCK_THREADS, 3)              \
        name(const struct part *__restrict__ parts __attribute__((unused)), \
             int count __attribute__((unused)), struct cursor *cursors)

/* ---- Parts one after another ---- */

ROUTINE(run_on_rows)
{
    switch (op->kind) {
    case OP_PICK:
        pick(op, call, crew);
        break;
    case OP_INDICATE:
        indicate(op, call, crew);
        break;
    case OP_EMBED:
        embed(op, call, crew);
        break;
    case OP_BAG:
        bag(op, call, crew);
        break;
    case OP_PIECEWISE:
        piecewise(op, call, crew);
        break;
    case OP_PERIODIC:
        periodic(op, call, crew);
        break;
    case OP_NORMALIZE:
        normalize(op, call, crew);
        break;
    case OP_NORMALIZE_GRADIENT:
        normalize_gradient(op, call, crew);
        break;
    case OP_LOSS:
        loss(op, call, crew);
        break;
    default:
        map_rows(op, call, crew);
    }
}

KERNEL(rows_kernel)
{
    struct crew crew = {&cursors[blockIdx.y], blockIdx.x, gridDim.x};
    struct op_call call = crew.cursor->call;
    if ((int)crew.block * BLOCK_WARPS + warp() >= call.row_count)
        return;
    for (const struct part *part = parts; part < parts + count; part++) {
        if (part > parts)
            __syncwarp();
        if (part->piece == PIECE_READ_OUT)
            read_out(NULL, &call, crew);
        else
            run_on_rows(&part->op, &call, crew);
    }
}

/* ---- Parts side by side ---- */

DEVICE const struct op *find_work(const struct part *parts, int count, const struct cursor *cursors,
                                  struct crew *crew)
{
    while (count > 1) {
        int half = count / 2;
        parts += parts[half].first_block <= blockIdx.x ? half : 0;
        count -= half;
    }
    *crew = (struct crew){&cursors[blockIdx.y], blockIdx.x - parts->first_block, parts->blocks};
    return &parts->op;
}

KERNEL(sums_kernel)
{
    struct crew crew;
    const struct op *op = find_work(parts, count, cursors, &crew);
    struct op_call call = crew.cursor->call;
    if (op->kind == OP_COLUMN_SUM)
        column_sum(op, &call, crew);
    else if (op->kind == OP_EMBED_GRADIENT)
        embed_gradient(op, &call, crew);
    else if (op->kind == OP_BAG_GRADIENT)
        bag_gradient(op, &call, crew);
    else if (op->kind == OP_PIECEWISE_GRADIENT)
        piecewise_gradient(op, &call, crew);
    else
        periodic_gradient(op, &call, crew);
}

KERNEL(updates_kernel)
{
    struct crew crew;
    const struct op *op = find_work(parts, count, cursors, &crew);
    struct op_call call = crew.cursor->call;
    if (op->kind == OP_UPDATE)
        update(op, &call, crew);
    else if (op->kind == OP_UPDATE_LEVELS)
        update_levels(op, &call, crew);
    else
        update_terms(op, &call, crew);
}

/* ---- Parts alone ---- */

/* For rows that are not the batch's, or are too long for a warp. */
ROUTINE(map_cells)
{
    struct mapping mapping = mapping_at(op, call, crew);
    int rows = op->kind == OP_MAP ? call->row_count : product_rows(op, call->row_count);
    EACH (i, cell_count(rows, 1, op->columns)) {
        struct cell at = cell_of(i, 1, op->columns);
        map_value(&mapping, at.row, at.unit);
    }
}

ROUTINE(run_on_cells)
{
    switch (op->kind) {
    case OP_RUNNING_SUMS:
        running_sums(op, call, crew);
        break;
    case OP_PIXELS:
        read_images(op, call, crew);
        break;
    case OP_CONVOLVE:
    case OP_CONVOLVE_GRADIENT:
    case OP_POOL:
    case OP_POOL_GRADIENT:
    case OP_RESCALE:
        write_images(op, call, crew);
        break;
    case OP_CHANNEL_SUMS:
        channel_sums(op, call, crew);
        break;
    case OP_BATCH_NORM:
        batch_norm(op, call, crew);
        break;
    case OP_CLIP:
        clip(op, call, crew);
        break;
    case OP_AVERAGE:
        average(op, call, crew);
        break;
    default:
        map_cells(op, call, crew);
    }
}

KERNEL(cells_kernel)
{
    struct crew crew = {&cursors[blockIdx.y], blockIdx.x, gridDim.x};
    struct op_call call = crew.cursor->call;
    if (parts->piece == PIECE_PATCHES)
        unfold(&parts->op, &call, crew);
    else if (parts->piece == PIECE_PULLS)
        gather_pulls(&parts->op, &call, crew);
    else if (parts->piece == PIECE_SQUARES)
        sum_squares(&parts->op, &call, crew);
    else
        run_on_cells(&parts->op, &call, crew);
}

/* Runs on one warp per network, as any other would be reading the cursor that it writes. */
KERNEL(end_step_kernel)
{
    struct cursor *cursor = &cursors[blockIdx.y];
    if (cursor->row_losses)
        add_losses(cursor);
    __syncwarp();
    if (lane() > 0)
        return;
    struct op_call *call = &cursor->call;
    cursor->rows_before += call->row_count;
    call->rows = call->rows ? call->rows + call->row_count : NULL;
    call->first_row += call->row_count;
    call->loss++;
    call->step++;
    call->row_count = call->step->row_count;
}

const void *const gpu_kernels[KERNEL_COUNT] = {
    (const void *)rows_kernel,  (const void *)sums_kernel,     (const void *)updates_kernel,
    (const void *)cells_kernel, (const void *)end_step_kernel,
};
