#include "results/importance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"

/* A column is settled once its standard error is within this share of the loss plus its rise. */
#define SETTLED_ERROR 0.01

enum {
    MIN_ROWS = 100, /* with fewer, it is better to leave out columns */
    MAX_ROWS = 4000,
    MAX_REPEATS = 5, /* a small sample is shuffled more often, up to MAX_ROWS in all */
    MAX_BLOCKS = 16,
    MAX_LISTED = 50,
    SAMPLE_KEY = 1,
    SHUFFLE_KEY = 2,
};

/* One thread's share of the columns, and its own copy of the block to shuffle them in. */
struct lane {
    struct rows rows;
    float *logits;
    double *losses; /* per row */
    struct model_runner *runner;
    bool late;
    adanet_status status;
    adanet_error error;
};

struct study {
    const struct importance_request *request;
    struct arena arena;
    struct importance found;
    int lane_count;
    size_t block_rows, sample_rows;
    uint32_t *sample; /* positions in the request's labels, in random order */
    double loss_sum;  /* over the rows so far, unshuffled */

    /* The block in hand. */
    uint32_t *sources;   /* as positions in the request's rows, part by part */
    size_t *part_counts; /* how many of them each part has */
    uint32_t *donors;    /* per repeat, the sources shuffled */
    float *targets, *weights;
    struct labels labels;
    double *losses; /* per row, unshuffled */

    struct lane *lanes;
};

/* The work of predicting one row: the dense layers', or a read of each value if that is more. */
static adanet_status row_flops(const struct importance_request *request, double *out,
                               adanet_error *err)
{
    const struct model *model = request->model;
    struct ensemble_size size;
    TRY(ensemble_measure(&model->ensemble, &size, err));

    int folds = 1;
    for (int p = 0; p < request->part_count; p++)
        if (request->parts[p].fold == ALL_FOLDS)
            folds = model->context.fold_count;
    *out = folds * fmax(size.predict_flops, model->context.encoder->input_count);
    return ADANET_OK;
}

/* Fits a block to `affordable` predictions, one pass of which measures the loss unshuffled. */
static void choose_sizes(struct study *study, double affordable)
{
    double available = (double)study->request->labels.count;
    double inputs = study->request->model->context.encoder->input_count;
    double rows = fmin(available, fmax(MIN_ROWS, fmin(MAX_ROWS, floor(affordable / (inputs + 1)))));
    double passes = floor(affordable / rows) - 1;
    study->block_rows = (size_t)rows;
    study->sample_rows = (size_t)fmin(available, fmin(MAX_ROWS, MAX_BLOCKS * rows));
    study->found.column_count = (int)fmax(0, fmin(inputs, passes));
    study->found.repeat_count =
        (int)fmax(1, fmin(fmin(MAX_REPEATS, MAX_ROWS / rows), passes / inputs));
    study->lane_count = MIN(pool_threads(study->request->pool),
                            study->found.column_count - study->request->share.first);
}

static adanet_status draw_sample(struct study *study, adanet_error *err)
{
    const struct importance_request *request = study->request;
    size_t count = study->block_rows;
    size_t target_cells = count * (size_t)request->model->context.objective->target_count;
    study->sample = ARENA_NEW(&study->arena, uint32_t, study->sample_rows);
    study->sources = ARENA_NEW(&study->arena, uint32_t, count);
    study->donors = ARENA_NEW(&study->arena, uint32_t, count * (size_t)study->found.repeat_count);
    study->part_counts = ARENA_NEW(&study->arena, size_t, (size_t)request->part_count);
    study->targets = ARENA_NEW(&study->arena, float, target_cells);
    study->weights = ARENA_NEW(&study->arena, float, count);
    study->losses = ARENA_NEW(&study->arena, double, count);
    if (study->arena.failed)
        return fail_memory(err);
    random_subset(SAMPLE_KEY, request->labels.count, study->sample_rows, study->sample);
    random_shuffle(SAMPLE_KEY, study->sample, study->sample_rows);
    return ADANET_OK;
}

/* Takes in hand the block that starts at `first` in the sample. */
static void take_block(struct study *study, size_t first)
{
    const struct importance_request *request = study->request;
    size_t width = (size_t)request->model->context.objective->target_count;
    size_t count = MIN(study->block_rows, study->sample_rows - first), taken = 0, part_start = 0;
    for (int p = 0; p < request->part_count; p++) {
        struct row_list part = request->parts[p].rows;
        study->part_counts[p] = 0;
        for (size_t i = first; i < first + count; i++) {
            size_t position = study->sample[i];
            if (position < part_start || position >= part_start + part.count)
                continue;
            study->part_counts[p]++;
            study->sources[taken] = part.items[position - part_start];
            memcpy(study->targets + taken * width, request->labels.targets + position * width,
                   width * sizeof *study->targets);
            study->weights[taken++] = (float)labels_weight(&request->labels, position);
        }
        part_start += part.count;
    }
    study->labels = (struct labels){count, study->targets, study->weights};

    for (int repeat = 0; repeat < study->found.repeat_count; repeat++) {
        uint32_t *donors = study->donors + (size_t)repeat * count;
        memcpy(donors, study->sources, count * sizeof *donors);
        random_shuffle(random_bits(SHUFFLE_KEY, first + (uint64_t)repeat), donors, count);
    }
}

