#include "ensemble/explain/shapley.h"

#include <math.h>

#include "adanet/base/random.h"
#include "ensemble/explain/background.h"
#include "ensemble/explain/inputs.h"
#include "ensemble/model/outputs.h"
#include "ensemble/model/runner/runner_pool.h"

/* The work to spend on a row, if that allows between the fewest and the usual walks. With few
 * inputs it is more: all of a row's values may then be small, beside the same errors. */
#define FLOPS_PER_ROW 3e8
#define FEW_INPUTS 16.0

enum { FEWEST_WALKS = 40, USUAL_WALKS = 2000, ORDER_KEY = 1, NONE = -1 };

/* The least that shifts are measured on: rows, and rows for each start. */
enum { TYPICAL_ROWS = 400, TYPICAL_ROUNDS = 4 };

/* A row of a walk. That at its end comes first, as many walks may share it. */
struct step {
    int taken; /* the input that led here, or NONE at the start */
    int last;  /* the one that is left to take, if it is the last; or NONE */
    bool is_end;
};

/* One thread's memory. Steps gather until they fill a block. */
struct walker {
    struct model_runner *runner;
    struct rows here, block;
    struct step steps[MODEL_BLOCK_ROWS];
    int *moved; /* the inputs in which the ends of the walk differ */
    float *logits;
    double *outputs;
    adanet_status status;
    adanet_error error;

    size_t row;             /* whose frame applies */
    size_t first, width;    /* the outputs that are explained */
    double *values;         /* `width` for the base, and for each input */
    double *ends, *earlier; /* those outputs at the walk's end, and a step ago */
};

struct shapley {
    struct shapley_request request;
    struct arena arena;
    const struct encoder *encoder;
    struct output_layout layout;
    size_t prediction; /* the target's place in the layout */
    size_t walk_count, start_count;
    struct rows background; /* the walks' starts */
    uint32_t *orders;       /* of the inputs, for each walk */
    /* Few starts miss rare values, alike for every row. Over many more made-up rows each input's
     * values should have a mean of zero, so the mean that they do have is taken off (a control
     * variate). It is laid out as a walker's values, for every output that may be explained. */
    double *shifts;
    size_t label_count; /* those outputs: 1, but for many classes */
    struct walker *walkers;
    struct runner_pool *runners;

    /* The rows in hand, with the whole model's logits; NULL logits while shifts are measured. */
    const struct rows *rows;
    const float *logits;
    double *out;
    int fold;
};

static size_t logit_count(const struct shapley *shapley)
{
    return (size_t)shapley->request.model->context.objective->logit_count;
}

static double *values_of(const struct shapley *shapley, size_t row)
{
    return shapley->out + row * (1 + (size_t)shapley->encoder->input_count);
}

static const double *outputs_of(const struct shapley *shapley, const struct walker *walker,
                                const float *logits)
{
    outputs_compute(shapley->request.model, &shapley->layout, shapley->rows, walker->row, logits,
                    walker->outputs);
    return walker->outputs + walker->first;
}

/* A target's logits follow its prediction in the layout. */
static size_t first_output(const struct shapley *shapley)
{
    return shapley->prediction +
           target_has_labels(&shapley->encoder->targets[shapley->request.target]);
}

/* Gives the whole model's output. */
static double take_up_row(const struct shapley *shapley, struct walker *walker, size_t row)
{
    walker->row = row;
    walker->first = 0;
    const double *outputs =
        outputs_of(shapley, walker, shapley->logits + row * logit_count(shapley));
    size_t label = shapley->label_count > 1 ? (size_t)outputs[shapley->prediction] : 0;
    walker->first = first_output(shapley) + label;
    walker->width = 1;
    walker->values = values_of(shapley, row);
    return outputs[walker->first];
}

static void take_up_round(const struct shapley *shapley, struct walker *walker, size_t round)
{
    walker->row = 0;
    walker->first = first_output(shapley);
    walker->width = shapley->label_count;
    walker->values = values_of(shapley, round * walker->width);
}

