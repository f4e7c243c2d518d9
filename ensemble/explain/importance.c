#include "ensemble/explain/importance.h"

#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "ensemble/explain/inputs.h"

/* A column is settled once its standard error is within this share of the loss plus its rise. */
#define SETTLED_ERROR 0.01

enum {
    MIN_ROWS = 100, /* with fewer, it is better to leave out columns */
    OVERDRAFT = 10, /* times the work, before that: the one left out might matter most */
    MAX_ROWS = 4000,
    MAX_REPEATS = 5, /* a small sample is shuffled more often, up to MAX_ROWS in all */
    MAX_BLOCKS = 16,
    MAX_LISTED = 500,
    SAMPLE_KEY = 1,
    SHUFFLE_KEY = 2,
};

/* One thread's share of the columns, and its own copy of the block to shuffle them in. */
struct worker {
    struct rows rows;
    float *logits;
    double *losses; /* per row */
    struct model_runner *runner;
    bool late;
    adanet_status status;
    adanet_error error;
};

struct job {
    const struct importance_request *request;
    struct arena arena;
    struct importance found;
    int worker_count;
    size_t block_rows, sample_rows;
    uint32_t *sample; /* positions in the request's labels, in random order */
    double loss_sum;  /* over the rows so far, unshuffled */

    /* The current block. */
    uint32_t *sources;   /* as positions in the request's rows, part by part */
    size_t *part_counts; /* how many of them each part has */
    uint32_t *donors;    /* per repeat, the sources shuffled */
    float *targets, *weights;
    struct labels labels;
    double *losses; /* per row, unshuffled */

    struct worker *workers;
};

/* The work of predicting one row: the dense layers', or a read of each value if that is more. */
static adanet_status row_flops(const struct importance_request *request, double *out,
                               adanet_error *err)
{
    const struct model *model = request->model;
    struct ensemble_size size;
    TRY(ensemble_measure(&model->ensemble, &size, err));

    double reads = model->context.encoder->input_count;
    *out = fmax(size.fold_flops, reads);
    for (int p = 0; p < request->part_count; p++)
        if (request->parts[p].fold == ALL_FOLDS)
            *out = fmax(size.predict_flops, model->context.fold_count * reads);
    return ADANET_OK;
}

/* Fits a block to `affordable` predictions, one pass of which measures the loss unshuffled. */
static void choose_sizes(struct job *job, double affordable)
{
    double available = (double)job->request->labels.count;
    double inputs = job->request->model->context.encoder->input_count;
    double rows = fmin(available, fmax(MIN_ROWS, fmin(MAX_ROWS, floor(affordable / (inputs + 1)))));
    double passes = floor(affordable / rows) - 1;
    job->block_rows = (size_t)rows;
    job->sample_rows = (size_t)fmin(available, fmin(MAX_ROWS, MAX_BLOCKS * rows));
    job->found.column_count = (int)fmax(0, fmin(inputs, floor(OVERDRAFT * affordable / rows) - 1));
    job->found.repeat_count =
        (int)fmax(1, fmin(fmin(MAX_REPEATS, MAX_ROWS / rows), passes / inputs));
    job->worker_count =
        MIN(pool_threads(job->request->pool), job->found.column_count - job->request->share.first);
}

static adanet_status draw_sample(struct job *job, adanet_error *err)
{
    const struct importance_request *request = job->request;
    size_t count = job->block_rows;
    size_t target_cells = count * (size_t)request->model->context.objective->target_count;
    job->sample = ARENA_NEW(&job->arena, uint32_t, job->sample_rows);
    job->sources = ARENA_NEW(&job->arena, uint32_t, count);
    job->donors = ARENA_NEW(&job->arena, uint32_t, count * (size_t)job->found.repeat_count);
    job->part_counts = ARENA_NEW(&job->arena, size_t, (size_t)request->part_count);
    job->targets = ARENA_NEW(&job->arena, float, target_cells);
    job->weights = ARENA_NEW(&job->arena, float, count);
    job->losses = ARENA_NEW(&job->arena, double, count);
    if (job->arena.failed)
        return fail_memory(err);
    random_subset(SAMPLE_KEY, request->labels.count, job->sample_rows, job->sample);
    random_shuffle(SAMPLE_KEY, job->sample, job->sample_rows);
    return ADANET_OK;
}

