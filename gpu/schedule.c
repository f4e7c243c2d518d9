#include "gpu/schedule.h"

#include <limits.h>
#include <stdlib.h>

#include "adanet/compute/images/plain.h"

/* An image's row would keep one warp busy for too long. */
enum { LONGEST_ROW = 32 * WARP_THREADS };

struct scheduler {
    struct schedule *schedule;
    const struct job *job;
    size_t most_blocks; /* per network and part; more would only repeat their setting up */
    int fewest_rows;    /* of any step */
};

/* ---- Parts and passes ---- */

/* `threads` is how many each network could keep busy. */
static struct part part_of(const struct scheduler *scheduler, const struct op *op, enum piece piece,
                           size_t threads)
{
    size_t blocks = MIN((threads + BLOCK_THREADS - 1) / BLOCK_THREADS, scheduler->most_blocks);
    return (struct part){*op, piece, .blocks = (unsigned)MAX(blocks, 1)};
}

static void start_pass(struct schedule *schedule, int kind)
{
    schedule->passes[schedule->pass_count++] = (struct pass){kind, (int)schedule->part_count, 0, 0};
}

static void add_to_pass(struct schedule *schedule, struct part part)
{
    struct pass *pass = &schedule->passes[schedule->pass_count - 1];
    part.first_block = pass->kind == KERNEL_ROWS ? 0 : pass->blocks;
    pass->blocks = part.first_block + part.blocks;
    pass->count++;
    schedule->parts[schedule->part_count++] = part;
}

/* Rows go on from part to part, and no two updates are of one tensor, so those share a pass. */
static void add(struct scheduler *scheduler, int kind, const struct op *op, enum piece piece,
                size_t threads)
{
    struct schedule *schedule = scheduler->schedule;
    bool joins = (kind == KERNEL_ROWS || kind == KERNEL_UPDATES) && schedule->pass_count > 0 &&
                 schedule->passes[schedule->pass_count - 1].kind == kind;
    if (!joins)
        start_pass(schedule, kind);
    add_to_pass(schedule, part_of(scheduler, op, piece, threads));
}

static void add_rows(struct scheduler *scheduler, const struct op *op, enum piece piece)
{
    add(scheduler, KERNEL_ROWS, op, piece, scheduler->job->capacity * WARP_THREADS);
}

static void add_cells(struct scheduler *scheduler, const struct op *op, size_t threads)
{
    add(scheduler, KERNEL_CELLS, op, PIECE_MAIN, threads);
}

