#include "ensemble/model/intervals/spread.h"

#include <float.h>
#include <limits.h>

#include "adanet/heads/metrics/scoring.h"

const double stored_coverages[COVERAGE_COUNT] = {0.1,  0.2,  0.3,  0.4,   0.5,    0.6,   0.7,
                                                 0.75, 0.8,  0.85, 0.9,   0.925,  0.95,  0.96,
                                                 0.97, 0.98, 0.99, 0.995, 0.9975, 0.999, 0.9995};

/* ---- A row's interval ---- */

double cue_value(struct cued_row at, int cue)
{
    const struct rows *rows = at.rows;
    if (cue < CUE_FIRST_NUMBER)
        return cue == CUE_PREDICTION ? at.prediction : rows_frame(rows, at.row).scale;
    size_t feature = (size_t)(cue - CUE_FIRST_NUMBER), numbers = (size_t)rows->number_count;
    if (feature < numbers)
        return rows->numbers[at.row * numbers + feature];
    return rows->codes[at.row * (size_t)rows->category_count + feature - numbers];
}

double spread_at(const struct error_spread *spread, struct cued_row at)
{
    double product = 1;
    for (int i = 0; i < spread->cues.count; i++) {
        int cue = (int)spread->cues.items[i];
        double value = cue_value(at, cue), cut = spread->cuts.items[i];
        if (cue_is_code(at.rows, cue) ? value == cut : value > cut)
            product *= spread->factors.items[i];
    }
    return product;
}

/* Bounds rise ever faster, so a straight line between two errs on the wide side. */
double spread_reach(const struct error_spread *spread, double coverage, struct cued_row at)
{
    int i = 0;
    while (stored_coverages[i] < coverage)
        i++;
    double start = i > 0 ? stored_coverages[i - 1] : 0;
    double low = i > 0 ? spread->bounds.items[i - 1] : 0, high = spread->bounds.items[i];
    double share = (coverage - start) / (stored_coverages[i] - start);
    return (low + share * (high - low)) * spread_at(spread, at);
}

struct interval interval_around(const struct target *target, struct row_frame frame,
                                float prediction, double reach)
{
    double middle = target_prediction(target, frame, prediction);
    double half = reach * target->scale * frame.scale;
    return (struct interval){target->never_negative && middle < half ? 0 : middle - half,
                             middle + half};
}

adanet_status spreads_check(const struct error_spread *spreads, const struct encoder *encoder,
                            double coverage, adanet_error *err)
{
    int numeric = 0, known = COVERAGE_COUNT;
    for (int t = 0; t < encoder->target_count; t++) {
        if (target_has_labels(&encoder->targets[t]))
            continue;
        numeric++;
        known = MIN(known, spreads ? spreads[t].bounds.count : 0);
    }
    if (numeric == 0)
        return fail(err, ADANET_ERR_USAGE,
                    "an interval needs a numeric target, and the model predicts classes");
    if (!spreads && encoder->is_format_1)
        return fail(err, ADANET_ERR_USAGE,
                    "a model of format 1 has no intervals; search again with this release");
    if (known == 0)
        return fail(err, ADANET_ERR_USAGE,
                    "the model has no intervals, as its search held out too few rows or none; "
                    "search again with `folds` or `valid`");
    if (coverage > stored_coverages[known - 1])
        return fail(err, ADANET_ERR_USAGE,
                    "too few rows were held out for an interval of %g; ask for %g at most",
                    coverage, stored_coverages[known - 1]);
    return ADANET_OK;
}

/* ---- Scores ---- */

struct interval_scores {
    double coverage, width;
};