static adanet_status choose_columns(struct study *study, struct arena *arena, adanet_error *err)
{
    size_t count = (size_t)study->found.column_count;
    uint32_t *inputs = ARENA_NEW(&study->arena, uint32_t, count);
    study->found.columns = ARENA_NEW(arena, struct column_importance, count);
    if (!inputs || !study->found.columns)
        return fail_memory(err);
    random_subset(SAMPLE_KEY, (size_t)study->request->model->context.encoder->input_count, count,
                  inputs);
    for (size_t i = 0; i < count; i++)
        study->found.columns[i].input = (int)inputs[i];
    return ADANET_OK;
}

enum { EVERY_INPUT = -1 };

/* Sets every feature made from `input` to its values in the rows `from`. */
static void fill_features(const struct study *study, struct rows *rows, int input,
                          const uint32_t *from)
{
    const struct encoder *encoder = study->request->model->context.encoder;
    const struct rows *all = study->request->rows;
    size_t numbers = (size_t)all->number_count;
    size_t categories = (size_t)all->category_count;
    for (size_t f = 0; f < numbers; f++)
        if (input == EVERY_INPUT || encoder->numbers[f].input == input)
            for (size_t i = 0; i < rows->count; i++)
                rows->numbers[i * numbers + f] = all->numbers[from[i] * numbers + f];
    for (size_t f = 0; f < categories; f++)
        if (input == EVERY_INPUT || encoder->categories[f].input == input)
            for (size_t i = 0; i < rows->count; i++)
                rows->codes[i * categories + f] = all->codes[from[i] * categories + f];
}

static adanet_status lane_open(struct study *study, struct lane *lane, adanet_error *err)
{
    const struct model *model = study->request->model;
    const struct rows *all = study->request->rows;
    size_t count = study->block_rows;
    size_t number_cells = count * (size_t)all->number_count;
    size_t logit_cells = count * (size_t)model->context.objective->logit_count;
    lane->rows = (struct rows){
        .number_count = all->number_count,
        .category_count = all->category_count,
        .numbers = ARENA_NEW(&study->arena, float, number_cells),
        .codes = ARENA_NEW(&study->arena, uint32_t, count * (size_t)all->category_count),
    };
    lane->logits = ARENA_NEW(&study->arena, float, logit_cells);
    lane->losses = ARENA_NEW(&study->arena, double, count);
    if (study->arena.failed)
        return fail_memory(err);
    return model_runner_new(model, &lane->runner, err);
}

/* Adds each row's loss to `out`. It is predicted by the fold that has not trained on it. */
static adanet_status add_losses(const struct study *study, struct lane *lane, double *out,
                                adanet_error *err)
{
    const struct objective *objective = study->request->model->context.objective;
    struct rows part = lane->rows;
    float *logits = lane->logits;
    for (int p = 0; p < study->request->part_count; p++) {
        part.count = study->part_counts[p];
        if (part.count > 0)
            TRY(model_runner_logits(lane->runner, &part, study->request->parts[p].fold, logits,
                                    err));
        part.numbers += part.count * (size_t)part.number_count;
        part.codes += part.count * (size_t)part.category_count;
        logits += part.count * (size_t)objective->logit_count;
    }
    for (size_t i = 0; i < study->labels.count; i++) {
        struct labels row = labels_slice(objective, &study->labels, i, 1);
        out[i] += objective_loss(objective, lane->logits + i * (size_t)objective->logit_count, &row,
                                 NULL);
    }
    return ADANET_OK;
}

static double rise_of(const struct column_importance *column)
{
    return column->rises / column->rows;
}

static double error_of(const struct column_importance *column)
{
    double spread = column->squares - column->rises * rise_of(column);
    return sqrt(fmax(spread, 0) / (column->rows * (column->rows - 1)));
}

/* A row counts once, with its mean over the repeats. */
static adanet_status measure_column(const struct study *study, struct lane *lane,
                                    struct column_importance *column)
{
    size_t count = study->labels.count;
    memset(lane->losses, 0, count * sizeof *lane->losses);
    for (int repeat = 0; repeat < study->found.repeat_count; repeat++) {
        fill_features(study, &lane->rows, column->input, study->donors + (size_t)repeat * count);
        TRY(add_losses(study, lane, lane->losses, &lane->error));
    }
    fill_features(study, &lane->rows, column->input, study->sources);
    for (size_t i = 0; i < count; i++) {
        double rise = lane->losses[i] / study->found.repeat_count - study->losses[i];
        column->rises += rise;
        column->squares += rise * rise;
    }
    column->rows += (double)count;
    return ADANET_OK;
}

