#include "adanet/heads/metrics/metrics.h"

#include <math.h>
#include <string.h>

#include "adanet/base/text.h"
#include "adanet/heads/metrics/ranking.h"
#include "adanet/heads/metrics/scoring.h"

#define AIMED_BY(kind) .has_loss = true, .loss = (kind)

static const struct metric metrics[METRIC_COUNT] = {
    [METRIC_LOSS] = {"loss", .families = METRICS_OF_VALUES | METRICS_OF_LABELS, .is_loss = true},
    [METRIC_AVERAGE_LOSS] = {"average_loss", .families = METRICS_OF_VALUES | METRICS_OF_LABELS,
                             .is_loss = true},
    [METRIC_LOG_LOSS] = {"log_loss", .families = METRICS_OF_LABELS},
    [METRIC_ACCURACY] = {"accuracy", .maximized = true, .families = METRICS_OF_LABELS,
                         .uses_threshold = true},
    [METRIC_ACCURACY_BASELINE] = {"accuracy_baseline", .maximized = true,
                                  .families = METRICS_OF_LABELS},
    [METRIC_BALANCED_ACCURACY] = {"balanced_accuracy", .maximized = true,
                                  .families = METRICS_OF_LABELS, .uses_threshold = true},
    [METRIC_PRECISION] = {"precision", .maximized = true, .families = METRICS_OF_LABELS},
    [METRIC_RECALL] = {"recall", .maximized = true, .families = METRICS_OF_LABELS,
                       .uses_threshold = true},
    [METRIC_F1] = {"f1", .maximized = true, .families = METRICS_OF_LABELS, .uses_threshold = true},
    [METRIC_COST] = {"cost", .families = METRICS_OF_TWO_LABELS},
    [METRIC_AUC] = {"auc", .maximized = true, .families = METRICS_OF_TWO_LABELS},
    [METRIC_AUC_PRECISION_RECALL] = {"auc_precision_recall", .maximized = true,
                                     .families = METRICS_OF_TWO_LABELS},
    [METRIC_PINBALL] = {"pinball", .families = METRICS_OF_QUANTILES},
    [METRIC_POISSON_DEVIANCE] = {"poisson_deviance", .families = METRICS_OF_POISSON,
                                 AIMED_BY(LOSS_POISSON)},
    [METRIC_TWEEDIE_DEVIANCE] = {"tweedie_deviance", .families = METRICS_OF_TWEEDIE,
                                 AIMED_BY(LOSS_TWEEDIE)},
    [METRIC_RMSE] = {"rmse", .families = METRICS_OF_VALUES, AIMED_BY(LOSS_SQUARED)},
    [METRIC_MAE] = {"mae", .families = METRICS_OF_VALUES, AIMED_BY(LOSS_ABSOLUTE)},
    [METRIC_R2] = {"r2", .maximized = true, .families = METRICS_OF_VALUES, AIMED_BY(LOSS_SQUARED)},
    [METRIC_LABEL_MEAN] = {"label/mean", .families = METRICS_OF_VALUES | METRICS_OF_TWO_LABELS},
    [METRIC_PREDICTION_MEAN] = {"prediction/mean",
                                .families = METRICS_OF_VALUES | METRICS_OF_TWO_LABELS},
};

adanet_status metric_find(const char *name, const struct metric **out, adanet_error *err)
{
    struct suggestion nearest = {.word = name};
    for (int m = 0; m < METRIC_COUNT; m++) {
        *out = &metrics[m];
        if (strcmp(name, metrics[m].name) == 0)
            return ADANET_OK;
        suggestion_offer(&nearest, metrics[m].name);
    }
    *out = NULL;
    return fail_suggesting(
        err, &nearest,
        "the usual ones are log_loss, accuracy, balanced_accuracy, f1, auc, rmse, mae and r2",
        "unknown metric '%s'", name);
}

enum metric_id metric_id_of(const struct metric *metric)
{
    return (enum metric_id)(metric - metrics);
}

