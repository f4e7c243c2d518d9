#include "ensemble/model/evaluate.h"

#include <stdlib.h>
#include <string.h>

#include "adanet/data/copies/copies.h"
#include "adanet/data/encode/encode.h"
#include "adanet/data/table.h"
#include "adanet/heads/metrics/segments.h"
#include "ensemble/model/intervals/spread.h"
#include "ensemble/model/runner/runner_pool.h"

enum { MOST_SEGMENTS = 1000 };

/* Ranking metrics need every row at once, so logits and targets are kept; few inputs are. */
struct scored_rows {
    float *logits, *targets, *weights, *reaches;
    struct row_frame *frames;
    size_t count, logit_capacity, target_capacity, frame_capacity, reach_capacity;
    struct rows first; /* whole, until there are `most_first` or more */
    size_t most_first;

    const char *by;      /* the column whose values are segments, or NULL */
    struct tally values; /* of that column */
    uint32_t *segments;
    size_t segment_capacity;
};

static void scored_rows_free(struct scored_rows *scored)
{
    free(scored->logits);
    free(scored->targets);
    free(scored->weights);
    free(scored->frames);
    free(scored->reaches);
    rows_free(&scored->first);
    tally_free(&scored->values);
    free(scored->segments);
}

/* For the latest rows, whose logits are known. */
static adanet_status add_reaches(const struct model *model, const struct rows *rows,
                                 struct scored_rows *scored, adanet_error *err)
{
    const struct objective *objective = model->context.objective;
    size_t targets = (size_t)objective->target_count, first = scored->count - rows->count;
    if (!RESERVE(scored->reaches, scored->reach_capacity, scored->count * targets))
        return fail_memory(err);
    for (int t = 0; t < objective->target_count; t++) {
        struct head head = objective_head_of(objective, t);
        for (size_t row = 0; row < rows->count && !head_has_labels(&head); row++) {
            const float *logits = scored->logits + (first + row) * (size_t)objective->logit_count;
            scored->reaches[(first + row) * targets + (size_t)t] =
                (float)spread_reach(&model->spreads[t], model->interval,
                                    (struct cued_row){rows, row, head_value(&head, logits)});
        }
    }
    return ADANET_OK;
}

static adanet_status add_segments(const struct scan_batch *batch, struct scored_rows *scored,
                                  adanet_error *err)
{
    if (!RESERVE(scored->segments, scored->segment_capacity, scored->count))
        return fail_memory(err);
    uint32_t *segments = scored->segments + scored->count - batch->rows.count;
    for (size_t row = 0; row < batch->rows.count; row++) {
        struct tally_entry *entry = tally_add_text(&scored->values, span_trimmed(batch->kept[row]));
        if (!entry)
            return fail_memory(err);
        segments[row] = (uint32_t)(entry - scored->values.entries);
    }
    if (scored->values.count > MOST_SEGMENTS)
        return fail(err, ADANET_ERR_USAGE,
                    "column '%s' has more than %d values, too many to score apart", scored->by,
                    MOST_SEGMENTS);
    return ADANET_OK;
}

static adanet_status score_rows(const struct model *model, struct runner_pool *runners,
                                struct scan *scan, const adanet_observer *observer,
                                struct scored_rows *scored, adanet_error *err)
{
    const struct objective *objective = model->context.objective;
    size_t logits = (size_t)objective->logit_count;
    size_t targets = (size_t)objective->target_count;
    while (!observer_stops(observer)) {
        struct scan_batch batch;
        TRY(scan_next(scan, &batch, err));
        if (batch.rows.count == 0)
            return ADANET_OK;
        size_t first = scored->count;
        scored->count += batch.rows.count;
        if (!RESERVE(scored->logits, scored->logit_capacity, scored->count * logits) ||
            !RESERVE(scored->targets, scored->target_capacity, scored->count * targets) ||
            (batch.rows.frames && !RESERVE(scored->frames, scored->frame_capacity, scored->count)))
            return fail_memory(err);
        if (batch.rows.frames)
            memcpy(scored->frames + first, batch.rows.frames,
                   batch.rows.count * sizeof *scored->frames);
        memcpy(scored->targets + first * targets, batch.rows.targets,
               batch.rows.count * targets * sizeof(float));
        if (first < scored->most_first) {
            if (!rows_reserve(&scored->first, scored->count, false) ||
                !rows_append(&scored->first, &batch.rows))
                return fail_memory(err);
        }
        if (scored->by)
            TRY(add_segments(&batch, scored, err));
        TRY(runner_pool_logits(runners, &batch.rows, scored->logits + first * logits, err));
        if (model->interval > 0)
            TRY(add_reaches(model, &batch.rows, scored, err));
    }
    return fail(err, ADANET_CANCELLED, "the evaluation was stopped");
}