/* ---- Walks in one fold ---- */

static void credit(struct walker *walker, int input, size_t output, double change)
{
    walker->values[(size_t)(1 + input) * walker->width + output] += change;
}

static adanet_status credit_steps(const struct shapley *shapley, struct walker *walker)
{
    if (halt_is_cancelled(shapley->request.halt))
        return fail(&walker->error, ADANET_CANCELLED, "the explanation was stopped");
    TRY(model_runner_logits(walker->runner, &walker->block, shapley->fold, walker->logits,
                            &walker->error));
    for (size_t i = 0; i < walker->block.count; i++) {
        struct step step = walker->steps[i];
        const double *outputs =
            outputs_of(shapley, walker, walker->logits + i * logit_count(shapley));
        for (size_t k = 0; k < walker->width; k++) {
            double share = outputs[k] / (double)shapley->walk_count;
            if (step.is_end)
                walker->ends[k] = share;
            else
                credit(walker, step.taken, k,
                       step.taken == NONE ? share : share - walker->earlier[k]);
            if (step.last != NONE)
                credit(walker, step.last, k, walker->ends[k] - share);
            walker->earlier[k] = share;
        }
    }
    walker->block.count = 0;
    return ADANET_OK;
}

static adanet_status add_step(const struct shapley *shapley, struct walker *walker,
                              struct step step, struct row_at row)
{
    if (walker->block.count == MODEL_BLOCK_ROWS)
        TRY(credit_steps(shapley, walker));
    size_t place = walker->block.count++;
    walker->steps[place] = step;
    input_copy(shapley->encoder, EVERY_INPUT, row, (struct row_at){&walker->block, place});
    return ADANET_OK;
}

static adanet_status walk(const struct shapley *shapley, struct walker *walker,
                          const uint32_t *order, struct row_at start, struct row_at end)
{
    const struct encoder *encoder = shapley->encoder;
    int count = 0, *moved = walker->moved;
    for (int i = 0; i < encoder->input_count; i++)
        if (input_differs(encoder, (int)order[i], start, end))
            moved[count++] = (int)order[i];

    struct row_at here = {&walker->here, 0};
    input_copy(encoder, EVERY_INPUT, start, here);
    for (int i = 0; i < MAX(count, 1); i++) {
        struct step step = {i > 0 ? moved[i - 1] : NONE, i == count - 1 ? moved[i] : NONE, false};
        if (i > 0)
            input_copy(encoder, step.taken, end, here);
        TRY(add_step(shapley, walker, step, here));
    }
    return ADANET_OK;
}

/* To one of the rows in hand, or to a round of made-up rows, one for each start. */
static adanet_status walk_in_fold(const struct shapley *shapley, struct walker *walker,
                                  size_t index)
{
    const struct model *model = shapley->request.model;
    if (!walker->runner)
        TRY(model_runner_new(model, &walker->runner, &walker->error));
    if (shapley->logits)
        take_up_row(shapley, walker, index);
    else
        take_up_round(shapley, walker, index);
    inputs_share_terms(shapley->rows, &walker->block);

    size_t share = shapley->walk_count / (size_t)model->context.fold_count;
    size_t first = (size_t)shapley->fold * share, reached = SIZE_MAX;
    for (size_t w = first; w < first + share; w++) {
        struct row_at start = {&shapley->background, w / 2};
        struct row_at end = {shapley->rows,
                             shapley->logits ? index : index * shapley->start_count + start.row};
        if (end.row != reached)
            TRY(add_step(shapley, walker, (struct step){NONE, NONE, true}, end));
        reached = end.row;
        TRY(walk(shapley, walker, shapley->orders + w * (size_t)shapley->encoder->input_count,
                 start, end));
    }
    return credit_steps(shapley, walker);
}

static void run_walker(void *context, size_t index, int thread)
{
    const struct shapley *shapley = context;
    struct walker *walker = &shapley->walkers[thread];
    if (walker->status == ADANET_OK)
        walker->status = walk_in_fold(shapley, walker, index);
}