static struct interval_scores score_target(const struct predictions *predictions, int t)
{
    const struct labels *labels = &predictions->labels;
    const struct target *target = &predictions->encoder->targets[t];
    struct head head = objective_head_of(predictions->objective, t);
    double total = 0, covered = 0, widths = 0;
    for (size_t r = 0; r < labels->count; r++) {
        float encoded = predictions_target(predictions, r, t);
        if (isnan(encoded))
            continue;
        struct row_frame frame = labels_frame(labels, r);
        struct interval interval = interval_around(
            target, frame, head_value(&head, predictions_logits(predictions, r)),
            predictions->reaches[r * (size_t)predictions->objective->target_count + (size_t)t]);
        /* Encoding rounds a target, and must not move a 0 out of an interval that starts there. */
        double actual = target_decode(target, frame, encoded);
        double slack = FLT_EPSILON * fabsf(encoded) * target->scale * frame.scale;
        double weight = labels_own_weight(labels, r, predictions->encoder->has_exposure);
        total += weight;
        covered += weight * (actual + slack >= interval.lower && actual - slack <= interval.upper);
        widths += weight * (interval.upper - interval.lower);
    }
    return (struct interval_scores){ratio(covered, total), ratio(widths, total)};
}

static void add_scores(struct interval_scores scores, cJSON *object)
{
    json_add_number(object, "coverage", scores.coverage);
    json_add_number(object, "width", scores.width);
}

void intervals_score(const struct predictions *predictions, cJSON *scores)
{
    const struct encoder *encoder = predictions->encoder;
    cJSON *targets = json_get(scores, "targets");
    struct mean coverage = {0}, width = {0};
    for (int t = 0; t < encoder->target_count; t++) {
        if (target_has_labels(&encoder->targets[t]))
            continue;
        struct interval_scores own = score_target(predictions, t);
        mean_add(&coverage, own.coverage);
        mean_add(&width, own.width);
        if (targets)
            add_scores(own, json_get(targets, encoder->targets[t].name));
    }
    add_scores((struct interval_scores){mean_of(coverage), mean_of(width)}, scores);
}

/* ---- In a model's file ---- */

static const struct field spread_fields[] = {
    {FIELD(struct error_spread, cues, NUMBERS), 0, INT_MAX},
    {FIELD(struct error_spread, cuts, NUMBERS), -DBL_MAX, DBL_MAX},
    {FIELD(struct error_spread, factors, NUMBERS), 0.01, 100},
    {FIELD(struct error_spread, bounds, NUMBERS), 0, DBL_MAX},
    {0},
};

void spreads_write(const struct error_spread *spreads, const struct encoder *encoder, cJSON *list)
{
    for (int t = 0; t < encoder->target_count; t++)
        fields_write(spread_fields, &spreads[t], json_add_object(list, NULL));
}

static bool is_sound(const struct error_spread *spread, const struct encoder *encoder)
{
    int stumps = spread->cues.count;
    for (int i = 0; i < stumps; i++)
        if (spread->cues.items[i] >=
            CUE_FIRST_NUMBER + encoder->number_count + encoder->category_count)
            return false;
    return stumps <= MOST_STUMPS && spread->cuts.count == stumps &&
           spread->factors.count == stumps && spread->bounds.count <= COVERAGE_COUNT;
}

adanet_status spreads_read(const cJSON *list, const struct encoder *encoder, struct arena *arena,
                           const struct error_spread **out, adanet_error *err)
{
    if (!cJSON_IsArray(list) || cJSON_GetArraySize(list) != encoder->target_count)
        return fail(err, ADANET_ERR_DATA, "its intervals do not fit its targets");
    struct error_spread *next = ARENA_NEW(arena, struct error_spread, encoder->target_count);
    *out = next;
    if (!next)
        return fail_memory(err);
    for (const cJSON *item = list->child; item; item = item->next, next++) {
        TRY(fields_read(spread_fields, item, "model.intervals", arena, next, err));
        if (!is_sound(next, encoder))
            return fail(err, ADANET_ERR_DATA, "its intervals do not fit its inputs");
    }
    return ADANET_OK;
}

size_t spreads_most_bytes(const struct encoder *encoder)
{
    enum { STUMP_BYTES = 40, BOUND_BYTES = 10, KEY_BYTES = 80 };
    size_t bytes = 0;
    for (int t = 0; t < encoder->target_count; t++)
        bytes += target_has_labels(&encoder->targets[t])
                     ? sizeof "{},"
                     : KEY_BYTES + MOST_STUMPS * STUMP_BYTES + COVERAGE_COUNT * BOUND_BYTES;
    return bytes;
}