/* `logits` are those of the predictions, which it overwrites. */
static adanet_status add_constant(const struct model *model, struct predictions predictions,
                                  float *logits, cJSON *object, adanet_error *err)
{
    size_t width = (size_t)predictions.objective->logit_count;
    OWNED(free) double *thresholds = NEW(double, width);
    if (!thresholds)
        return fail_memory(err);
    for (size_t row = 0; row < predictions.labels.count; row++)
        memcpy(logits + row * width, model->constant_logits, width * sizeof *logits);
    thresholds_of_constant(model->metric, predictions.objective, thresholds);
    predictions.thresholds = thresholds;
    return metrics_compute_all(&predictions, object, err);
}

/* Overwrites the logits, which are this file's own. */
static adanet_status add_metrics(const struct model *model, const struct predictions *predictions,
                                 cJSON *object, adanet_error *err)
{
    json_add_number(object, "rows", (double)predictions->labels.count);
    TRY(metrics_compute_all(predictions, object, err));
    if (predictions->reaches)
        intervals_score(predictions, object);
    return add_constant(model, *predictions, (float *)predictions->logits,
                        json_add_object(object, "constant"), err);
}

/* Numbers by size, then words, and a blank last. */
static int by_value(const void *first, const void *second)
{
    const char *a = *(const char *const *)first, *b = *(const char *const *)second;
    char *end_of_a, *end_of_b;
    double x = strtod(a, &end_of_a), y = strtod(b, &end_of_b);
    int rank_a = !*a ? 2 : *end_of_a || isnan(x), rank_b = !*b ? 2 : *end_of_b || isnan(y);
    if (rank_a != rank_b)
        return rank_a - rank_b;
    return rank_a == 0 && x != y ? (x > y) - (x < y) : strcmp(a, b);
}

static adanet_status score_segments(const struct model *model, const struct scored_rows *scored,
                                    const struct predictions *whole, cJSON *list, adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    size_t count = scored->values.count;
    const char **values = ARENA_NEW(&arena, const char *, count);
    const struct predictions *parts = segments_split(whole, scored->segments, count, &arena);
    if (!values || !parts)
        return fail_memory(err);
    for (size_t i = 0; i < count; i++)
        values[i] = scored->values.entries[i].text;
    qsort((void *)values, count, sizeof *values, by_value);
    for (size_t i = 0; i < count; i++) {
        cJSON *segment = json_add_object(list, NULL);
        json_add_text(segment, "value", values[i]);
        TRY(add_metrics(model, &parts[tally_find_text(&scored->values, span_of(values[i]))],
                        segment, err));
    }
    return ADANET_OK;
}

/* Overwrites the logits. */
static adanet_status add_scores(const struct model *model, struct scored_rows *scored,
                                struct scan_counts counts, cJSON *object, adanet_error *err)
{
    if (scored->count == 0)
        return fail(err, ADANET_ERR_DATA,
                    "the table has no row to score (%zu with a blank target; those of "
                    "weight 0 do not count)",
                    counts.blank_targets);
    struct predictions predictions = {
        .objective = model->context.objective,
        .encoder = model->context.encoder,
        .logits = scored->logits,
        .labels = {scored->count, scored->targets, scored->weights, scored->frames},
        .thresholds = model->thresholds,
        .reaches = scored->reaches,
    };
    if (scored->by) {
        json_add_text(object, "by", scored->by);
        TRY(score_segments(model, scored, &predictions, json_add_list(object, "segments"), err));
    }
    TRY(add_metrics(model, &predictions, object, err));

    json_add_number(object, "blank_targets", (double)counts.blank_targets);
    json_add_number(object, "unseen_labels", (double)counts.unseen_labels);
    json_add_number(object, "unseen_categories", (double)counts.unseen_categories);
    json_add_number(object, "unreadable_cells", (double)counts.unreadable_cells);
    return ADANET_OK;
}

adanet_status model_evaluate(const struct model *model, struct scan_request request,
                             const struct dataset *trained_on, struct pool *pool, cJSON *object,
                             adanet_error *err)
{
    const adanet_observer *observer = request.observer;
    request.with_targets = true;
    request.wanted_rows = model_batch_rows(model);
    request.pool = pool;
    OWNED(scan_close) struct scan *scan = NULL;
    OWNED(runner_pool_free) struct runner_pool *runners = NULL;
    SCOPED(scored_rows_free)
    struct scored_rows scored = {
        .first = encoder_empty_rows(request.encoder, true),
        .most_first = trained_on ? MOST_TEST_ROWS_CHECKED : 0,
        .by = request.keep.count ? request.keep.items[0] : NULL,
    };

    TRY(scan_open(&request, &scan, err));
    TRY(runner_pool_new(model, pool, &runners, err));
    TRY(score_rows(model, runners, scan, observer, &scored, err));
    if (trained_on && scored.count > 0)
        TRY(copies_check_held_out(trained_on, &scored.first, "`test`",
                                  request.table->names.items[0], observer, err));
    if (encoder_weighs_rows(request.encoder)) {
        scored.weights = NEW(float, scored.count);
        if (!scored.weights)
            return fail_memory(err);
        scan_weights(scan, scored.weights);
    }
    return add_scores(model, &scored, scan_counts(scan), object, err);
}
