#include "gpu/launch.h"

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

static struct matrices temporary_at(const struct launch *launch, int lane, size_t offset,
                                    size_t row_stride)
{
    size_t size = launch->queue->schedule.temporary_size;
    return (struct matrices){(float *)launch->queue->temporary.bytes + lane * size + offset,
                             row_stride, size};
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
        launch->queue->blas.handle, turn_b ? CUBLAS_OP_T : CUBLAS_OP_N,
        turn_a ? CUBLAS_OP_T : CUBLAS_OP_N, g.columns, g.rows, g.depth, &one, g.b.first,
        leading(g.b, turn_b ? g.depth : g.columns), (long long)g.b.lane_stride, g.a.first,
        leading(g.a, turn_a ? g.rows : g.depth), (long long)g.a.lane_stride, &g.kept, g.out.first,
        leading(g.out, g.columns), (long long)g.out.lane_stride, lane_count));
}

static struct gemm product_gemm(const struct launch *launch, const struct op *op, bool direct,
                                int lane)
{
    const struct product_op *product = &op->product;
    const struct job *job = launch->job;
    int batch_rows = job->lanes[lane].steps[launch->step].row_count;
    return (struct gemm){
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

static adanet_status run_product(const struct launch *launch, const struct pass *pass,
                                 adanet_error *err)
{
    const struct op *op = &launch->queue->schedule.parts[pass->first].op;
    int together = launch->ragged ? 1 : launch->job->lane_count;
    for (int lane = 0; lane < launch->job->lane_count; lane += together) {
        struct gemm gemm = op->kind == OP_PRODUCT
                               ? product_gemm(launch, op, pass->kind == PASS_DIRECT_PRODUCT, lane)
                               : convolution_gemm(launch, op, lane);
        TRY(run_gemm(launch, gemm, together, err));
    }
    return ADANET_OK;
}

/* ---- Steps ---- */

static adanet_status run_kernel(const struct launch *launch, const struct pass *pass,
                                adanet_error *err)
{
    bool is_last = pass->kind == KERNEL_END_STEP;
    dim3 grid = {is_last ? 1 : pass->blocks, (unsigned)launch->job->lane_count, 1};
    dim3 block = {is_last ? WARP_THREADS : BLOCK_THREADS, 1, 1};
    const struct part *parts = launch->parts + pass->first;
    void *arguments[] = {&parts, (void *)&pass->count, (void *)&launch->cursors};
    return CUDA(cudaLaunchKernel(gpu_kernels[pass->kind], grid, block, arguments, 0,
                                 launch->queue->stream));
}

adanet_status launch_step(const struct launch *launch, adanet_error *err)
{
    const struct schedule *schedule = &launch->queue->schedule;
    for (size_t i = 0; i < schedule->pass_count; i++) {
        const struct pass *pass = &schedule->passes[i];
        TRY(pass->kind < KERNEL_COUNT ? run_kernel(launch, pass, err)
                                      : run_product(launch, pass, err));
    }
    return ADANET_OK;
}