bool head_has_metric(const struct head *head, const struct metric *metric)
{
    return head_rules(head)->metrics & metric->families;
}

static bool applies(const struct objective *objective, const struct head *head,
                    const struct metric *metric)
{
    return head_has_metric(head, metric) &&
           (metric_id_of(metric) != METRIC_COST || objective_has_costs(objective));
}

static int heads_with(const struct objective *objective, const struct metric *metric)
{
    int count = 0;
    for (int h = 0; h < objective->head_count; h++)
        count += applies(objective, &objective->heads[h], metric);
    return count;
}

const struct metric *metric_default(const struct objective *objective)
{
    if (heads_with(objective, &metrics[METRIC_RMSE]) == 0)
        return &metrics[METRIC_LOG_LOSS];
    if (heads_with(objective, &metrics[METRIC_LOG_LOSS]) > 0)
        return &metrics[METRIC_LOSS];
    const struct metric *first = &metrics[METRIC_PINBALL]; /* of those for numbers */
    while (heads_with(objective, first) == 0)
        first++;
    return first;
}

adanet_status metric_check(const struct metric *metric, const struct objective *objective,
                           adanet_error *err)
{
    if (heads_with(objective, metric) > 0)
        return ADANET_OK;
    if (metric_id_of(metric) == METRIC_COST)
        return fail(err, ADANET_ERR_USAGE, "the metric cost needs `cost`");
    const struct head *head = &objective->heads[0];
    return fail(err, ADANET_ERR_USAGE, "the metric %s does not apply to the %s target '%s'; try %s",
                metric->name, head_rules(head)->adjective, head->name,
                head_has_labels(head) ? "log_loss, accuracy, balanced_accuracy or f1"
                                      : "rmse, mae or r2");
}

void metric_constant(const struct metric *metric, const struct objective *objective,
                     const struct labels *labels, float *logits)
{
    for (int h = 0; h < objective->head_count; h++) {
        struct head head = objective->heads[h];
        if (metric && metric->has_loss && head_rules(&head) == head_table[TASK_REGRESSION] &&
            head_has_metric(&head, metric))
            head.loss = metric->loss;
        struct objective alone = *objective;
        alone.heads = &head;
        alone.head_count = 1;
        objective_constant(&alone, labels, logits);
    }
}

/* Pools all the head's targets. */
static adanet_status score_areas(const struct predictions *predictions, const struct head *head,
                                 double *scores, adanet_error *err)
{
    struct ranking ranking;
    TRY(ranking_init(&ranking, predictions, head, err));
    scores[METRIC_AUC] = ranking_roc_area(&ranking);
    scores[METRIC_AUC_PRECISION_RECALL] = ranking_precision_recall_area(&ranking);
    ranking_free(&ranking);
    return ADANET_OK;
}

/* What is asked for, and where the answers go. */
struct request {
    const struct predictions *predictions;
    bool is_finite; /* else nothing is defined: a NaN logit must not pass for a "no" */
    bool wants_areas, wants_others;
    cJSON *targets; /* takes each target's own scores, unless NULL */
    struct mean means[METRIC_COUNT];
};

static adanet_status score_target(const struct request *request, struct scoring *scoring,
                                  adanet_error *err)
{
    const struct predictions *predictions = request->predictions;
    const struct head *head = &scoring->head;
    for (int m = 0; m < METRIC_COUNT; m++)
        scoring->scores[m] = NAN;
    if (request->is_finite && request->wants_others)
        TRY(scoring_run(scoring, err));
    if (!request->targets)
        return ADANET_OK;

    if (request->is_finite && head_has_metric(head, &metrics[METRIC_AUC]))
        TRY(score_areas(predictions, head, scoring->scores, err));
    const char *name = predictions->encoder->targets[head->first_target].name;
    cJSON *object = json_add_object(request->targets, name);
    for (int m = 0; m < METRIC_COUNT; m++)
        if (!metrics[m].is_loss && applies(predictions->objective, head, &metrics[m]))
            json_add_number(object, metrics[m].name, scoring->scores[m]);
    return ADANET_OK;
}