static adanet_status walk_all(struct shapley *shapley, size_t count, adanet_error *err)
{
    struct pool *pool = shapley->request.pool;
    int folds = shapley->request.model->context.fold_count;
    for (shapley->fold = 0; shapley->fold < folds; shapley->fold++)
        pool_run_heeding(pool, shapley->request.halt, count, run_walker, shapley);
    for (int i = 0; i < pool_threads(pool); i++)
        if (shapley->walkers[i].status != ADANET_OK)
            return fail(err, shapley->walkers[i].status, "%s", shapley->walkers[i].error.message);
    return ADANET_OK;
}

/* ---- All the rows ---- */

/* Applies the shifts. The mean of the folds' outputs is the model's, but for rounding or a link
 * that bends, and the inputs share that gap by their sizes. */
static void finish_row(const struct shapley *shapley, size_t row)
{
    struct walker *walker = shapley->walkers;
    size_t inputs = (size_t)shapley->encoder->input_count;
    double gap = take_up_row(shapley, walker, row), *values = walker->values, size = 0;
    const double *shifts = shapley->shifts + (walker->first - first_output(shapley));
    for (size_t i = 1; i <= inputs; i++) {
        double shift = shifts[i * shapley->label_count] * rows_frame(shapley->rows, row).scale;
        values[0] += shift;
        values[i] -= shift;
        gap -= values[i];
        size += fabs(values[i]);
    }
    gap -= values[0];
    for (size_t i = 1; i <= inputs && size > 0; i++)
        values[i] += gap * fabs(values[i]) / size;
    values[0] += size > 0 ? 0 : gap;
}

adanet_status shapley_explain(struct shapley *shapley, const struct rows *rows, double *out,
                              adanet_error *err)
{
    OWNED(free) float *logits = NEW(float, rows->count *logit_count(shapley));
    if (!logits)
        return fail_memory(err);
    TRY(runner_pool_logits(shapley->runners, rows, logits, err));
    shapley->rows = rows;
    shapley->logits = logits;
    shapley->out = out;
    memset(out, 0, rows->count * (1 + (size_t)shapley->encoder->input_count) * sizeof *out);
    TRY(walk_all(shapley, rows->count, err));
    for (size_t row = 0; row < rows->count; row++)
        finish_row(shapley, row);
    return ADANET_OK;
}

/* ---- Starting ---- */

/* Each fold gets as many pairs. */
static adanet_status count_walks(const struct shapley_request *request, size_t *out,
                                 adanet_error *err)
{
    const struct model *model = request->model;
    struct ensemble_size size;
    TRY(ensemble_measure(&model->ensemble, &size, err));
    double inputs = model->context.encoder->input_count;
    double flops = FLOPS_PER_ROW * pow(fmax(FEW_INPUTS / inputs, 1), 2);
    double affordable = flops / (inputs * size.fold_flops);
    double wanted =
        request->walks ? request->walks : fmin(fmax(affordable, FEWEST_WALKS), USUAL_WALKS);
    double round = 2.0 * model->context.fold_count;
    *out = (size_t)(ceil(wanted / round) * round);
    return ADANET_OK;
}

static void make_room(struct shapley *shapley, struct walker *walker)
{
    struct arena *arena = &shapley->arena;
    walker->here = inputs_rows_new(shapley->encoder, 1, arena);
    walker->block = inputs_rows_new(shapley->encoder, MODEL_BLOCK_ROWS, arena);
    walker->block.count = 0;
    walker->moved = ARENA_NEW(arena, int, shapley->encoder->input_count);
    walker->logits = ARENA_NEW(arena, float, logit_count(shapley) * MODEL_BLOCK_ROWS);
    walker->outputs = ARENA_NEW(arena, double, shapley->layout.room);
    walker->ends = ARENA_NEW(arena, double, shapley->label_count);
    walker->earlier = ARENA_NEW(arena, double, shapley->label_count);
}

