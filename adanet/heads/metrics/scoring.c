#include "adanet/heads/metrics/scoring.h"

#include <stdlib.h>

#define LEAST_PROBABILITY 1e-15

static double class_recall(const struct confusion *c)
{
    return ratio(c->hits, c->hits + c->misses);
}

/* A class that occurs but is never predicted scores zero. */
static double class_precision(const struct confusion *c)
{
    return c->hits == 0 && c->misses > 0 ? 0 : ratio(c->hits, c->hits + c->false_alarms);
}

static double class_f1(const struct confusion *c)
{
    return ratio(2 * c->hits, 2 * c->hits + c->misses + c->false_alarms);
}

static double macro_mean(const struct confusion *classes, int count,
                         double (*score)(const struct confusion *))
{
    struct mean mean = {0};
    for (int k = 0; k < count; k++)
        mean_add(&mean, score(&classes[k]));
    return mean_of(mean);
}

static double accuracy(const struct confusion *classes, int count)
{
    double hits = 0, misses = 0;
    for (int k = 0; k < count; k++) {
        hits += classes[k].hits;
        misses += classes[k].misses;
    }
    return ratio(hits, hits + misses);
}

static double balanced_accuracy(const struct confusion *classes, int count)
{
    return macro_mean(classes, count, class_recall);
}

static double positive_f1(const struct confusion *classes, int count)
{
    return class_f1(&classes[count - 1]);
}

static double macro_f1(const struct confusion *classes, int count)
{
    return macro_mean(classes, count, class_f1);
}

decision_score *decision_score_of(enum metric_id id, const struct head *head)
{
    if (id == METRIC_F1)
        return head_is_softmax(head) ? macro_f1 : positive_f1;
    return id == METRIC_ACCURACY ? accuracy : balanced_accuracy;
}

void confusion_add(struct confusion *classes, int label, int decision, double weight)
{
    if (decision == label) {
        classes[label].hits += weight;
    } else {
        classes[label].misses += weight;
        classes[decision].false_alarms += weight;
    }
}

static float target_at(const struct scoring *scoring, size_t row)
{
    return predictions_target(scoring->predictions, row, scoring->head.first_target);
}

/* Over the quantiles that were asked for. */
static double mean_pinball(const struct head *head, const struct target *target,
                           struct row_frame frame, const float *values, double actual)
{
    double sum = 0;
    for (int i = 1; i < head_value_count(head); i++) {
        double level = head_level(head, head_value_rank(head, i));
        double error = target_prediction(target, frame, values[i]) - actual;
        sum += error * (error > 0 ? 1 - level : -level);
    }
    return ratio(sum, head_value_count(head) - 1);
}

/* As deviance_at(), but in double precision, and NaN for a negative target. */
static double deviance(double power, double mean, double actual)
{
    double share = actual / mean, rise = 2 - power, fall = power - 1;
    if (power > 1)
        return 2 * pow(mean, rise) * (fall + rise * share - pow(share, rise)) / (rise * fall);
    return 2 * (mean - actual + (actual == 0 ? 0 : actual * log(share)));
}

static void score_regression(struct scoring *scoring)
{
    const struct predictions *predictions = scoring->predictions;
    const struct labels *labels = &predictions->labels;
    const struct head *head = &scoring->head;
    const struct target *target = &predictions->encoder->targets[head->first_target];
    double total = 0, truth = 0, spread = 0, errors = 0, squares = 0, distances = 0, own_loss = 0;
    for (size_t r = 0; r < labels->count; r++) {
        double weight = labels_own_weight(labels, r, predictions->encoder->has_exposure);
        if (weight == 0 || isnan(target_at(scoring, r)))
            continue;
        struct row_frame frame = labels_frame(labels, r);
        float values[MAX_VALUES];
        head_values(head, predictions_logits(predictions, r), values);
        double actual = target_decode(target, frame, target_at(scoring, r));
        double predicted = target_prediction(target, frame, values[0]);
        own_loss += weight * (loss_is_deviance(head->loss)
                                  ? deviance(head_power(head), predicted, actual)
                                  : mean_pinball(head, target, frame, values, actual));
        /* In the target's scale, whose squares cannot overflow. */
        double error = (predicted - actual) / target->scale, value = actual / target->scale;
        errors += weight * error;
        squares += weight * error * error;
        distances += weight * fabs(error);
        /* A running mean, under which a constant target has a spread of exactly zero. */
        double deviation = value - truth;
        total += weight;
        truth += weight / total * deviation;
        spread += weight * deviation * (value - truth);
    }
    if (total == 0)
        return;
    double *scores = scoring->scores;
    /* A head has one of these at most. */
    scores[METRIC_PINBALL] = scores[METRIC_POISSON_DEVIANCE] = scores[METRIC_TWEEDIE_DEVIANCE] =
        own_loss / total;
    scores[METRIC_RMSE] = target->scale * sqrt(squares / total);
    scores[METRIC_MAE] = target->scale * distances / total;
    scores[METRIC_R2] = 1 - ratio(squares, spread);
    scores[METRIC_LABEL_MEAN] = target->scale * truth;
    scores[METRIC_PREDICTION_MEAN] = target->scale * (truth + errors / total);
}