static adanet_status score_head(struct request *request, const struct head *head, adanet_error *err)
{
    struct mean means[METRIC_COUNT] = {0};
    for (int t = 0; t < head->target_count; t++) {
        struct scoring scoring = {request->predictions, head_of_target(head, t), {0}};
        TRY(score_target(request, &scoring, err));
        for (int m = 0; m < METRIC_COUNT; m++)
            mean_add(&means[m], scoring.scores[m]);
    }
    double scores[METRIC_COUNT];
    for (int m = 0; m < METRIC_COUNT; m++)
        scores[m] = mean_of(means[m]);
    if (request->is_finite && request->wants_areas && head_has_metric(head, &metrics[METRIC_AUC]))
        TRY(score_areas(request->predictions, head, scores, err));
    for (int m = 0; m < METRIC_COUNT; m++)
        if (head_has_metric(head, &metrics[m]))
            mean_add(&request->means[m], scores[m]);
    return ADANET_OK;
}

static adanet_status score_heads(struct request *request, adanet_error *err)
{
    const struct predictions *predictions = request->predictions;
    const struct objective *objective = predictions->objective;
    request->is_finite = true;
    for (size_t i = 0; i < predictions->labels.count * objective->logit_count; i++)
        request->is_finite &= isfinite(predictions->logits[i]) != 0;
    for (int h = 0; h < objective->head_count; h++)
        TRY(score_head(request, &objective->heads[h], err));
    return ADANET_OK;
}

/* Each head's sum of weighted losses, over the sum of those weights. */
static double average_loss(const struct predictions *predictions)
{
    const struct labels *labels = &predictions->labels;
    struct objective alone = *predictions->objective;
    alone.head_count = 1;
    double sum = 0;
    for (int h = 0; h < predictions->objective->head_count; h++, alone.heads++) {
        const struct head *head = alone.heads;
        double total = 0;
        for (size_t r = 0; r < labels->count; r++)
            for (int t = head->first_target; t < head->first_target + head->target_count; t++)
                total += labels_weight(labels, r) *
                         head_class_weight(head, predictions_target(predictions, r, t));
        total /= head->target_count;
        sum += ratio(
            objective_part(&alone, predictions->logits, labels, 1, (struct derivatives){0}), total);
    }
    return sum;
}

static double value_of(const struct request *request, enum metric_id id)
{
    const struct predictions *predictions = request->predictions;
    if (predictions->labels.count == 0)
        return NAN;
    if (id == METRIC_LOSS)
        return objective_loss(predictions->objective, predictions->logits, &predictions->labels,
                              NULL);
    return id == METRIC_AVERAGE_LOSS ? average_loss(predictions) : mean_of(request->means[id]);
}

adanet_status metric_compute(const struct metric *metric, const struct predictions *predictions,
                             double *out, adanet_error *err)
{
    enum metric_id id = metric_id_of(metric);
    bool is_area = id == METRIC_AUC || id == METRIC_AUC_PRECISION_RECALL;
    struct request request = {predictions, .wants_areas = is_area, .wants_others = !is_area};
    *out = NAN;
    if (!metric->is_loss)
        TRY(score_heads(&request, err));
    *out = value_of(&request, id);
    return ADANET_OK;
}

adanet_status metrics_compute_all(const struct predictions *predictions, cJSON *object,
                                  adanet_error *err)
{
    struct request request = {predictions, .wants_areas = true, .wants_others = true};
    bool has_several = predictions->objective->target_count > 1;
    request.targets = has_several ? cJSON_CreateObject() : NULL;
    adanet_status status = score_heads(&request, err);
    for (int m = 0; m < METRIC_COUNT && status == ADANET_OK; m++)
        if (heads_with(predictions->objective, &metrics[m]) > 0)
            json_add_number(object, metrics[m].name, value_of(&request, m));
    if (has_several)
        json_add(object, "targets", request.targets);
    return status == ADANET_OK && !json_is_whole(object) ? fail_memory(err) : status;
}
