#include "gpu/launch.h"

#include "adanet/compute/images/plain.h"
#include "gpu/kernels.h"

/* As many threads as a multiprocessor holds. More would only repeat each thread's setting up. */
enum { BLOCKS_PER_MULTIPROCESSOR = 2048 / BLOCK_THREADS };

/* `items` is how many threads each network could keep busy. */
static adanet_status run(const struct launch *launch, const void *kernel, const struct op *op,
                         size_t items, adanet_error *err)
{
    if (items == 0)
        return ADANET_OK;
    size_t resident = (size_t)launch->queue->gpu->card.multiprocessors * BLOCKS_PER_MULTIPROCESSOR;
    size_t most = MAX(1, resident / (size_t)launch->job->lane_count);
    size_t blocks = (items + BLOCK_THREADS - 1) / BLOCK_THREADS;
    dim3 grid = {(unsigned)MIN(blocks, most), (unsigned)launch->job->lane_count, 1};
    dim3 block = {(unsigned)MIN(items, BLOCK_THREADS), 1, 1};
    void *cursors = launch->queue->mirror.bytes;
    void *arguments[] = {(void *)op, &cursors};
    return CUDA(cudaLaunchKernel(kernel, grid, block, arguments, 0, launch->queue->stream));
}

/* ---- Products ---- */

/* A row-major matrix for each network. */
struct matrices {
    float *first;
    size_t row_stride, lane_stride;
};

float *space_start(const struct job *job, int space, int lane)
{
    const struct region *region = &job->regions[space];
    return region->memory ? region->memory->words + region->offset + lane * region->stride : NULL;
}

static struct matrices matrices_at(const struct job *job, struct operand operand, int lane)
{
    float *start = space_start(job, operand.space, lane);
    return (struct matrices){start + operand.block * job->capacity + operand.offset, operand.stride,
                             job->regions[operand.space].stride};
}

/* cuBLAS wants a stride of a whole row even where there is only one. */
static int leading(struct matrices matrices, int columns)
{
    return (int)MAX(matrices.row_stride, (size_t)columns);
}

/* Whether cuBLAS can do all that the product's epilogue asks. */
static bool is_bare(const struct op *op)
{
    const struct epilogue *epilogue = &op->product.epilogue;
    return epilogue_is_linear(epilogue) && !epilogue->bias.space && !epilogue->factor.space;
}

static struct matrices temporary_at(const struct launch *launch, int lane, size_t offset,
                                    size_t row_stride)
{
    float *start = (float *)launch->queue->temporary.bytes + lane * launch->temporary_size;
    return (struct matrices){start + offset, row_stride, launch->temporary_size};
}

/* out = a b + kept * out, for `lane_count` networks. */
struct gemm {
    enum product_form form;
    struct matrices a, b, out;
    int rows, columns, depth;
    float kept;
};

/* cuBLAS reads a row-major matrix as its transpose, so out = a b is asked for as out' = b' a'. */
static adanet_status run_gemm(const struct launch *launch, struct gemm g, int lane_count,
                              adanet_error *err)
{
    if (g.rows == 0 || g.depth == 0)
        return ADANET_OK;
    bool turn_a = g.form == PRODUCT_ATB, turn_b = g.form == PRODUCT_ABT;
    const float one = 1;
    return CUBLAS(cublasSgemmStridedBatched(
        launch->queue->blas, turn_b ? CUBLAS_OP_T : CUBLAS_OP_N, turn_a ? CUBLAS_OP_T : CUBLAS_OP_N,
        g.columns, g.rows, g.depth, &one, g.b.first, leading(g.b, turn_b ? g.depth : g.columns),
        (long long)g.b.lane_stride, g.a.first, leading(g.a, turn_a ? g.rows : g.depth),
        (long long)g.a.lane_stride, &g.kept, g.out.first, leading(g.out, g.columns),
        (long long)g.out.lane_stride, lane_count));
}