/* Loads the block that starts at `first` in the sample. */
static void take_block(struct job *job, size_t first)
{
    const struct importance_request *request = job->request;
    size_t width = (size_t)request->model->context.objective->target_count;
    size_t count = MIN(job->block_rows, job->sample_rows - first), taken = 0, part_start = 0;
    for (int p = 0; p < request->part_count; p++) {
        struct row_list part = request->parts[p].rows;
        job->part_counts[p] = 0;
        for (size_t i = first; i < first + count; i++) {
            size_t position = job->sample[i];
            if (position < part_start || position >= part_start + part.count)
                continue;
            job->part_counts[p]++;
            job->sources[taken] = part.items[position - part_start];
            memcpy(job->targets + taken * width, request->labels.targets + position * width,
                   width * sizeof *job->targets);
            job->weights[taken++] = (float)labels_weight(&request->labels, position);
        }
        part_start += part.count;
    }
    job->labels = (struct labels){count, job->targets, job->weights, NULL};

    for (int repeat = 0; repeat < job->found.repeat_count; repeat++) {
        uint32_t *donors = job->donors + (size_t)repeat * count;
        memcpy(donors, job->sources, count * sizeof *donors);
        random_shuffle(random_bits(SHUFFLE_KEY, first + (uint64_t)repeat), donors, count);
    }
}

static adanet_status choose_columns(struct job *job, struct arena *arena, adanet_error *err)
{
    size_t count = (size_t)job->found.column_count;
    uint32_t *inputs = ARENA_NEW(&job->arena, uint32_t, count);
    job->found.columns = ARENA_NEW(arena, struct column_importance, count);
    if (!inputs || !job->found.columns)
        return fail_memory(err);
    random_subset(SAMPLE_KEY, (size_t)job->request->model->context.encoder->input_count, count,
                  inputs);
    for (size_t i = 0; i < count; i++)
        job->found.columns[i].input = (int)inputs[i];
    return ADANET_OK;
}

/* Sets every feature made from `input` to its values in the rows `from`. */
static void fill_features(const struct job *job, struct rows *rows, int input, const uint32_t *from)
{
    for (size_t i = 0; i < rows->count; i++)
        input_copy(job->request->model->context.encoder, input,
                   (struct row_at){job->request->rows, from[i]}, (struct row_at){rows, i});
}

static adanet_status worker_open(struct job *job, struct worker *worker, adanet_error *err)
{
    const struct model *model = job->request->model;
    size_t count = job->block_rows;
    size_t logit_cells = count * (size_t)model->context.objective->logit_count;
    worker->rows = inputs_rows_new(model->context.encoder, count, &job->arena);
    inputs_share_terms(job->request->rows, &worker->rows);
    worker->logits = ARENA_NEW(&job->arena, float, logit_cells);
    worker->losses = ARENA_NEW(&job->arena, double, count);
    if (job->arena.failed)
        return fail_memory(err);
    return model_runner_new(model, &worker->runner, err);
}

