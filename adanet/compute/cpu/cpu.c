#include "adanet/compute/cpu/cpu.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/compute/cpu/float_mode.h"

/* Waking another thread pays from about this many multiply-adds for each. */
#define WORK_PER_PART 2e6

/* Updating a weight, or moving a value of an image, takes about as long as this many. */
#define WORK_PER_VALUE 24

/* Likewise for a number on a curve, whose bins are seldom in the first cache. */
#define WORK_PER_CURVE 256

/* Jobs run on the thread that submits them, so the device itself serves as every queue, and memory
 * is the address of its first word. */
struct cpu {
    struct device device;
    struct pool *pool;
    struct kernels kernels;
    bool has_bf16;
};

/* ---- Running jobs ---- */

struct shared_op {
    kernel *run;
    const struct op *op;
    struct op_call call;
};

static void run_part(void *context, size_t index, int thread)
{
    (void)thread;
    const struct shared_op *shared = context;
    struct op_call call = shared->call;
    call.part = (int)index;
    float_mode before = float_mode_enter();
    shared->run(shared->op, &call);
    float_mode_restore(before);
}

/* In multiply-adds; 0 for an operation that is never shared. */
static double work_of(const struct op *op, double rows)
{
    switch (op->kind) {
    case OP_PRODUCT:
        return rows * op->product.a_columns * op->columns;
    case OP_PIECEWISE:
    case OP_PIECEWISE_GRADIENT:
        return rows * op->piecewise.feature_count * WORK_PER_CURVE;
    case OP_UPDATE:
        return (double)op->update.count * WORK_PER_VALUE;
    case OP_CONVOLVE:
    case OP_CONVOLVE_GRADIENT:
    case OP_KERNEL_GRADIENT:
        return rows * (double)image_size(op->convolution.window.out) *
               (patch_size(&op->convolution.window) + WORK_PER_VALUE);
    case OP_POOL:
    case OP_POOL_GRADIENT:
        return rows * (double)image_size(op->pool.window.in) * WORK_PER_VALUE;
    case OP_CHANNEL_SUMS:
        return rows * op->channel_sums.pixels * op->columns * WORK_PER_VALUE;
    case OP_RESCALE:
        return rows * op->rescale.pixels * op->columns * WORK_PER_VALUE;
    default:
        return 0;
    }
}

static int count_parts(const struct cpu *cpu, const struct op *op, int rows)
{
    double work = work_of(op, rows);
    if (work < 2 * WORK_PER_PART || !cpu->kernels.in_parts || !pool_has_idle(cpu->pool))
        return 1;
    return (int)MIN(work / WORK_PER_PART, pool_threads(cpu->pool));
}

static void run_program(const struct cpu *cpu, struct program program, const struct op_call *call)
{
    for (const struct op *op = program.ops; op != program.ops + program.count; op++) {
        kernel *run = cpu->kernels.run[op->kind];
        int parts = count_parts(cpu, op, call->row_count);
        if (parts == 1) {
            run(op, call);
            continue;
        }
        struct shared_op shared = {run, op, *call};
        shared.call.part_count = parts;
        pool_run(cpu->pool, (size_t)parts, run_part, &shared);
    }
}

static void read_out(const struct readout *readout, const struct op_call *call, size_t rows_before)
{
    struct matrix from = matrix_at(call, readout->from);
    size_t columns = (size_t)readout->columns;
    for (int r = 0; columns > 0 && r < call->row_count; r++)
        memcpy(readout->values + (rows_before + (size_t)r) * columns, row_of(from, r),
               columns * sizeof(float));
}

