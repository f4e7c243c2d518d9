#include "results/importance.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/clock.h"
#include "adanet/base/random.h"

enum {
    MIN_ROWS = 100, /* with fewer, it is better to leave out columns */
    MAX_ROWS = 4000,
    MAX_REPEATS = 5, /* a small sample is shuffled more often, up to MAX_ROWS in all */
    MAX_LISTED = 50,
    SAMPLE_KEY = 1,
    SHUFFLE_KEY = 2,
};

/* One thread's share of the columns, and its own copy of the sample to shuffle them in. */
struct lane {
    struct rows rows;
    float *logits;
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
    uint32_t *sources;   /* the sample, as positions in the request's rows, part by part */
    size_t *part_counts; /* how many of them each part has */
    uint32_t *donors;    /* per repeat, the sources shuffled */
    struct labels labels;
    struct lane *lanes;
};

/* The work of predicting one row: the dense layers', or a read of each value if that is more. */
static adanet_status row_flops(const struct importance_request *request, double *out,
                               adanet_error *err)
{
    const struct model *model = request->model;
    struct member **members = NULL;
    int count = 0;
    TRY(ensemble_closure(&model->ensemble, &members, &count, err));
    double per_fold = 0;
    for (int i = 0; i < count; i++)
        per_fold += members[i]->plan->predict_flops;
    free(members);

    int folds = 1;
    for (int p = 0; p < request->part_count; p++)
        if (request->parts[p].fold == ALL_FOLDS)
            folds = model->context.fold_count;
    *out = folds * fmax(per_fold, model->context.encoder->input_count);
    return ADANET_OK;
}

/* Fits the study to `affordable` predictions, one pass of which measures the loss unshuffled. */
static void choose_sizes(struct study *study, double affordable)
{
    double available = (double)study->request->labels.count;
    double inputs = study->request->model->context.encoder->input_count;
    double rows = fmin(available, fmax(MIN_ROWS, fmin(MAX_ROWS, floor(affordable / (inputs + 1)))));
    double passes = floor(affordable / rows) - 1;
    study->found.row_count = (size_t)rows;
    study->found.column_count = (int)fmax(0, fmin(inputs, passes));
    study->found.repeat_count =
        (int)fmax(1, fmin(fmin(MAX_REPEATS, MAX_ROWS / rows), passes / inputs));
    study->lane_count = MIN(pool_threads(study->request->pool),
                            study->found.column_count - study->request->share.first);
}

static adanet_status draw_sample(struct study *study, adanet_error *err)
{
    const struct importance_request *request = study->request;
    size_t count = study->found.row_count;
    size_t width = (size_t)request->model->context.objective->target_count;
    study->sources = ARENA_NEW(&study->arena, uint32_t, count);
    study->donors = ARENA_NEW(&study->arena, uint32_t, count * (size_t)study->found.repeat_count);
    study->part_counts = ARENA_NEW(&study->arena, size_t, (size_t)request->part_count);
    size_t target_cells = count * width;
    float *targets = ARENA_NEW(&study->arena, float, target_cells);
    float *weights = ARENA_NEW(&study->arena, float, count);
    if (study->arena.failed)
        return fail_memory(err);

    random_subset(SAMPLE_KEY, request->labels.count, count, study->sources);
    int part = 0;
    size_t part_start = 0;
    for (size_t i = 0; i < count; i++) {
        size_t position = study->sources[i];
        while (position >= part_start + request->parts[part].rows.count)
            part_start += request->parts[part++].rows.count;
        study->part_counts[part]++;
        study->sources[i] = request->parts[part].rows.items[position - part_start];
        memcpy(targets + i * width, request->labels.targets + position * width,
               width * sizeof *targets);
        weights[i] = request->labels.weights ? request->labels.weights[position] : 1;
    }
    study->labels = (struct labels){count, targets, weights};

    for (int repeat = 0; repeat < study->found.repeat_count; repeat++) {
        uint32_t *donors = study->donors + (size_t)repeat * count;
        memcpy(donors, study->sources, count * sizeof *donors);
        random_shuffle(random_bits(SHUFFLE_KEY, (uint64_t)repeat), donors, count);
    }
    return ADANET_OK;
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
    size_t count = study->found.row_count;
    size_t number_cells = count * (size_t)all->number_count;
    size_t logit_cells = count * (size_t)model->context.objective->logit_count;
    lane->rows = (struct rows){
        .count = count,
        .number_count = all->number_count,
        .category_count = all->category_count,
        .numbers = ARENA_NEW(&study->arena, float, number_cells),
        .codes = ARENA_NEW(&study->arena, uint32_t, count * (size_t)all->category_count),
    };
    lane->logits = ARENA_NEW(&study->arena, float, logit_cells);
    if (study->arena.failed)
        return fail_memory(err);
    fill_features(study, &lane->rows, EVERY_INPUT, study->sources);
    return model_runner_new(model, &lane->runner, err);
}

/* Each row is predicted by the fold that has not trained on it. */
static adanet_status lane_loss(const struct study *study, struct lane *lane, double *out,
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
    *out = objective_loss(objective, lane->logits, &study->labels, NULL);
    return ADANET_OK;
}

static adanet_status measure_column(const struct study *study, struct lane *lane,
                                    struct column_importance *column)
{
    for (int repeat = 0; repeat < study->found.repeat_count; repeat++) {
        double loss = 0;
        const uint32_t *donors = study->donors + (size_t)repeat * study->found.row_count;
        fill_features(study, &lane->rows, column->input, donors);
        TRY(lane_loss(study, lane, &loss, &lane->error));
        column->increase += (loss - study->found.loss) / study->found.repeat_count;
    }
    fill_features(study, &lane->rows, column->input, study->sources);
    return ADANET_OK;
}

static void run_lane(void *context, size_t index, int thread)
{
    (void)thread;
    const struct study *study = context;
    struct lane *lane = &study->lanes[index];
    struct thread_share share = study->request->share;
    for (int c = share.first + (int)index; c < study->found.column_count; c += share.total) {
        lane->late = clock_seconds() > study->request->deadline;
        if (lane->late || lane->status != ADANET_OK)
            return;
        lane->status = measure_column(study, lane, &study->found.columns[c]);
    }
}

static adanet_status run_lanes(struct study *study, adanet_error *err)
{
    study->lanes = ARENA_NEW(&study->arena, struct lane, (size_t)study->lane_count);
    TRY(draw_sample(study, err));
    for (int i = 0; i < study->lane_count; i++)
        TRY(lane_open(study, &study->lanes[i], err));
    TRY(lane_loss(study, &study->lanes[0], &study->found.loss, err));

    pool_run(study->request->pool, (size_t)study->lane_count, run_lane, study);
    for (int i = 0; i < study->lane_count; i++) {
        const struct lane *lane = &study->lanes[i];
        if (lane->status != ADANET_OK)
            return fail(err, lane->status, "%s", lane->error.message);
        study->found.late |= lane->late;
    }
    return ADANET_OK;
}

adanet_status importance_measure(const struct importance_request *request, struct arena *arena,
                                 struct importance *out, adanet_error *err)
{
    *out = (struct importance){.late = clock_seconds() > request->deadline};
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
    double first = isnan(a->increase) ? -INFINITY : a->increase;
    double second = isnan(b->increase) ? -INFINITY : b->increase;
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
        json_add_float(column, "increase", (float)columns[c].increase);
    }
}
