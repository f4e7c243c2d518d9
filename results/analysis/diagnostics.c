#include "results/analysis/diagnostics.h"

#include <math.h>
#include <stdlib.h>

#include "adanet/base/random.h"
#include "adanet/data/sharing.h"

enum {
    MAX_TARGETS = 12,
    MAX_LABELS = 20, /* in a confusion matrix; the rarer ones share one more row and column */
    MAX_CURVES = 6,
    MAX_CURVE_ROWS = 50000,
    ROC_STEPS = 200,
    GAIN_STEPS = 100,
    VALUE_GROUPS = 12,
    MIN_GROUP_ROWS = 10,
    RESIDUAL_BINS = 40,
    SAMPLE_KEY = 1,
};

/* A prediction, and what was true: a value, or 1 or 0. */
struct outcome {
    double predicted, actual, weight;
};

/* One target's part of the request, and room to work in. */
struct subject {
    const struct diagnostics_request *request;
    struct head head; /* of this target alone */
    const struct target *target;
    uint32_t *sample; /* the rows that curves are drawn from */
    size_t count;
    struct outcome *outcomes; /* one for each of those */
    double *probabilities;    /* for one row of the head */
    struct arena *arena;
};

static const float *logits_of(const struct subject *subject, size_t row)
{
    size_t width = (size_t)subject->request->model->context.objective->logit_count;
    return subject->request->logits + row * width;
}

static float target_of(const struct subject *subject, size_t row)
{
    size_t width = (size_t)subject->request->model->context.objective->target_count;
    return subject->request->labels.targets[row * width + (size_t)subject->head.first_target];
}

static bool has_target(const struct subject *subject, size_t row)
{
    return head_can_learn(&subject->head, target_of(subject, row));
}

static int compare(double a, double b)
{
    return (a > b) - (a < b);
}

static int by_prediction(const void *a, const void *b)
{
    return compare(((const struct outcome *)a)->predicted, ((const struct outcome *)b)->predicted);
}

static int by_actual(const void *a, const void *b)
{
    return compare(((const struct outcome *)a)->actual, ((const struct outcome *)b)->actual);
}

static struct outcome mean_of(const struct outcome *outcomes, size_t count)
{
    struct outcome sum = {0};
    for (size_t i = 0; i < count; i++) {
        sum.predicted += outcomes[i].weight * outcomes[i].predicted;
        sum.actual += outcomes[i].weight * outcomes[i].actual;
        sum.weight += outcomes[i].weight;
    }
    return (struct outcome){sum.predicted / sum.weight, sum.actual / sum.weight, sum.weight};
}

/* Never the least or the greatest, which would show how far one row stands out. */
static double quantile_of_sorted(const struct outcome *outcomes, size_t count, double share)
{
    size_t margin = MIN((size_t)FEWEST_OWNERS - 1, (count - 1) / 2);
    size_t rank = (size_t)lround(share * (double)(count - 1));
    return outcomes[MIN(MAX(rank, margin), count - 1 - margin)].actual;
}

/* Values are grouped by rank. Probabilities crowd at 0 and 1, so they are grouped by tenths. */
static bool starts_group(const struct subject *subject, size_t row, size_t group_size)
{
    double last = subject->outcomes[row - 1].predicted;
    double next = subject->outcomes[row].predicted;
    if (next == last || MIN(group_size, subject->count - row) < MIN_GROUP_ROWS)
        return false;
    if (!target_has_labels(subject->target))
        return group_size * VALUE_GROUPS >= subject->count;
    return fmin(floor(10 * next), 9) != floor(10 * last);
}

/* Adds the means of groups of rows, from the lowest predictions to the highest, and for regression
 * the quantiles of the actual values. */
static void add_groups(const struct subject *subject, cJSON *list)
{
    static const double shares[] = {0.05, 0.25, 0.5, 0.75, 0.95};
    struct outcome *outcomes = subject->outcomes;
    qsort(outcomes, subject->count, sizeof *outcomes, by_prediction);
    for (size_t start = 0, end = 0; start < subject->count; start = end) {
        do
            end++;
        while (end < subject->count && !starts_group(subject, end, end - start));
        struct outcome mean = mean_of(outcomes + start, end - start);
        cJSON *group = json_add_object(list, NULL);
        json_add_number(group, "rows", (double)(end - start));
        json_add_number(group, "predicted", mean.predicted);
        json_add_number(group, "actual", mean.actual);
        if (target_has_labels(subject->target))
            continue;
        qsort(outcomes + start, end - start, sizeof *outcomes, by_actual);
        cJSON *quantiles = json_add_list(group, "quantiles");
        for (size_t q = 0; q < COUNT_OF(shares); q++)
            json_add_number(quantiles, NULL,
                            quantile_of_sorted(outcomes + start, end - start, shares[q]));
    }
}

/* ---- Regression ---- */

