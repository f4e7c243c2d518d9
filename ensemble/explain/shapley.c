#include "ensemble/explain/shapley.h"

#include <math.h>

#include "adanet/base/random.h"
#include "ensemble/explain/background.h"
#include "ensemble/explain/inputs.h"
#include "ensemble/model/outputs.h"
#include "ensemble/model/runner.h"

/* The work to spend on a row, if that allows between the fewest and the usual walks. */
#define FLOPS_PER_ROW 1e9

enum { FEWEST_WALKS = 16, USUAL_WALKS = 128, ORDER_KEY = 1 };

/* What led to a row of a walk. */
struct step {
    int input; /* EVERY_INPUT starts a walk */
    bool is_back;
};

/* One thread's memory. Steps gather until they fill a block. */
struct walker {
    struct model_runner *runner;
    size_t row; /* that is explained */
    struct rows here, block;
    struct step steps[MODEL_BLOCK_ROWS];
    int *moved; /* the inputs in which the ends of the walk differ */
    float *logits;
    double *outputs;
    size_t output; /* the one that is explained */
    double last;   /* its value at the step before */
    double *values;
    adanet_status status;
    adanet_error error;
};

struct shapley {
    struct shapley_request request;
    struct arena arena;
    const struct encoder *encoder;
    struct output_layout layout;
    size_t prediction; /* the target's place in the layout */
    struct rows background;
    uint32_t *orders; /* of the inputs, for each walk */
    struct walker *walkers;

    const struct rows *rows;
    double *out;
};

/* ---- One row ---- */

static adanet_status run_block(const struct shapley *shapley, struct walker *walker)
{
    if (halt_is_cancelled(shapley->request.halt))
        return fail(&walker->error, ADANET_CANCELLED, "the explanation was stopped");
    return model_runner_logits(walker->runner, &walker->block, ALL_FOLDS, walker->logits,
                               &walker->error);
}

static const double *outputs_of(const struct shapley *shapley, const struct walker *walker,
                                size_t row)
{
    const struct model *model = shapley->request.model;
    outputs_compute(model, &shapley->layout, shapley->rows, walker->row,
                    walker->logits + row * (size_t)model->context.objective->logit_count,
                    walker->outputs);
    return walker->outputs;
}

static adanet_status credit_steps(const struct shapley *shapley, struct walker *walker)
{
    TRY(run_block(shapley, walker));
    double walks = (double)shapley->background.count;
    for (size_t row = 0; row < walker->block.count; row++) {
        struct step step = walker->steps[row];
        double value = outputs_of(shapley, walker, row)[walker->output];
        if (step.input == EVERY_INPUT)
            walker->values[0] += value / walks;
        else
            walker->values[1 + step.input] +=
                (step.is_back ? walker->last - value : value - walker->last) / (2 * walks);
        walker->last = value;
    }
    walker->block.count = 0;
    return ADANET_OK;
}

static adanet_status take_step(const struct shapley *shapley, struct walker *walker,
                               struct step step, struct row_at towards)
{
    struct row_at here = {&walker->here, 0};
    if (walker->block.count == MODEL_BLOCK_ROWS)
        TRY(credit_steps(shapley, walker));
    size_t row = walker->block.count++;
    walker->steps[row] = step;
    input_copy(shapley->encoder, step.input, towards, here);
    input_copy(shapley->encoder, EVERY_INPUT, here, (struct row_at){&walker->block, row});
    return ADANET_OK;
}

static adanet_status walk(const struct shapley *shapley, struct walker *walker, size_t index,
                          struct row_at row)
{
    struct row_at start = {&shapley->background, index};
    int inputs = shapley->encoder->input_count, count = 0;
    const uint32_t *order = shapley->orders + index * (size_t)inputs;
    for (int i = 0; i < inputs; i++)
        if (input_differs(shapley->encoder, (int)order[i], start, row))
            walker->moved[count++] = (int)order[i];
    TRY(take_step(shapley, walker, (struct step){EVERY_INPUT, false}, start));
    for (int i = 0; i < count; i++)
        TRY(take_step(shapley, walker, (struct step){walker->moved[i], false}, row));
    for (int i = 0; i < count; i++)
        TRY(take_step(shapley, walker, (struct step){walker->moved[i], true}, start));
    return ADANET_OK;
}

/* A target's logits follow its prediction. */
static adanet_status choose_output(const struct shapley *shapley, struct walker *walker,
                                   struct row_at row)
{
    struct head head =
        objective_head_of(shapley->request.model->context.objective, shapley->request.target);
    walker->output = shapley->prediction + head_has_labels(&head);
    if (!head_is_softmax(&head))
        return ADANET_OK;
    walker->block.count = 1;
    input_copy(shapley->encoder, EVERY_INPUT, row, (struct row_at){&walker->block, 0});
    TRY(run_block(shapley, walker));
    walker->output += (size_t)outputs_of(shapley, walker, 0)[shapley->prediction];
    return ADANET_OK;
}

