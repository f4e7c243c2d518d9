/* A spread is boosted from stumps on the sizes of the errors. Only a stump that chance would hardly
 * give is taken, so the same rows can then set the bounds, and none need be kept apart. */
#include "ensemble/model/intervals/calibrate.h"

#include <stdio.h>
#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/data/sharing.h"

/* Of the mean error. One keeps a few wild rows from steering; the other, the exact ones. */
#define LARGEST_ERROR 8.0
#define ADDED_ERROR 0.02
#define LARGEST_FACTOR 4.0
/* The chi-square that a stump must show, before an allowance for the number tried. */
#define LEAST_EVIDENCE 6.0
/* More than three_digits() can take off. Whole-numbered targets have many equal errors, and a bound
 * just under one of those would miss them all. */
#define ROUNDING_ROOM 1.0051
#define SAMPLE_KEY 0x1f7e5a1

enum {
    BINS = 32,
    FEWEST_SIDE_ROWS = 20,
    /* Shared among the targets: rows that set bounds, and cells that stumps are chosen on. */
    MOST_ROWS = 1 << 16,
    MOST_CELLS = 1 << 19,
    LEAST_ROWS = 1024,
    MOST_CUES = 512,
};

struct miss {
    struct cued_row at;
    double error, weight;
};

struct stump {
    int cue, bin;
    double factor, evidence; /* as a multiple of what is needed */
};

/* One target's stumps being chosen, on the first `count` misses. */
struct booster {
    const struct encoder *encoder;
    const struct miss *misses;
    size_t count;
    int cue_count;
    double (*cuts)[BINS]; /* per cue; a number's bin is how many of them it is above */
    uint8_t *bins;        /* cue_count x count */
    double *errors;       /* over the spread so far */
    double *clipped;
};

static double three_digits(double value)
{
    char text[NUMBER_TEXT_SIZE];
    (void)snprintf(text, sizeof text, "%.3g", value);
    return strtod(text, NULL);
}

static int by_value(const void *a, const void *b)
{
    double left = *(const double *)a, right = *(const double *)b;
    return (left > right) - (left < right);
}

/* ---- Bins ---- */

/* No cut is a row's value: it is a knot, or lies between two rows. */
static void place_cuts(const struct booster *booster, int cue, double *cuts)
{
    if (cue >= CUE_FIRST_NUMBER) {
        const struct number_feature *number = &booster->encoder->numbers[cue - CUE_FIRST_NUMBER];
        cuts[0] = -2 * LARGEST_ENCODED; /* which only a missing number is not above */
        for (int b = 1; b < BINS - 1; b++)
            cuts[b] = number->knots[b * number->knot_count / (BINS - 1)];
        return;
    }
    double *sorted = booster->clipped;
    for (size_t i = 0; i < booster->count; i++)
        sorted[i] = cue_value(booster->misses[i].at, cue);
    qsort(sorted, booster->count, sizeof *sorted, by_value);
    size_t at = 1;
    for (size_t b = 0; b < BINS - 1; b++) {
        at = MAX(at, (b + 1) * booster->count / BINS);
        while (at < booster->count && sorted[at] == sorted[at - 1])
            at++;
        cuts[b] = at < booster->count ? point_between(sorted[at - 1], sorted[at]) : INFINITY;
    }
}

static void fill_bins(const struct booster *booster, int cue)
{
    bool is_code = cue_is_code(booster->misses->at.rows, cue);
    double *cuts = booster->cuts[cue];
    for (int b = 0; b < BINS; b++)
        cuts[b] = b;
    if (!is_code)
        place_cuts(booster, cue, cuts);
    for (size_t i = 0; i < booster->count; i++) {
        double value = cue_value(booster->misses[i].at, cue);
        int bin = 0;
        for (int step = BINS / 2; step > 0; step /= 2)
            bin += value > cuts[bin + step - 1] ? step : 0;
        booster->bins[(size_t)cue * booster->count + i] = (uint8_t)bin;
    }
}

/* ---- Stumps ---- */

struct side {
    double rows, sum;
};

/* Minus the log likelihood of exponential errors with the side's mean, but for a constant. */
static double misfit(struct side side)
{
    return side.rows * log(side.sum / side.rows);
}