/* The histogram leaves out the furthest half percent at each end, which would squeeze the rest. */
static void add_residuals(const struct subject *subject, cJSON *object)
{
    struct outcome *outcomes = subject->outcomes;
    for (size_t i = 0; i < subject->count; i++)
        outcomes[i].actual -= outcomes[i].predicted;
    qsort(outcomes, subject->count, sizeof *outcomes, by_actual);
    double low = quantile_of_sorted(outcomes, subject->count, 0.005);
    double high = quantile_of_sorted(outcomes, subject->count, 0.995);

    double bins[RESIDUAL_BINS] = {0};
    for (size_t i = 0; i < subject->count; i++) {
        double place = high > low ? (outcomes[i].actual - low) / (high - low) : 0.5;
        if (place >= 0 && place <= 1)
            bins[MIN((int)(place * RESIDUAL_BINS), RESIDUAL_BINS - 1)] += outcomes[i].weight;
    }
    json_add_number(object, "from", low);
    json_add_number(object, "to", high);
    json_add_numbers(object, "counts", bins, RESIDUAL_BINS);
}

static void describe_regression(const struct subject *subject, cJSON *object)
{
    const struct target *target = subject->target;
    for (size_t i = 0; i < subject->count; i++) {
        size_t row = subject->sample[i];
        const struct labels *labels = &subject->request->labels;
        struct row_frame frame = labels_frame(labels, row);
        subject->outcomes[i] = (struct outcome){
            .predicted = target_prediction(target, frame,
                                           head_value(&subject->head, logits_of(subject, row))),
            .actual = target_decode(target, frame, target_of(subject, row)),
            .weight = labels_own_weight(labels, row,
                                        subject->request->model->context.encoder->has_exposure),
        };
    }
    add_groups(subject, json_add_list(object, "calibration"));
    add_residuals(subject, json_add_object(object, "residuals"));
}

/* ---- Classes ---- */

static int decide(const struct subject *subject, size_t row)
{
    return head_decide(&subject->head, logits_of(subject, row),
                       subject->request->model->thresholds);
}

/* Gives each label its place among the `most` commonest, which keep their order, or else `most`.
 * NULL without memory. */
static int *place_labels(const struct subject *subject, int most)
{
    int label_count = subject->target->label_count;
    double *weights = ARENA_NEW(subject->arena, double, (size_t)label_count);
    int *places = ARENA_NEW(subject->arena, int, (size_t)label_count);
    if (!weights || !places)
        return NULL;
    for (size_t row = 0; row < subject->request->labels.count; row++)
        if (has_target(subject, row))
            weights[(int)target_of(subject, row)] += labels_weight(&subject->request->labels, row);
    for (int taken = 0; taken < MIN(most, label_count); taken++) {
        int commonest = 0;
        for (int label = 1; label < label_count; label++)
            if (weights[label] > weights[commonest])
                commonest = label;
        weights[commonest] = -1;
    }
    for (int label = 0, next = 0; label < label_count; label++)
        places[label] = weights[label] < 0 ? next++ : most;
    return places;
}

static void add_confusion(const struct subject *subject, const int *places, cJSON *object)
{
    double cells[MAX_LABELS + 1][MAX_LABELS + 1] = {{0}};
    double label_rows[MAX_LABELS + 1] = {0};
    for (size_t row = 0; row < subject->request->labels.count; row++) {
        if (!has_target(subject, row))
            continue;
        int predicted = decide(subject, row);
        int actual = places[(int)target_of(subject, row)];
        cells[actual][places[predicted]] += labels_weight(&subject->request->labels, row);
        label_rows[actual]++;
    }
    cJSON *labels = json_add_list(object, "labels");
    for (int label = 0; label < subject->target->label_count; label++)
        if (places[label] < MAX_LABELS)
            json_add_text(labels, NULL, subject->target->labels[label]);

    int size = MIN(subject->target->label_count, MAX_LABELS + 1);
    cJSON *matrix = json_add_list(object, "confusion");
    for (int actual = 0; actual < size; actual++)
        json_add_numbers(matrix, NULL, cells[actual], size);
    json_add_numbers(object, "label_rows", label_rows, size);
}

enum { DECIDED_LABEL = -1 };

/* Whether each row has `label`, against the probability given to that. */
static void fill_outcomes(const struct subject *subject, int label)
{
    for (size_t i = 0; i < subject->count; i++) {
        size_t row = subject->sample[i];
        head_probabilities(&subject->head, logits_of(subject, row), subject->probabilities);
        int claimed = label == DECIDED_LABEL ? decide(subject, row) : label;
        subject->outcomes[i] = (struct outcome){
            .predicted = subject->probabilities[claimed],
            .actual = (int)target_of(subject, row) == claimed,
            .weight = labels_weight(&subject->request->labels, row),
        };
    }
}

static void add_point(cJSON *points, double x, double y)
{
    cJSON *point = json_add_list(points, NULL);
    json_add_float(point, NULL, (float)x);
    json_add_float(point, NULL, (float)y);
}

/* For cuts through the sorted outcomes, from the top: the threshold, the share of rows above it,
 * and the share of the label's rows among those. Several rows lie between any two cuts. */