/* The head's own labels come first among `classes`. */
static void score_decisions(struct scoring *scoring, const struct confusion *classes, int count)
{
    bool is_multiclass = head_is_softmax(&scoring->head);
    const struct confusion *averaged = is_multiclass ? classes : classes + 1;
    int averaged_count = is_multiclass ? count : 1;
    double *scores = scoring->scores, largest = 0, total = 0;
    for (int k = 0; k < count; k++) {
        largest = MAX(largest, classes[k].hits + classes[k].misses);
        total += classes[k].hits + classes[k].misses;
    }
    scores[METRIC_ACCURACY] = accuracy(classes, count);
    scores[METRIC_ACCURACY_BASELINE] = ratio(largest, total);
    scores[METRIC_BALANCED_ACCURACY] = balanced_accuracy(classes, count);
    scores[METRIC_PRECISION] = macro_mean(averaged, averaged_count, class_precision);
    scores[METRIC_RECALL] = macro_mean(averaged, averaged_count, class_recall);
    scores[METRIC_F1] = macro_mean(averaged, averaged_count, class_f1);
    const double *costs = scoring->predictions->objective->costs;
    scores[METRIC_COST] =
        ratio(costs[0] * classes[1].false_alarms + costs[1] * classes[0].false_alarms, total);
}

/* A label that the head cannot name is a class after its own, which every decision misses. It has
 * no probability to score. */
static int class_of(const struct head *head, float label)
{
    return label >= 0 ? (int)label : head_label_count(head) - 1 - (int)label;
}

static void tally_classes(struct scoring *scoring, struct confusion *classes, double *probabilities)
{
    const struct predictions *predictions = scoring->predictions;
    const struct head *head = &scoring->head;
    int last = head_label_count(head) - 1;
    double total = 0, surprise = 0, expected = 0;
    for (size_t r = 0; r < predictions->labels.count; r++) {
        const float *logits = predictions_logits(predictions, r);
        double weight = labels_weight(&predictions->labels, r);
        if (isnan(target_at(scoring, r)))
            continue;
        int label = class_of(head, target_at(scoring, r));
        confusion_add(classes, label, head_decide(head, logits, predictions->thresholds), weight);
        if (label > last)
            continue;
        head_probabilities(head, logits, probabilities);
        total += weight;
        surprise -= weight * log(MAX(probabilities[label], LEAST_PROBABILITY));
        expected += weight * probabilities[last];
    }
    scoring->scores[METRIC_LOG_LOSS] = ratio(surprise, total);
    scoring->scores[METRIC_LABEL_MEAN] = ratio(classes[last].hits + classes[last].misses, total);
    scoring->scores[METRIC_PREDICTION_MEAN] = ratio(expected, total);
}

static adanet_status score_classes(struct scoring *scoring, adanet_error *err)
{
    int count = head_label_count(&scoring->head);
    for (size_t r = 0; r < scoring->predictions->labels.count; r++)
        if (target_at(scoring, r) < 0)
            count = MAX(count, class_of(&scoring->head, target_at(scoring, r)) + 1);
    OWNED(free) struct confusion *classes = NEW(struct confusion, count);
    OWNED(free) double *probabilities = NEW(double, count);
    if (!classes || !probabilities)
        return fail_memory(err);
    tally_classes(scoring, classes, probabilities);
    score_decisions(scoring, classes, count);
    return ADANET_OK;
}

adanet_status scoring_run(struct scoring *scoring, adanet_error *err)
{
    if (head_has_labels(&scoring->head))
        return score_classes(scoring, err);
    score_regression(scoring);
    return ADANET_OK;
}