static adanet_status explain_row(const struct shapley *shapley, struct walker *walker, size_t index)
{
    struct row_at row = {shapley->rows, index};
    size_t width = 1 + (size_t)shapley->encoder->input_count;
    if (!walker->runner)
        TRY(model_runner_new(shapley->request.model, &walker->runner, &walker->error));
    walker->row = index;
    inputs_share_terms(shapley->rows, &walker->block);
    walker->values = memset(shapley->out + index * width, 0, width * sizeof *shapley->out);
    TRY(choose_output(shapley, walker, row));
    walker->block.count = 0;
    for (size_t i = 0; i < shapley->background.count; i++)
        TRY(walk(shapley, walker, i, row));
    return credit_steps(shapley, walker);
}

static void run_row(void *context, size_t index, int thread)
{
    const struct shapley *shapley = context;
    struct walker *walker = &shapley->walkers[thread];
    if (walker->status == ADANET_OK)
        walker->status = explain_row(shapley, walker, index);
}

adanet_status shapley_explain(struct shapley *shapley, const struct rows *rows, double *out,
                              adanet_error *err)
{
    struct pool *pool = shapley->request.pool;
    shapley->rows = rows;
    shapley->out = out;
    pool_run_heeding(pool, shapley->request.halt, rows->count, run_row, shapley);
    for (int i = 0; i < pool_threads(pool); i++)
        if (shapley->walkers[i].status != ADANET_OK)
            return fail(err, shapley->walkers[i].status, "%s", shapley->walkers[i].error.message);
    return ADANET_OK;
}

/* ---- Starting ---- */

static adanet_status count_walks(const struct model *model, int *out, adanet_error *err)
{
    struct ensemble_size size;
    TRY(ensemble_measure(&model->ensemble, &size, err));
    double flops =
        2.0 * model->context.encoder->input_count * model->context.fold_count * size.predict_flops;
    *out = (int)fmin(fmax(FLOPS_PER_ROW / flops, FEWEST_WALKS), USUAL_WALKS);
    return ADANET_OK;
}

static void make_room(struct shapley *shapley, struct walker *walker)
{
    struct arena *arena = &shapley->arena;
    size_t logits = (size_t)shapley->request.model->context.objective->logit_count;
    walker->here = inputs_rows_new(shapley->encoder, 1, arena);
    walker->block = inputs_rows_new(shapley->encoder, MODEL_BLOCK_ROWS, arena);
    walker->moved = ARENA_NEW(arena, int, shapley->encoder->input_count);
    walker->logits = ARENA_NEW(arena, float, logits *MODEL_BLOCK_ROWS);
    walker->outputs = ARENA_NEW(arena, double, shapley->layout.room);
}

static adanet_status prepare(struct shapley *shapley, adanet_error *err)
{
    const struct model *model = shapley->request.model;
    struct arena *arena = &shapley->arena;
    int walks = shapley->request.walks, threads = pool_threads(shapley->request.pool);
    if (walks == 0)
        TRY(count_walks(model, &walks, err));
    TRY(background_rows(shapley->encoder, model->background, (size_t)walks, arena,
                        &shapley->background, err));
    TRY(output_layout_new(model, (struct output_style){.logits = true}, arena, &shapley->layout,
                          err));
    const struct target *target = &shapley->encoder->targets[shapley->request.target];
    while (shapley->layout.columns[shapley->prediction].target != target)
        shapley->prediction++;

    size_t inputs = (size_t)shapley->encoder->input_count;
    shapley->orders = ARENA_NEW(arena, uint32_t, (size_t)walks * inputs);
    shapley->walkers = ARENA_NEW(arena, struct walker, threads);
    for (int i = 0; shapley->walkers && i < threads; i++)
        make_room(shapley, &shapley->walkers[i]);
    if (arena->failed)
        return fail_memory(err);
    for (size_t w = 0; w < (size_t)walks; w++) {
        uint32_t *order = shapley->orders + w * inputs;
        for (uint32_t i = 0; i < inputs; i++)
            order[i] = i;
        random_shuffle(random_bits(ORDER_KEY, w), order, inputs);
    }
    return ADANET_OK;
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
    *out = TAKE(shapley);
    return ADANET_OK;
}

void shapley_free(struct shapley *shapley)
{
    if (!shapley)
        return;
    for (int i = 0; shapley->walkers && i < pool_threads(shapley->request.pool); i++)
        model_runner_free(shapley->walkers[i].runner);
    arena_free(&shapley->arena);
    free(shapley);
}