static void need_temporary(struct schedule *schedule, size_t size)
{
    enum { ALIGNMENT = 64 };
    size = (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    schedule->temporary_size = MAX(schedule->temporary_size, size);
}

/* ---- Sums ---- */

static void run_waiting_sums(struct schedule *schedule)
{
    if (schedule->waiting_count > 0)
        start_pass(schedule, KERNEL_SUMS);
    for (size_t i = 0; i < schedule->waiting_count; i++)
        add_to_pass(schedule, schedule->waiting[i]);
    schedule->waiting_count = 0;
}

/* Each gives tensors of its own their gradients, for which the backward pass has no use. */
static void add_sum(struct scheduler *scheduler, const struct op *op, size_t warps)
{
    struct schedule *schedule = scheduler->schedule;
    schedule->waiting[schedule->waiting_count++] =
        part_of(scheduler, op, PIECE_MAIN, warps * WARP_THREADS);
    if (op->kind == OP_COLUMN_SUM && op->column_sum.out.space != SPACE_GRADIENTS)
        run_waiting_sums(schedule);
}

static bool is_awaited(struct schedule *schedule, struct operand written)
{
    for (size_t i = 0; written.space == SPACE_SCRATCH && i < schedule->waiting_count; i++) {
        struct operand *operands[MAX_OPERANDS];
        for (int k = op_operands(&schedule->waiting[i].op, operands); k-- > 0;)
            if (operands[k]->space == SPACE_SCRATCH && operands[k]->block == written.block)
                return true;
    }
    return false;
}

/* Whether the waiting sums may just as well come after the operation. */
static bool may_overtake(struct schedule *schedule, const struct op *op)
{
    switch (op->kind) {
    case OP_COLUMN_SUM:
    case OP_EMBED_GRADIENT:
    case OP_BAG_GRADIENT:
    case OP_PIECEWISE_GRADIENT:
    case OP_PERIODIC_GRADIENT:
        return true;
    case OP_PRODUCT:
    case OP_MAP: {
        const struct epilogue *to = op->kind == OP_MAP ? &op->map.epilogue : &op->product.epilogue;
        return !is_awaited(schedule, to->out) && !is_awaited(schedule, to->slope);
    }
    default:
        return false;
    }
}

/* ---- Operations ---- */

static void add_map(struct scheduler *scheduler, const struct op *op)
{
    int rows = (int)scheduler->job->capacity;
    bool has_own_rows = op->kind == OP_PRODUCT && op->product.form == PRODUCT_ATB;
    if (has_own_rows || op->columns > LONGEST_ROW)
        add_cells(scheduler, op,
                  (size_t)(has_own_rows ? op->product.a_columns : rows) * op->columns);
    else
        add_rows(scheduler, op, PIECE_MAIN);
}

/* cuBLAS can add to an output, but do nothing else of an epilogue, nor take a sum of no terms. */
static void add_product(struct scheduler *scheduler, const struct op *op)
{
    const struct epilogue *epilogue = &op->product.epilogue;
    bool direct = epilogue_is_linear(epilogue) && !epilogue->bias.space &&
                  !epilogue->factor.space && product_depth(op, scheduler->fewest_rows) > 0;
    add(scheduler, direct ? PASS_DIRECT_PRODUCT : PASS_PRODUCT, op, PIECE_MAIN, 0);
    if (direct)
        return;
    need_temporary(scheduler->schedule,
                   product_rows(op, (int)scheduler->job->capacity) * product_stride(op));
    add_map(scheduler, op);
}

static void add_convolution(struct scheduler *scheduler, const struct op *op)
{
    const struct window *window = &op->convolution.window;
    size_t rows = scheduler->job->capacity;
    size_t patches = patches_size(window, rows), outputs = rows * image_size(window->out);
    need_temporary(scheduler->schedule, patches + outputs);
    if (op->kind != OP_CONVOLVE_GRADIENT)
        add(scheduler, KERNEL_CELLS, op, PIECE_PATCHES, patches);
    if (op->kind != OP_CONVOLVE)
        add(scheduler, KERNEL_CELLS, op, PIECE_PULLS, outputs);
    add(scheduler, PASS_PRODUCT, op, PIECE_MAIN, 0);
    if (op->kind != OP_KERNEL_GRADIENT)
        add_cells(scheduler, op, rows * op->columns * output_pixels(op));
}

static void add_op(struct scheduler *scheduler, const struct op *op)
{
    const struct job *job = scheduler->job;
    size_t rows = job->capacity, columns = (size_t)op->columns;
    switch (op->kind) {
    case OP_PICK:
    case OP_INDICATE:
    case OP_EMBED:
    case OP_BAG:
    case OP_PIECEWISE:
    case OP_PERIODIC:
    case OP_NORMALIZE:
    case OP_NORMALIZE_GRADIENT:
        add_rows(scheduler, op, PIECE_MAIN);
        break;
    case OP_LOSS:
        if (job->regions[op->loss.truth.space].memory) {
            add_rows(scheduler, op, PIECE_MAIN);
            scheduler->schedule->has_loss = true;
        }
        break;
    case OP_MAP:
        add_map(scheduler, op);
        break;
    case OP_PRODUCT:
        add_product(scheduler, op);
        break;
    case OP_COLUMN_SUM:
        add_sum(scheduler, op, (size_t)tile_count(op->columns) * BLOCK_WARPS);
        break;
    case OP_EMBED_GRADIENT:
        add_sum(scheduler, op, columns * op->embed.levels.feature_count);
        break;
    case OP_BAG_GRADIENT:
        add_sum(scheduler, op, BAG_OWNERS * BLOCK_WARPS);
        break;
    case OP_PIECEWISE_GRADIENT:
        add_sum(scheduler, op, columns * op->piecewise.feature_count);
        break;
    case OP_PERIODIC_GRADIENT:
        add_sum(scheduler, op,
                (columns + 1) * op->periodic.feature_count * op->periodic.frequencies);
        break;
    case OP_RUNNING_SUMS:
        add_cells(scheduler, op, columns * op->piecewise.feature_count * WARP_THREADS);
        break;
    case OP_PIXELS:
        add_cells(scheduler, op, rows * op->pixels.shape.height * WARP_THREADS);
        break;
    case OP_CONVOLVE:
    case OP_CONVOLVE_GRADIENT:
    case OP_KERNEL_GRADIENT:
        add_convolution(scheduler, op);
        break;
    case OP_POOL:
    case OP_POOL_GRADIENT:
    case OP_RESCALE:
        add_cells(scheduler, op, rows * columns * output_pixels(op));
        break;
    case OP_CHANNEL_SUMS:
        add_cells(scheduler, op, rows * tile_count(op->columns) * BLOCK_THREADS);
        break;
    case OP_BATCH_NORM:
        add_cells(scheduler, op, columns);
        break;
    case OP_CLIP:
        need_temporary(scheduler->schedule, clip_parts(op) * (sizeof(double) / sizeof(float)));
        add(scheduler, KERNEL_CELLS, op, PIECE_SQUARES, clip_parts(op) * BLOCK_THREADS);
        add_cells(scheduler, op, BLOCK_THREADS);
        break;
    case OP_UPDATE:
        add(scheduler, KERNEL_UPDATES, op, PIECE_MAIN, op->update.count / WORDS_PER_THREAD);
        break;
    case OP_UPDATE_LEVELS:
        add(scheduler, KERNEL_UPDATES, op, PIECE_MAIN, rows * op->update.levels.feature_count);
        break;
    case OP_UPDATE_MARKED:
        add(scheduler, KERNEL_UPDATES, op, PIECE_MAIN,
            rows * op->update.levels.feature_count * BLOCK_THREADS);
        break;
    case OP_AVERAGE:
        add_cells(scheduler, op, op->average.count / WORDS_PER_THREAD);
        break;
    case OP_KIND_COUNT:
        break;
    }
}

/* ---- Schedules ---- */

static bool start(struct schedule *schedule, const struct job *job)
{
    enum { MOST_PIECES = 3 };
    size_t ops = 1;
    for (int p = 0; p < job->program_count; p++)
        ops += job->programs[p].count;
    schedule->part_count = schedule->pass_count = schedule->temporary_size = 0;
    schedule->has_loss = false;
    return RESERVE(schedule->parts, schedule->part_capacity, MOST_PIECES * ops) &&
           RESERVE(schedule->passes, schedule->pass_capacity, MOST_PIECES * ops) &&
           RESERVE(schedule->waiting, schedule->waiting_capacity, ops);
}

adanet_status schedule_make(struct schedule *schedule, const struct job *job, size_t most_blocks,
                            adanet_error *err)
{
    if (!start(schedule, job))
        return fail_memory(err);
    struct scheduler scheduler = {schedule, job, most_blocks / (size_t)job->lane_count, INT_MAX};
    bool reads_out = false;
    for (const struct lane *lane = job->lanes; lane < job->lanes + job->lane_count; lane++) {
        reads_out |= lane->readout_count > 0;
        for (int s = 0; s < job->step_count; s++)
            scheduler.fewest_rows = MIN(scheduler.fewest_rows, lane->steps[s].row_count);
    }
    for (int p = 0; p < job->program_count; p++) {
        for (size_t i = 0; i < job->programs[p].count; i++) {
            const struct op *op = &job->programs[p].ops[i];
            if (!may_overtake(schedule, op))
                run_waiting_sums(schedule);
            add_op(&scheduler, op);
        }
        run_waiting_sums(schedule);
    }
    if (reads_out)
        add_rows(&scheduler, &(struct op){0}, PIECE_READ_OUT);
    start_pass(schedule, KERNEL_END_STEP);
    return ADANET_OK;
}

void schedule_free(struct schedule *schedule)
{
    free(schedule->parts);
    free(schedule->passes);
    free(schedule->waiting);
}