static void add_gains(const struct outcome *outcomes, size_t count, struct outcome all, cJSON *list)
{
    double taken = 0, found = 0, last_taken = 0, last_threshold = 1;
    for (size_t i = count, last = count; i-- > 0;) {
        taken += outcomes[i].weight / all.weight;
        found += outcomes[i].weight * outcomes[i].actual / (all.weight * all.actual);
        double above = outcomes[i].predicted, below = i ? outcomes[i - 1].predicted : 0;
        bool is_far = fmax(taken - last_taken, last_threshold - below) * GAIN_STEPS >= 1;
        if (i > 0 && !(is_far && below < above && MIN(last - i, i) >= MIN_GROUP_ROWS))
            continue;
        last = i;
        last_taken = taken;
        last_threshold = i ? point_between(below, above) : 0;
        cJSON *point = json_add_list(list, NULL);
        json_add_float(point, NULL, (float)last_threshold);
        json_add_float(point, NULL, (float)taken);
        json_add_float(point, NULL, (float)found);
    }
}

/* One label against the rest: points of the exact curve, at even distances along it. */
static void add_roc(const struct subject *subject, int label, cJSON *curves)
{
    struct outcome *outcomes = subject->outcomes;
    fill_outcomes(subject, label);
    struct outcome all = mean_of(outcomes, subject->count);
    if (!(all.actual > 0 && all.actual < 1))
        return;
    cJSON *curve = json_add_object(curves, NULL);
    json_add_text(curve, "label", subject->target->labels[label]);
    cJSON *points = json_add_list(curve, "points");
    add_point(points, 0, 0);

    qsort(outcomes, subject->count, sizeof *outcomes, by_prediction);
    double false_rate = 0;
    double true_rate = 0;
    double drawn = 0;
    for (size_t i = subject->count - 1; i > 0; i--) {
        double share = outcomes[i].weight / all.weight;
        true_rate += share * outcomes[i].actual / all.actual;
        false_rate += share * (1 - outcomes[i].actual) / (1 - all.actual);
        if (outcomes[i].predicted != outcomes[i - 1].predicted &&
            false_rate + true_rate >= drawn + 2.0 / ROC_STEPS) {
            add_point(points, false_rate, true_rate);
            drawn = false_rate + true_rate;
        }
    }
    add_point(points, 1, 1);
    json_add_float(curve, "rate", (float)all.actual);
    add_gains(outcomes, subject->count, all, json_add_list(curve, "gains"));
}

static adanet_status describe_classes(const struct subject *subject, cJSON *object,
                                      adanet_error *err)
{
    bool binary = head_rules(&subject->head)->response == RESPONSE_SIGMOID;
    const int *in_matrix = place_labels(subject, MAX_LABELS);
    const int *in_curves = place_labels(subject, MAX_CURVES);
    if (!in_matrix || !in_curves)
        return fail_memory(err);
    if (binary)
        json_add_number(
            object, "threshold",
            threshold_at(subject->request->model->thresholds, subject->head.first_logit));
    add_confusion(subject, in_matrix, object);

    cJSON *curves = json_add_list(object, "roc");
    for (int label = binary; label < subject->target->label_count; label++)
        if (in_curves[label] < MAX_CURVES)
            add_roc(subject, label, curves);

    fill_outcomes(subject, binary ? 1 : DECIDED_LABEL);
    add_groups(subject, json_add_list(object, "calibration"));
    return ADANET_OK;
}

/* ---- All targets ---- */

adanet_status diagnostics_compute(const struct diagnostics_request *request, cJSON **out,
                                  adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    const struct member_context *context = &request->model->context;
    size_t most = MIN(request->labels.count, (size_t)MAX_CURVE_ROWS);
    uint32_t *drawn = ARENA_NEW(&arena, uint32_t, most);
    struct subject subject = {
        .request = request,
        .sample = ARENA_NEW(&arena, uint32_t, most),
        .outcomes = ARENA_NEW(&arena, struct outcome, most),
        .probabilities = ARENA_NEW(&arena, double, 2 * (size_t)context->objective->logit_count),
        .arena = &arena,
    };
    if (arena.failed)
        return fail_memory(err);
    random_subset(SAMPLE_KEY, request->labels.count, most, drawn);

    OWNED(cJSON_Delete) cJSON *diagnostics = cJSON_CreateObject();
    json_add_number(diagnostics, "rows", (double)request->labels.count);
    json_add_number(diagnostics, "target_count", context->encoder->target_count);
    cJSON *list = json_add_list(diagnostics, "targets");
    for (int t = 0; t < MIN(context->encoder->target_count, MAX_TARGETS); t++) {
        subject.head = objective_head_of(context->objective, t);
        subject.target = &context->encoder->targets[t];
        subject.count = 0;
        for (size_t i = 0; i < most; i++)
            if (has_target(&subject, drawn[i]))
                subject.sample[subject.count++] = drawn[i];
        if (subject.count == 0)
            continue;
        cJSON *object = json_add_object(list, NULL);
        json_add_text(object, "name", subject.target->name);
        json_add_text(object, "kind", task_kind_names[subject.target->kind]);
        if (target_has_labels(subject.target))
            TRY(describe_classes(&subject, object, err));
        else
            describe_regression(&subject, object);
    }
    return json_hand_over(TAKE(diagnostics), out, err);
}