static void draw_orders(const struct shapley *shapley)
{
    size_t inputs = (size_t)shapley->encoder->input_count;
    for (size_t w = 0; w < shapley->walk_count; w += 2) {
        uint32_t *order = shapley->orders + w * inputs, *reverse = order + inputs;
        for (uint32_t i = 0; i < inputs; i++)
            order[i] = i;
        random_shuffle(random_bits(ORDER_KEY, w), order, inputs);
        for (size_t i = 0; i < inputs; i++)
            reverse[i] = order[inputs - 1 - i];
    }
}

static adanet_status prepare(struct shapley *shapley, adanet_error *err)
{
    const struct model *model = shapley->request.model;
    struct arena *arena = &shapley->arena;
    int threads = pool_threads(shapley->request.pool);
    TRY(count_walks(&shapley->request, &shapley->walk_count, err));
    shapley->start_count = shapley->walk_count / 2;
    struct head head = objective_head_of(model->context.objective, shapley->request.target);
    shapley->label_count = head_is_softmax(&head) ? (size_t)head.logit_count : 1;
    TRY(background_rows(shapley->encoder, model->background, shapley->start_count, arena,
                        &shapley->background, err));
    TRY(output_layout_new(model, (struct output_style){.logits = true}, arena, &shapley->layout,
                          err));
    const struct target *target = &shapley->encoder->targets[shapley->request.target];
    while (shapley->layout.columns[shapley->prediction].target != target)
        shapley->prediction++;

    size_t inputs = (size_t)shapley->encoder->input_count;
    shapley->orders = ARENA_NEW(arena, uint32_t, shapley->walk_count * inputs);
    shapley->walkers = ARENA_NEW(arena, struct walker, threads);
    for (int i = 0; shapley->walkers && i < threads; i++)
        make_room(shapley, &shapley->walkers[i]);
    if (arena->failed)
        return fail_memory(err);
    draw_orders(shapley);
    return runner_pool_new(model, shapley->request.pool, &shapley->runners, err);
}

static adanet_status measure_shifts(struct shapley *shapley, adanet_error *err)
{
    size_t size = (1 + (size_t)shapley->encoder->input_count) * shapley->label_count;
    size_t rounds = MAX(TYPICAL_ROUNDS, TYPICAL_ROWS / shapley->start_count);
    shapley->shifts = ARENA_NEW(&shapley->arena, double, size);
    shapley->out = ARENA_NEW(&shapley->arena, double, size *rounds);
    if (shapley->arena.failed)
        return fail_memory(err);
    struct rows typical;
    TRY(background_rows(shapley->encoder, shapley->request.model->background,
                        rounds * shapley->start_count, &shapley->arena, &typical, err));
    shapley->rows = &typical;
    adanet_status status = walk_all(shapley, rounds, err);
    for (size_t i = 0; i < size * rounds; i++)
        shapley->shifts[i % size] += shapley->out[i] / (double)rounds;
    shapley->rows = NULL;
    return status;
}

adanet_status shapley_new(const struct shapley_request *request, struct shapley **out,
                          adanet_error *err)
{
    *out = NULL;
    if (!request->model->background)
        return fail(err, ADANET_ERR_DATA,
                    "the model is from an earlier release, and has no background to compare rows "
                    "with; search again, or ask for an effect instead");
    OWNED(shapley_free) struct shapley *shapley = NEW(struct shapley, 1);
    if (!shapley)
        return fail_memory(err);
    shapley->request = *request;
    shapley->encoder = request->model->context.encoder;
    TRY(prepare(shapley, err));
    TRY(measure_shifts(shapley, err));
    *out = TAKE(shapley);
    return ADANET_OK;
}

void shapley_free(struct shapley *shapley)
{
    if (!shapley)
        return;
    for (int i = 0; shapley->walkers && i < pool_threads(shapley->request.pool); i++)
        model_runner_free(shapley->walkers[i].runner);
    runner_pool_free(shapley->runners);
    arena_free(&shapley->arena);
    free(shapley);
}