/* Adds each row's loss to `out`. It is predicted by the fold that has not trained on it. */
static adanet_status add_losses(const struct job *job, struct worker *worker, double *out,
                                adanet_error *err)
{
    const struct objective *objective = job->request->model->context.objective;
    size_t first = 0;
    for (int p = 0; p < job->request->part_count; first += job->part_counts[p++]) {
        struct rows part = rows_slice(&worker->rows, first, job->part_counts[p]);
        TRY(model_runner_logits(worker->runner, &part, job->request->parts[p].fold,
                                worker->logits + first * (size_t)objective->logit_count, err));
    }
    for (size_t i = 0; i < job->labels.count; i++) {
        struct labels row = labels_slice(objective, &job->labels, i, 1);
        out[i] += objective_loss(objective, worker->logits + i * (size_t)objective->logit_count,
                                 &row, NULL);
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
static adanet_status measure_column(const struct job *job, struct worker *worker,
                                    struct column_importance *column)
{
    size_t count = job->labels.count;
    memset(worker->losses, 0, count * sizeof *worker->losses);
    for (int repeat = 0; repeat < job->found.repeat_count; repeat++) {
        fill_features(job, &worker->rows, column->input, job->donors + (size_t)repeat * count);
        TRY(add_losses(job, worker, worker->losses, &worker->error));
    }
    fill_features(job, &worker->rows, column->input, job->sources);
    for (size_t i = 0; i < count; i++) {
        double rise = worker->losses[i] / job->found.repeat_count - job->losses[i];
        column->rises += rise;
        column->squares += rise * rise;
    }
    column->rows += (double)count;
    return ADANET_OK;
}

static bool is_settled(const struct job *job, const struct column_importance *column)
{
    return column->rows > 0 &&
           error_of(column) <= SETTLED_ERROR * (job->found.loss + fabs(rise_of(column)));
}

static void run_worker(void *context, size_t index, int thread)
{
    (void)thread;
    const struct job *job = context;
    struct worker *worker = &job->workers[index];
    struct thread_share share = job->request->share;
    for (int c = share.first + (int)index; c < job->found.column_count; c += share.total) {
        worker->late = halt_is_due(job->request->halt);
        if (worker->late || worker->status != ADANET_OK)
            return;
        if (!is_settled(job, &job->found.columns[c]))
            worker->status = measure_column(job, worker, &job->found.columns[c]);
    }
}

static adanet_status measure_block(struct job *job, bool *late, adanet_error *err)
{
    struct importance *found = &job->found;
    take_block(job, found->row_count);
    size_t count = job->labels.count;
    for (struct worker *worker = job->workers; worker < job->workers + job->worker_count;
         worker++) {
        worker->rows.count = count;
        fill_features(job, &worker->rows, EVERY_INPUT, job->sources);
    }
    memset(job->losses, 0, count * sizeof *job->losses);
    TRY(add_losses(job, job->workers, job->losses, err));
    for (size_t i = 0; i < count; i++)
        job->loss_sum += job->losses[i];
    found->row_count += count;
    found->loss = job->loss_sum / (double)found->row_count;

    pool_run_heeding(job->request->pool, job->request->halt, (size_t)job->worker_count, run_worker,
                     job);
    for (const struct worker *worker = job->workers; worker < job->workers + job->worker_count;
         worker++) {
        if (worker->status != ADANET_OK)
            return fail(err, worker->status, "%s", worker->error.message);
        *late |= worker->late;
    }
    return ADANET_OK;
}

static adanet_status run_workers(struct job *job, adanet_error *err)
{
    job->workers = ARENA_NEW(&job->arena, struct worker, (size_t)job->worker_count);
    TRY(draw_sample(job, err));
    for (int i = 0; i < job->worker_count; i++)
        TRY(worker_open(job, &job->workers[i], err));

    TRY(measure_block(job, &job->found.late, err));
    for (bool late = job->found.late; !late && job->found.row_count < job->sample_rows;)
        TRY(measure_block(job, &late, err));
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
    struct job job = {.request = request};
    choose_sizes(&job, request->max_flops / flops);

    adanet_status status = choose_columns(&job, arena, err);
    if (status == ADANET_OK && job.worker_count > 0)
        status = run_workers(&job, err);
    for (int i = 0; job.workers && i < job.worker_count; i++)
        model_runner_free(job.workers[i].runner);
    arena_free(&job.arena);
    *out = job.found;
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

adanet_status importance_recall(const cJSON *described, const cJSON *options, cJSON *out,
                                adanet_error *err)
{
    static const struct field fields[] = {{"top", FIELD_INT, .min = 1, .max = INT_MAX}, {0}};
    SCOPED(arena_free) struct arena arena = {0};
    int top = INT_MAX;
    TRY(fields_read(fields, options, "", &arena, &top, err));
    const cJSON *stored = json_get(described, "importance"), *columns = json_get(stored, "columns");
    if (!columns)
        return fail(err, ADANET_ERR_DATA,
                    "the run holds no importance, as its search has not ended or had no time left "
                    "for it; run the search again, or explain the rows of a table");
    cJSON *list = json_add_list(out, "columns");
    for (const cJSON *column = columns->child; column && top-- > 0; column = column->next) {
        cJSON *item = json_add_object(list, NULL);
        json_add_copy(item, "name", json_get(column, "name"));
        json_add_copy(item, "importance", json_get(column, "increase"));
        json_add_copy(item, "standard_error", json_get(column, "error"));
    }
    static const char *const keys[] = {"loss", "rows", "inputs", "measured"};
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        json_add_copy(out, keys[i], json_get(stored, keys[i]));
    return ADANET_OK;
}