/* Clips the errors, and gives their total, with their variance over their squared mean. */
static struct side clip_errors(const struct booster *booster, double *dispersion)
{
    struct side all = {(double)booster->count, 0};
    double mean = 0, squares = 0;
    for (size_t i = 0; i < booster->count; i++)
        mean += booster->errors[i] / all.rows;
    for (size_t i = 0; i < booster->count; i++) {
        double error = booster->clipped[i] = fmin(booster->errors[i] / mean, LARGEST_ERROR);
        all.sum += error;
        squares += error * error;
    }
    *dispersion = fmax(squares * all.rows / (all.sum * all.sum) - 1, ADDED_ERROR);
    return all;
}

static void try_cue(const struct booster *booster, int cue, struct side all, double needed,
                    struct stump *best)
{
    struct side sides[BINS] = {0}, taken = {0};
    const uint8_t *bins = booster->bins + (size_t)cue * booster->count;
    for (size_t i = 0; i < booster->count; i++) {
        sides[bins[i]].rows++;
        sides[bins[i]].sum += booster->clipped[i];
    }
    bool is_code = cue_is_code(booster->misses->at.rows, cue);
    for (int bin = BINS - 2; bin >= 0; bin--) {
        taken = is_code ? sides[bin]
                        : (struct side){taken.rows + sides[bin + 1].rows,
                                        taken.sum + sides[bin + 1].sum};
        struct side rest = {all.rows - taken.rows, all.sum - taken.sum};
        if (fmin(taken.rows, rest.rows) < FEWEST_SIDE_ROWS)
            continue;
        double evidence = 2 * (misfit(all) - misfit(taken) - misfit(rest)) / needed;
        if (evidence > best->evidence)
            *best =
                (struct stump){cue, bin, taken.sum / taken.rows / (rest.sum / rest.rows), evidence};
    }
}

/* The prediction and the scale are likely to matter; any one input is not. */
static struct stump best_stump(const struct booster *booster)
{
    struct stump best = {0};
    double dispersion;
    struct side all = clip_errors(booster, &dispersion);
    for (int cue = 0; cue < booster->cue_count; cue++) {
        double allowance = cue < CUE_FIRST_NUMBER ? 0 : 2 * log(2.0 * booster->cue_count);
        try_cue(booster, cue, all, dispersion * (LEAST_EVIDENCE + allowance), &best);
    }
    return best;
}

static void append(struct number_list *list, double value)
{
    list->items[list->count++] = value;
}

static void boost(const struct booster *booster, struct error_spread *spread)
{
    double mean = 0;
    for (size_t i = 0; i < booster->count; i++)
        mean += booster->misses[i].error / (double)booster->count;
    if (!(mean > 0) || booster->count < 2 * (size_t)FEWEST_SIDE_ROWS)
        return;
    for (size_t i = 0; i < booster->count; i++)
        booster->errors[i] = booster->misses[i].error / mean + ADDED_ERROR;
    for (int cue = 0; cue < booster->cue_count; cue++)
        fill_bins(booster, cue);

    while (spread->cues.count < MOST_STUMPS) {
        struct stump stump = best_stump(booster);
        if (stump.evidence < 1)
            return;
        /* Part of the way, so that other cuts get their share of a gradual change. */
        double factor = pow(stump.factor, 0.6);
        factor = three_digits(fmax(1 / LARGEST_FACTOR, fmin(factor, LARGEST_FACTOR)));
        append(&spread->cues, stump.cue);
        append(&spread->cuts, booster->cuts[stump.cue][stump.bin]);
        append(&spread->factors, factor);
        bool is_code = cue_is_code(booster->misses->at.rows, stump.cue);
        const uint8_t *bins = booster->bins + (size_t)stump.cue * booster->count;
        for (size_t i = 0; i < booster->count; i++)
            if (is_code ? bins[i] == stump.bin : bins[i] > stump.bin)
                booster->errors[i] /= factor;
    }
}

/* ---- Bounds ---- */

static int by_error(const void *a, const void *b)
{
    const struct miss *left = a, *right = b;
    int order = by_value(&left->error, &right->error);
    return order ? order : by_value(&left->weight, &right->weight);
}