static adanet_status multiply(const struct launch *launch, const struct op *op, bool direct,
                              int lane, int lane_count, adanet_error *err)
{
    const struct product_op *product = &op->product;
    const struct job *job = launch->job;
    int batch_rows = job->lanes[lane].steps[launch->step].row_count;
    struct gemm gemm = {
        product->form,
        matrices_at(job, product->a, lane),
        matrices_at(job, product->b, lane),
        direct ? matrices_at(job, product->epilogue.out, lane)
               : temporary_at(launch, lane, 0, product_stride(op)),
        product_rows(op, batch_rows),
        op->columns,
        product_depth(op, batch_rows),
        direct && product->epilogue.accumulate ? 1 : 0,
    };
    return run_gemm(launch, gemm, lane_count, err);
}

static adanet_status run_product(const struct launch *launch, const struct op *op,
                                 adanet_error *err)
{
    /* A sum of no terms is left to the kernel, and a ragged step may have one. */
    bool direct = is_bare(op) && !launch->ragged && product_depth(op, launch->rows) > 0;
    int together = launch->ragged ? 1 : launch->job->lane_count;
    for (int lane = 0; lane < launch->job->lane_count; lane += together)
        TRY(multiply(launch, op, direct, lane, together, err));
    size_t items = direct ? 0 : (size_t)product_rows(op, launch->rows) * op->columns;
    return run(launch, gpu_kernels.epilogue_product, op, items, err);
}

static struct gemm convolution_gemm(const struct launch *launch, const struct op *op, int lane)
{
    const struct job *job = launch->job;
    const struct window *window = &op->convolution.window;
    int pixels = job->lanes[lane].steps[launch->step].row_count * image_pixels(window->out);
    int depth = patch_size(window), units = window->out.channels;
    struct matrices kernel = matrices_at(job, op->convolution.kernel, lane);
    struct matrices patches = temporary_at(launch, lane, 0, (size_t)depth);
    struct matrices outputs =
        temporary_at(launch, lane, patches_size(window, job->capacity), (size_t)units);
    if (op->kind == OP_CONVOLVE)
        return (struct gemm){PRODUCT_AB, patches, kernel, outputs, pixels, units, depth, 0};
    if (op->kind == OP_CONVOLVE_GRADIENT)
        return (struct gemm){PRODUCT_ABT, outputs, kernel, patches, pixels, depth, units, 0};
    return (struct gemm){PRODUCT_ATB, patches, outputs, kernel, depth, units, pixels, 0};
}

static adanet_status run_convolution(const struct launch *launch, const struct op *op,
                                     adanet_error *err)
{
    const struct gpu_kernels *kernels = &gpu_kernels;
    const struct window *window = &op->convolution.window;
    size_t rows = (size_t)launch->rows, outputs = rows * image_size(window->out);
    if (op->kind != OP_CONVOLVE_GRADIENT)
        TRY(run(launch, kernels->unfold, op, patches_size(window, rows), err));
    if (op->kind != OP_CONVOLVE)
        TRY(run(launch, kernels->gather_pulls, op, outputs, err));
    int together = launch->ragged ? 1 : launch->job->lane_count;
    for (int lane = 0; lane < launch->job->lane_count; lane += together)
        TRY(run_gemm(launch, convolution_gemm(launch, op, lane), together, err));
    if (op->kind == OP_CONVOLVE_GRADIENT)
        return run(launch, kernels->fold, op, rows * image_size(window->in), err);
    return run(launch, kernels->epilogue_convolution, op, op->kind == OP_CONVOLVE ? outputs : 0,
               err);
}

/* ---- Steps ---- */