static void run_lane(const struct cpu *cpu, const struct job *job, int index)
{
    float *spaces[MAX_REGIONS];
    for (int s = 0; s < job->region_count; s++) {
        const struct region *region = &job->regions[s];
        float *base = (float *)region->memory;
        spaces[s] = base ? base + region->offset + (size_t)index * region->stride : NULL;
    }

    const struct lane *lane = &job->lanes[index];
    size_t rows_before = 0;
    for (int s = 0; s < job->step_count; s++) {
        float loss = 0;
        struct op_call call = {
            .spaces = spaces,
            .capacity = job->capacity,
            .step = &lane->steps[s],
            .row_count = lane->steps[s].row_count,
            .rows = lane->rows ? lane->rows + rows_before : NULL,
            .first_row = lane->first_row + rows_before,
            .share = lane->share,
            .key = lane->key,
            .loss = &loss,
            .part_count = 1,
            .has_bf16 = cpu->has_bf16,
        };
        for (int p = 0; p < job->program_count; p++)
            run_program(cpu, job->programs[p], &call);
        for (int r = 0; r < lane->readout_count; r++)
            read_out(&lane->readouts[r], &call, rows_before);
        if (lane->losses)
            lane->losses[s] = loss;
        rows_before += (size_t)call.row_count;
    }
}

static adanet_status cpu_submit(struct queue *queue, const struct job *job, adanet_error *err)
{
    (void)err;
    float_mode before = float_mode_enter();
    for (int lane = 0; lane < job->lane_count; lane++)
        run_lane((const struct cpu *)queue, job, lane);
    float_mode_restore(before);
    return ADANET_OK;
}

static adanet_status cpu_wait(struct queue *queue, adanet_error *err)
{
    (void)queue, (void)err;
    return ADANET_OK;
}

static adanet_status cpu_queue_new(struct device *device, struct queue **out, adanet_error *err)
{
    (void)err;
    *out = (struct queue *)device;
    return ADANET_OK;
}

static void cpu_queue_free(struct queue *queue)
{
    (void)queue;
}

/* ---- Memory ---- */

static adanet_status cpu_allocate(struct device *device, size_t size, struct memory **out,
                                  adanet_error *err)
{
    (void)device;
    *out = memory_new(size, sizeof(float));
    return *out ? ADANET_OK : fail_memory(err);
}

static void cpu_release(struct device *device, struct memory *memory)
{
    (void)device;
    free(memory);
}

static adanet_status cpu_share(struct device *device, const void *words, size_t size,
                               struct memory **out, adanet_error *err)
{
    (void)device, (void)size, (void)err;
    *out = (struct memory *)words;
    return ADANET_OK;
}

static void cpu_unshare(struct device *device, struct memory *memory)
{
    (void)device, (void)memory;
}

static adanet_status cpu_upload(struct queue *queue, struct memory *to, size_t offset,
                                const void *words, size_t size, adanet_error *err)
{
    (void)queue, (void)err;
    memcpy((float *)to + offset, words, size * sizeof(float));
    return ADANET_OK;
}

static adanet_status cpu_download(struct queue *queue, const struct memory *from, size_t offset,
                                  void *words, size_t size, adanet_error *err)
{
    (void)queue, (void)err;
    memcpy(words, (const float *)from + offset, size * sizeof(float));
    return ADANET_OK;
}

/* ---- The device ---- */

static void cpu_close(struct device *device)
{
    free(device);
}

static const struct backend cpu_backend = {
    .name = "cpu",
    .batch_rows = 192,
    .batch_words = 1 << 20,
    .close = cpu_close,
    .allocate = cpu_allocate,
    .release = cpu_release,
    .share = cpu_share,
    .unshare = cpu_unshare,
    .queue_new = cpu_queue_new,
    .queue_free = cpu_queue_free,
    .upload = cpu_upload,
    .download = cpu_download,
    .submit = cpu_submit,
    .wait = cpu_wait,
};

adanet_status cpu_open(const struct isa *isa, struct pool *pool, struct device **out,
                       adanet_error *err)
{
    if (isa->load)
        TRY(isa->load(pool_threads(pool), err));
    struct cpu *cpu = NEW(struct cpu, 1);
    if (!cpu)
        return fail_memory(err);
    cpu->device = (struct device){&cpu_backend, .isa = isa->name};
    cpu->pool = pool;
    cpu->has_bf16 = isa->has_bf16;
    install_plain_inputs(&cpu->kernels);
    install_plain_layers(&cpu->kernels);
    install_plain_images(&cpu->kernels);
    cpu->kernels.run[OP_LOSS] = plain_loss;
    install_plain_updates(&cpu->kernels);
    if (isa->install)
        isa->install(&cpu->kernels);
    *out = &cpu->device;
    return ADANET_OK;
}