/* A new row counts among the held-out ones. Each bound lies between two of them. */
static void set_bounds(struct miss *misses, size_t count, struct error_spread *spread)
{
    double total = 0, below = 0;
    for (size_t i = 0; i < count; i++) {
        misses[i].error /= spread_at(spread, misses[i].at);
        total += misses[i].weight;
    }
    qsort(misses, count, sizeof *misses, by_error);
    for (size_t i = 0; i + 1 < count; i++) {
        below += misses[i].weight;
        double covered = below / total * (double)count / (double)(count + 1);
        double bound = ROUNDING_ROOM * (misses[i].error + misses[i + 1].error) / 2;
        while (spread->bounds.count < COVERAGE_COUNT &&
               stored_coverages[spread->bounds.count] <= covered)
            append(&spread->bounds, three_digits(bound));
    }
}

/* ---- All targets ---- */

struct calibration {
    const struct predictions *held_out;
    const struct rows *table;
    const uint32_t *positions;
    struct row_list sample; /* of the held-out rows, in random order */
    struct miss *misses;
};

static size_t gather_misses(const struct calibration *job, int t)
{
    const struct predictions *held_out = job->held_out;
    const struct target *target = &held_out->encoder->targets[t];
    struct head head = objective_head_of(held_out->objective, t);
    size_t count = 0;
    for (size_t i = 0; i < job->sample.count; i++) {
        size_t r = job->sample.items[i];
        struct row_frame frame = labels_frame(&held_out->labels, r);
        float prediction = head_value(&head, predictions_logits(held_out, r));
        double error = target_prediction(target, frame, prediction) -
                       target_decode(target, frame, predictions_target(held_out, r, t));
        struct miss miss = {
            {job->table, job->positions[r], prediction},
            fabs(error) / target->scale / frame.scale,
            labels_own_weight(&held_out->labels, r, held_out->encoder->has_exposure),
        };
        if (isfinite(miss.error) && miss.weight > 0)
            job->misses[count++] = miss;
    }
    return count;
}

static struct number_list list_new(struct arena *arena, size_t room)
{
    return (struct number_list){ARENA_NEW(arena, double, room), 0};
}

adanet_status spreads_calibrate(const struct predictions *held_out, const struct rows *table,
                                const uint32_t *positions, struct arena *arena,
                                const struct error_spread **out, adanet_error *err)
{
    const struct encoder *encoder = held_out->encoder;
    size_t numeric = 0;
    for (int t = 0; t < encoder->target_count; t++)
        numeric += !target_has_labels(&encoder->targets[t]);
    *out = NULL;
    if (numeric == 0)
        return ADANET_OK;
    size_t cues = MIN(CUE_FIRST_NUMBER + table->number_count + table->category_count, MOST_CUES);
    size_t rows = MIN(held_out->labels.count, MAX(MOST_ROWS / numeric, LEAST_ROWS));
    size_t boosted = MIN(rows, MAX(MOST_CELLS / numeric / cues, LEAST_ROWS));

    SCOPED(arena_free) struct arena scratch = {0};
    struct calibration job = {held_out,
                              table,
                              positions,
                              {ARENA_NEW(&scratch, uint32_t, rows), rows},
                              ARENA_NEW(&scratch, struct miss, rows)};
    struct booster booster = {
        .encoder = encoder,
        .misses = job.misses,
        .cue_count = (int)cues,
        .cuts = (double(*)[BINS])ARENA_NEW(&scratch, double, cues *BINS),
        .bins = ARENA_NEW(&scratch, uint8_t, cues * boosted),
        .errors = ARENA_NEW(&scratch, double, boosted),
        .clipped = ARENA_NEW(&scratch, double, boosted),
    };
    struct error_spread *spreads = ARENA_NEW(arena, struct error_spread, encoder->target_count);
    if (scratch.failed || !spreads)
        return fail_memory(err);
    random_subset(SAMPLE_KEY, held_out->labels.count, rows, job.sample.items);
    random_shuffle(SAMPLE_KEY, job.sample.items, rows);

    for (int t = 0; t < encoder->target_count; t++) {
        if (target_has_labels(&encoder->targets[t]))
            continue;
        spreads[t] =
            (struct error_spread){list_new(arena, MOST_STUMPS), list_new(arena, MOST_STUMPS),
                                  list_new(arena, MOST_STUMPS), list_new(arena, COVERAGE_COUNT)};
        if (arena->failed)
            return fail_memory(err);
        size_t count = gather_misses(&job, t);
        booster.count = MIN(count, boosted);
        boost(&booster, &spreads[t]);
        set_bounds(job.misses, count, &spreads[t]);
    }
    *out = spreads;
    return ADANET_OK;
}
