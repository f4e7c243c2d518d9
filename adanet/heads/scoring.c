#include "adanet/heads/scoring.h"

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

decision_score *decision_score_of(enum metric_id id)
{
    static decision_score *const scores[METRIC_COUNT] = {
        [METRIC_ACCURACY] = accuracy,
        [METRIC_BALANCED_ACCURACY] = balanced_accuracy,
        [METRIC_F1] = positive_f1,
    };
    return scores[id];
}

static const float *logits_at(const struct scoring *scoring, size_t row)
{
    const struct predictions *predictions = scoring->predictions;
    return predictions->logits + row * predictions->objective->logit_count;
}

static float target_at(const struct scoring *scoring, size_t row)
{
    const struct predictions *predictions = scoring->predictions;
    return predictions->labels
        .targets[row * predictions->objective->target_count + scoring->head.first_target];
}

static void score_regression(struct scoring *scoring)
{
    const struct labels *labels = &scoring->predictions->labels;
    double total = 0, truth = 0, spread = 0, errors = 0, squares = 0, distances = 0;
    for (size_t r = 0; r < labels->count; r++) {
        double weight = labels_weight(labels, r), value = target_at(scoring, r);
        if (weight == 0)
            continue;
        double error = logits_at(scoring, r)[scoring->head.first_logit] - value;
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
    const struct target *target =
        &scoring->predictions->encoder->targets[scoring->head.first_target];
    double *scores = scoring->scores;
    scores[METRIC_RMSE] = target->scale * sqrt(squares / total);
    scores[METRIC_MAE] = target->scale * distances / total;
    scores[METRIC_R2] = 1 - ratio(squares, spread);
    scores[METRIC_LABEL_MEAN] = target->center + target->scale * truth;
    scores[METRIC_PREDICTION_MEAN] = scores[METRIC_LABEL_MEAN] + target->scale * errors / total;
}

static int decide(const struct scoring *scoring, const double *probabilities)
{
    const double *thresholds = scoring->predictions->thresholds;
    if (scoring->head.kind != HEAD_MULTICLASS)
        return probabilities[1] > (thresholds ? thresholds[scoring->head.first_target] : 0.5);
    int best = 0;
    for (int k = 1; k < scoring->head.logit_count; k++)
        if (probabilities[k] > probabilities[best])
            best = k;
    return best;
}

static void score_decisions(struct scoring *scoring, const struct confusion *classes, double total)
{
    int count = head_label_count(&scoring->head);
    int first = scoring->head.kind == HEAD_MULTICLASS ? 0 : 1; /* of the classes that count */
    double *scores = scoring->scores, largest = 0;
    for (int k = 0; k < count; k++)
        largest = MAX(largest, classes[k].hits + classes[k].misses);
    scores[METRIC_ACCURACY] = accuracy(classes, count);
    scores[METRIC_ACCURACY_BASELINE] = ratio(largest, total);
    scores[METRIC_BALANCED_ACCURACY] = balanced_accuracy(classes, count);
    scores[METRIC_PRECISION] = macro_mean(classes + first, count - first, class_precision);
    scores[METRIC_RECALL] = macro_mean(classes + first, count - first, class_recall);
    scores[METRIC_F1] = macro_mean(classes + first, count - first, class_f1);
}

static void tally_classes(struct scoring *scoring, struct confusion *classes, double *probabilities)
{
    const struct labels *labels = &scoring->predictions->labels;
    int last = head_label_count(&scoring->head) - 1;
    double total = 0, surprise = 0, expected = 0;
    for (size_t r = 0; r < labels->count; r++) {
        head_probabilities(&scoring->head, logits_at(scoring, r), probabilities);
        int label = (int)target_at(scoring, r), decision = decide(scoring, probabilities);
        double weight = labels_weight(labels, r);
        total += weight;
        surprise -= weight * log(MAX(probabilities[label], LEAST_PROBABILITY));
        expected += weight * probabilities[last];
        if (decision == label) {
            classes[label].hits += weight;
        } else {
            classes[label].misses += weight;
            classes[decision].false_alarms += weight;
        }
    }
    scoring->scores[METRIC_LOG_LOSS] = ratio(surprise, total);
    scoring->scores[METRIC_LABEL_MEAN] = ratio(classes[last].hits + classes[last].misses, total);
    scoring->scores[METRIC_PREDICTION_MEAN] = ratio(expected, total);
    score_decisions(scoring, classes, total);
}

static adanet_status score_classes(struct scoring *scoring, adanet_error *err)
{
    int count = head_label_count(&scoring->head);
    struct confusion *classes = NEW(struct confusion, count);
    double *probabilities = NEW(double, count);
    bool allocated = classes && probabilities;
    if (allocated)
        tally_classes(scoring, classes, probabilities);
    free(classes);
    free(probabilities);
    return allocated ? ADANET_OK : fail_memory(err);
}

adanet_status scoring_run(struct scoring *scoring, adanet_error *err)
{
    if (scoring->head.kind != HEAD_REGRESSION)
        return score_classes(scoring, err);
    score_regression(scoring);
    return ADANET_OK;
}
