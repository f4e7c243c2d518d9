#include "search/scoring/slices.h"

#include "adanet/base/random.h"
#include "adanet/base/storage/hash.h"
#include "adanet/heads/metrics/segments.h"

enum { SLICING_KEY = 1 };

static void list_rows(const struct sample *sample, uint32_t *rows)
{
    for (int i = 0; i < sample->part_count; rows += sample->parts[i++].rows.count)
        memcpy(rows, sample->parts[i].rows.items, sample->parts[i].rows.count * sizeof *rows);
}

/* Rows near in time err alike, so a slice is a period. False if they have but one time. */
static bool slice_by_time(const double *times, uint32_t *rows, size_t count)
{
    double first = INFINITY, last = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        first = MIN(first, times[rows[i]]);
        last = MAX(last, times[rows[i]]);
    }
    for (size_t i = 0; i < count && first < last; i++)
        rows[i] = (uint32_t)fmin((times[rows[i]] - first) / (last - first) * SLICE_COUNT,
                                 SLICE_COUNT - 1);
    return first < last;
}

/* A group goes where its first row would. */
static void slice_at_random(const struct dataset *dataset, uint32_t *rows, size_t count,
                            struct arena *arena)
{
    size_t grouped = dataset->groups ? dataset->training_count : 0, group_count = 0;
    for (size_t row = 0; row < grouped; row++)
        group_count = MAX(group_count, (size_t)dataset->groups[row] + 1);
    uint32_t *firsts = ARENA_NEW(arena, uint32_t, group_count);
    if (!firsts)
        return;
    for (size_t row = grouped; row-- > 0;)
        firsts[dataset->groups[row]] = (uint32_t)row;
    for (size_t i = 0; i < count; i++) {
        uint32_t first = rows[i] < grouped ? firsts[dataset->groups[rows[i]]] : rows[i];
        rows[i] = random_below(SLICING_KEY, first, SLICE_COUNT);
    }
}

static const struct predictions *slice(const struct problem *problem, const struct sample *sample,
                                       const struct predictions *whole, struct arena *arena)
{
    const struct dataset *dataset = problem->dataset;
    size_t count = sample->labels.count;
    uint32_t *rows = ARENA_NEW(arena, uint32_t, count); /* each becomes its slice */
    if (!rows)
        return NULL;
    list_rows(sample, rows);
    bool has_times = dataset->times && sample != &problem->samples.valid;
    if (!has_times || !slice_by_time(dataset->times, rows, count))
        slice_at_random(dataset, rows, count, arena);
    return arena->failed ? NULL : segments_split(whole, rows, SLICE_COUNT, arena);
}

/* What makes a slice's loss, if that is a sum, stand for the whole sample's. */
static double loss_factor(const struct predictions *whole, const struct predictions *part)
{
    return objective_scale(whole->objective, whole->labels.count) * (double)whole->labels.count /
           (objective_scale(whole->objective, part->labels.count) * (double)part->labels.count);
}

adanet_status slices_score(const struct problem *problem, const struct sample *sample,
                           const struct predictions *predictions, const struct metric *metric,
                           double out[SLICE_COUNT], adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct predictions *parts = slice(problem, sample, predictions, &arena);
    if (!parts)
        return fail_memory(err);
    if (!metric)
        TRY(metric_find("loss", &metric, err));
    for (int i = 0; i < SLICE_COUNT; i++) {
        out[i] = NAN;
        if (parts[i].labels.count == 0)
            continue;
        TRY(metric_compute(metric, &parts[i], &out[i], err));
        if (metric_id_of(metric) == METRIC_LOSS)
            out[i] *= loss_factor(predictions, &parts[i]);
    }
    return ADANET_OK;
}

/* NULL `parts` are a lack of memory. */
static adanet_status add_lists(const struct predictions *predictions,
                               const struct predictions *parts, int count, cJSON *object,
                               adanet_error *err)
{
    if (!parts)
        return fail_memory(err);
    for (int i = 0; i < count; i++) {
        OWNED(cJSON_Delete) cJSON *scores = cJSON_CreateObject();
        TRY(metrics_compute_all(&parts[i], scores, err));
        for (const cJSON *score = scores->child; score; score = score->next) {
            if (cJSON_IsObject(score))
                continue;
            double value = json_number(scores, score->string, NAN);
            if (strcmp(score->string, "loss") == 0 && parts[i].labels.count > 0)
                value *= loss_factor(predictions, &parts[i]);
            cJSON *list = json_get(object, score->string);
            json_add_number(list ? list : json_add_list(object, score->string), NULL, value);
        }
    }
    return ADANET_OK;
}

adanet_status slices_score_all(const struct problem *problem, const struct sample *sample,
                               const struct predictions *predictions, cJSON *object,
                               adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    TRY(add_lists(predictions, slice(problem, sample, predictions, &arena), SLICE_COUNT,
                  json_add_object(object, "slices"), err));
    arena_free(&arena);
    uint32_t *folds = ARENA_NEW(&arena, uint32_t, sample->labels.count), *next = folds;
    if (!folds)
        return fail_memory(err);
    for (int part = 0; part < sample->part_count; part++)
        for (size_t i = 0; i < sample->parts[part].rows.count; i++)
            *next++ = (uint32_t)part;
    return add_lists(predictions,
                     segments_split(predictions, folds, (size_t)sample->part_count, &arena),
                     sample->part_count, json_add_object(object, "folds"), err);
}

/* The loss decides how a number is centred and scaled. So a number is known by where it rises and
 * falls, and by how far in all, to a few digits. */
static uint64_t hash_target(uint64_t hash, const struct dataset *dataset, int t, size_t first,
                            size_t count)
{
    enum { STEPS_PER_DOUBLING = 4096 };
    const struct rows *rows = &dataset->rows;
    const struct target *target = &dataset->encoder->targets[t];
    double last = NAN, travelled = 0;
    for (size_t row = first; row < first + count; row++) {
        float value = rows->targets[row * (size_t)rows->target_count + (size_t)t], mark = value;
        if (!target_has_labels(target) && !isnan(value)) {
            mark = (float)((value > last) - (value < last));
            travelled += isnan(last) ? 0 : fabs(value - last) * target->scale;
            last = value;
        }
        hash = hash_bytes(hash, &mark, sizeof mark);
    }
    long long steps = travelled > 0 ? llround(STEPS_PER_DOUBLING * log2(travelled)) : 0;
    return hash_bytes(hash, &steps, sizeof steps);
}

uint64_t slices_identity(const struct problem *problem, const struct sample *sample)
{
    const struct dataset *dataset = problem->dataset;
    const struct rows *rows = &dataset->rows;
    bool is_valid = sample == &problem->samples.valid;
    size_t first = is_valid ? dataset->training_count : 0;
    size_t count = is_valid ? rows->count - first : dataset->training_count;
    uint64_t hash = sample == &problem->samples.training;
    if (rows->weights)
        hash = hash_bytes(hash, rows->weights + first, count * sizeof(float));
    for (int t = 0; t < rows->target_count; t++)
        hash = hash_target(hash, dataset, t, first, count);
    for (int i = 0; dataset->times && !is_valid && i < sample->part_count; i++)
        hash = hash_bytes(hash, sample->parts[i].rows.items,
                          sample->parts[i].rows.count * sizeof(uint32_t));
    return hash;
}