static adanet_status run_op(const struct launch *launch, const struct op *op, adanet_error *err)
{
    const struct gpu_kernels *kernels = &gpu_kernels;
    size_t rows = (size_t)launch->rows, columns = (size_t)op->columns, cells = rows * columns;
    switch (op->kind) {
    case OP_PICK:
        return run(launch, kernels->pick, op, cells, err);
    case OP_INDICATE:
        return run(launch, kernels->indicate, op, rows * op->indicate.levels.feature_count, err);
    case OP_EMBED:
        return run(launch, kernels->embed, op, cells * op->embed.levels.feature_count, err);
    case OP_EMBED_GRADIENT:
        return run(launch, kernels->embed_gradient, op, cells * op->embed.levels.feature_count,
                   err);
    case OP_BAG:
        return run(launch, kernels->bag, op, cells, err);
    case OP_BAG_GRADIENT:
        return run(launch, kernels->bag_gradient, op, BAG_THREADS * columns, err);
    case OP_RUNNING_SUMS:
        return run(launch, kernels->running_sums, op, columns * op->piecewise.feature_count, err);
    case OP_PIECEWISE:
        return run(launch, kernels->piecewise, op, cells * op->piecewise.feature_count, err);
    case OP_PIECEWISE_GRADIENT:
        return run(launch, kernels->piecewise_gradient, op,
                   BIN_THREADS * columns * op->piecewise.feature_count, err);
    case OP_PERIODIC:
        return run(launch, kernels->periodic, op, cells * op->periodic.feature_count, err);
    case OP_PERIODIC_GRADIENT:
        return run(launch, kernels->periodic_gradient, op,
                   (columns + 1) * op->periodic.feature_count * op->periodic.frequencies, err);
    case OP_PRODUCT:
        return run_product(launch, op, err);
    case OP_MAP:
        return run(launch, kernels->map, op, cells, err);
    case OP_COLUMN_SUM:
        return run(launch, kernels->column_sum, op, columns, err);
    case OP_NORMALIZE:
        return run(launch, kernels->normalize, op, rows, err);
    case OP_NORMALIZE_GRADIENT:
        return run(launch, kernels->normalize_gradient, op, rows, err);
    case OP_PIXELS:
        return run(launch, kernels->pixels, op, rows * op->pixels.shape.height, err);
    case OP_CONVOLVE:
    case OP_CONVOLVE_GRADIENT:
    case OP_KERNEL_GRADIENT:
        return run_convolution(launch, op, err);
    case OP_POOL:
    case OP_POOL_GRADIENT:
        return run(launch, kernels->pool_windows, op, cells * output_pixels(op), err);
    case OP_CHANNEL_SUMS:
        return run(launch, kernels->channel_sums, op, cells, err);
    case OP_BATCH_NORM:
        return run(launch, kernels->batch_norm, op, columns, err);
    case OP_RESCALE:
        return run(launch, kernels->rescale, op, cells * output_pixels(op), err);
    case OP_LOSS:
        TRY(run(launch, kernels->row_losses, op, rows, err));
        return run(launch, kernels->add_losses, op, 1, err);
    case OP_CLIP:
        TRY(run(launch, kernels->sum_squares, op, clip_parts(op), err));
        return run(launch, kernels->clip, op, 1, err);
    case OP_UPDATE:
        return run(launch, kernels->update, op, op->update.count, err);
    case OP_UPDATE_LEVELS:
    case OP_UPDATE_MARKED:
        return run(launch, kernels->update_levels, op, op->update.count / columns, err);
    case OP_AVERAGE:
        return run(launch, kernels->average, op, op->average.count, err);
    case OP_KIND_COUNT:
        break;
    }
    return fail(err, ADANET_ERR_USAGE, "the GPU has no operation of kind %d", op->kind);
}

adanet_status launch_step(const struct launch *launch, adanet_error *err)
{
    static const struct op none;
    const struct job *job = launch->job;
    for (int p = 0; p < job->program_count; p++)
        for (size_t i = 0; i < job->programs[p].count; i++)
            TRY(run_op(launch, &job->programs[p].ops[i], err));
    TRY(run(launch, gpu_kernels.read_out, &none, (size_t)launch->rows * launch->readout_columns,
            err));
    return run(launch, gpu_kernels.end_step, &none, 1, err);
}

size_t launch_temporary_size(const struct job *job)
{
    enum { ALIGNMENT = 64 };
    size_t size = MAX(job->capacity, MAX_CLIP_PARTS) * (sizeof(double) / sizeof(float));
    for (int p = 0; p < job->program_count; p++) {
        for (size_t i = 0; i < job->programs[p].count; i++) {
            const struct op *op = &job->programs[p].ops[i];
            if (op->kind == OP_PRODUCT)
                size = MAX(size, product_rows(op, (int)job->capacity) * product_stride(op));
            if (op->kind >= OP_CONVOLVE && op->kind <= OP_KERNEL_GRADIENT)
                size = MAX(size, patches_size(&op->convolution.window, job->capacity) +
                                     job->capacity * image_size(op->convolution.window.out));
        }
    }
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}