static bool is_settled(const struct study *study, const struct column_importance *column)
{
    return column->rows > 0 &&
           error_of(column) <= SETTLED_ERROR * (study->found.loss + fabs(rise_of(column)));
}

static void run_lane(void *context, size_t index, int thread)
{
    (void)thread;
    const struct study *study = context;
    struct lane *lane = &study->lanes[index];
    struct thread_share share = study->request->share;
    for (int c = share.first + (int)index; c < study->found.column_count; c += share.total) {
        lane->late = halt_is_due(study->request->halt);
        if (lane->late || lane->status != ADANET_OK)
            return;
        if (!is_settled(study, &study->found.columns[c]))
            lane->status = measure_column(study, lane, &study->found.columns[c]);
    }
}

static adanet_status measure_block(struct study *study, bool *late, adanet_error *err)
{
    struct importance *found = &study->found;
    take_block(study, found->row_count);
    size_t count = study->labels.count;
    for (struct lane *lane = study->lanes; lane < study->lanes + study->lane_count; lane++) {
        lane->rows.count = count;
        fill_features(study, &lane->rows, EVERY_INPUT, study->sources);
    }
    memset(study->losses, 0, count * sizeof *study->losses);
    TRY(add_losses(study, study->lanes, study->losses, err));
    for (size_t i = 0; i < count; i++)
        study->loss_sum += study->losses[i];
    found->row_count += count;
    found->loss = study->loss_sum / (double)found->row_count;

    pool_run_heeding(study->request->pool, study->request->halt, (size_t)study->lane_count,
                     run_lane, study);
    for (const struct lane *lane = study->lanes; lane < study->lanes + study->lane_count; lane++) {
        if (lane->status != ADANET_OK)
            return fail(err, lane->status, "%s", lane->error.message);
        *late |= lane->late;
    }
    return ADANET_OK;
}

static adanet_status run_lanes(struct study *study, adanet_error *err)
{
    study->lanes = ARENA_NEW(&study->arena, struct lane, (size_t)study->lane_count);
    TRY(draw_sample(study, err));
    for (int i = 0; i < study->lane_count; i++)
        TRY(lane_open(study, &study->lanes[i], err));

    TRY(measure_block(study, &study->found.late, err));
    for (bool late = study->found.late; !late && study->found.row_count < study->sample_rows;)
        TRY(measure_block(study, &late, err));
    return ADANET_OK;
}

adanet_status importance_measure(const struct importance_request *request, struct arena *arena,
                                 struct importance *out, adanet_error *err)
{
    *out = (struct importance){.late = halt_is_due(request->halt)};
    if (request->labels.count < 2 || out->late)
        return ADANET_OK;
    double flops = 0;
    TRY(row_flops(request, &flops, err));
    struct study study = {.request = request};
    choose_sizes(&study, request->max_flops / flops);

    adanet_status status = choose_columns(&study, arena, err);
    if (status == ADANET_OK && study.lane_count > 0)
        status = run_lanes(&study, err);
    for (int i = 0; study.lanes && i < study.lane_count; i++)
        model_runner_free(study.lanes[i].runner);
    arena_free(&study.arena);
    *out = study.found;
    return status;
}

static int by_falling_increase(const void *left, const void *right)
{
    const struct column_importance *a = left;
    const struct column_importance *b = right;
    double first = isnan(rise_of(a)) ? -INFINITY : rise_of(a);
    double second = isnan(rise_of(b)) ? -INFINITY : rise_of(b);
    if (first != second)
        return first > second ? -1 : 1;
    return a->input - b->input;
}

void importance_describe(struct importance *importance, const struct encoder *encoder,
                         cJSON *object)
{
    if (importance->late || importance->column_count == 0)
        return;
    cJSON *json = json_add_object(object, "importance");
    json_add_number(json, "rows", (double)importance->row_count);
    json_add_number(json, "repeats", importance->repeat_count);
    json_add_number(json, "inputs", encoder->input_count);
    json_add_number(json, "measured", importance->column_count);
    json_add_float(json, "loss", (float)importance->loss);

    struct column_importance *columns = importance->columns;
    qsort(columns, (size_t)importance->column_count, sizeof *columns, by_falling_increase);
    cJSON *list = json_add_list(json, "columns");
    for (int c = 0; c < MIN(importance->column_count, MAX_LISTED); c++) {
        cJSON *column = json_add_object(list, NULL);
        json_add_text(column, "name", encoder->inputs[columns[c].input].name);
        json_add_float(column, "increase", (float)rise_of(&columns[c]));
        json_add_float(column, "error", (float)error_of(&columns[c]));
        json_add_number(column, "rows", columns[c].rows);
    }
}
