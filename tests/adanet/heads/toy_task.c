#include "tests/adanet/heads/toy_task.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "adanet/base/random.h"
#include "adanet/heads/setup.h"

#include "tests/support/check.h"

static struct target target_of(struct arena *arena, int index, int label_count)
{
    const char **labels = ARENA_NEW(arena, const char *, label_count);
    for (int k = 0; k < label_count; k++)
        labels[k] = arena_printf(arena, "c%d", k);
    enum task_kind classes = label_count == 2 ? TASK_BINARY : TASK_MULTICLASS;
    return (struct target){
        .name = arena_printf(arena, "t%d", index),
        .kind = label_count ? classes : TASK_REGRESSION,
        .labels = labels,
        .label_count = label_count,
        .scale = 1,
    };
}

void toy_task_begin(struct toy_task *task, const char *targets, size_t rows)
{
    *task = (struct toy_task){0};
    struct encoder *encoder = &task->encoder;
    encoder->targets = ARENA_NEW(&task->arena, struct target, strlen(targets));
    for (const char *word = targets; *word; word += strspn(word, " ")) {
        int index = encoder->target_count++;
        encoder->targets[index] = target_of(&task->arena, index, (int)strtol(word, NULL, 10));
        word += strcspn(word, " ");
    }
    task->rows = (struct rows){
        .count = rows,
        .target_count = encoder->target_count,
        .targets = ARENA_NEW(&task->arena, float, rows * encoder->target_count),
        .weights = ARENA_NEW(&task->arena, float, rows),
    };
    for (size_t r = 0; r < rows; r++)
        task->rows.weights[r] = 1;
    task->labels = (struct labels){rows, task->rows.targets, task->rows.weights, NULL};
}

adanet_status toy_task_make_heads(struct toy_task *task, const char *options)
{
    enum task_kind named = TASK_AUTO;
    for (int kind = 0; kind < TASK_KIND_COUNT; kind++)
        if (strcmp(options, task_kind_names[kind]) == 0)
            named = (enum task_kind)kind;
    cJSON *json = parsed("%s", named == TASK_AUTO ? options : "{}");
    struct objective_options read = {0};
    objective_free(task->objective);
    task->objective = NULL;
    adanet_status status =
        fields_read(objective_option_fields, json, "", &task->arena, &read, &test_error);
    if (status == ADANET_OK)
        status =
            objective_new(&task->encoder, &task->rows, named, &read, &task->objective, &test_error);
    cJSON_Delete(json);
    return status;
}

void toy_task_random(struct toy_task *task, const char *targets, const char *options, size_t rows,
                     uint64_t key)
{
    toy_task_begin(task, targets, rows);
    size_t count = task->encoder.target_count;
    for (size_t i = 0; i < rows * count; i++) {
        int label_count = task->encoder.targets[i % count].label_count;
        double skewed = pow(random_uniform(key, i), 1.5);
        task->rows.targets[i] =
            (float)(label_count ? floor(skewed * label_count) : random_normal(key, i));
    }
    for (size_t r = 0; r < rows; r++)
        task->rows.weights[r] = r % 11 == 10 ? 0 : 0.2f + 2 * (float)random_uniform(~key, r);
    assert_ok(toy_task_make_heads(task, options));
}

void toy_task_free(struct toy_task *task)
{
    objective_free(task->objective);
    arena_free(&task->arena);
}

struct predictions toy_task_predictions(const struct toy_task *task, const float *logits)
{
    return (struct predictions){task->objective, &task->encoder, logits, .labels = task->labels};
}

double toy_task_metric(const struct toy_task *task, const char *name, const float *logits)
{
    const struct metric *metric;
    struct predictions predictions = toy_task_predictions(task, logits);
    double value;
    assert_ok(metric_find(name, &metric, &test_error));
    assert_ok(metric_compute(metric, &predictions, &value, &test_error));
    return value;
}

static double class_weight(const struct head *head, int label)
{
    return head->class_weights ? head->class_weights[label] : 1;
}

static double regression_loss(const struct head *head, double error, double *slope)
{
    double delta = head->huber_delta, sign = (error > 0) - (error < 0);
    if (head->loss == LOSS_SQUARED) {
        *slope = 2 * error;
        return error * error;
    }
    if (head->loss == LOSS_ABSOLUTE) {
        *slope = sign;
        return fabs(error);
    }
    *slope = fabs(error) <= delta ? error : delta * sign;
    return fabs(error) <= delta ? error * error / 2 : delta * (fabs(error) - delta / 2);
}

static double softmax_loss(const struct head *head, const double *logits, int count, int label,
                           double *slopes)
{
    double top = -INFINITY, sum = 0;
    for (int k = 0; k < count; k++)
        top = fmax(top, logits[k]);
    for (int k = 0; k < count; k++)
        sum += class_weight(head, k) * exp(logits[k] - top);
    double weight = class_weight(head, label);
    for (int k = 0; k < count; k++)
        slopes[k] = weight * (class_weight(head, k) * exp(logits[k] - top) / sum - (k == label));
    return weight * (log(sum / weight) + top - logits[label]);
}

static double target_loss(const struct head *head, const double *logits, float target,
                          double *slopes)
{
    if (isnan(target) || (head->kind != TASK_REGRESSION && target < 0)) {
        memset(slopes, 0, (head->kind == TASK_MULTICLASS ? head->logit_count : 1) * sizeof *slopes);
        return 0;
    }
    if (head->kind == TASK_REGRESSION)
        return regression_loss(head, *logits - target, slopes);
    if (head->kind == TASK_MULTICLASS)
        return softmax_loss(head, logits, head->logit_count, (int)target, slopes);
    double both[2], loss = softmax_loss(head, (double[]){0, *logits}, 2, (int)target, both);
    *slopes = both[1];
    return loss;
}

double toy_task_plain_loss(const struct toy_task *task, const double *logits, double *gradient)
{
    const struct objective *objective = task->objective;
    const struct labels *labels = &task->labels;
    double *slopes = NEW(double, objective->logit_count), loss = 0;
    double divisor = objective->reduction == REDUCTION_MEAN ? (double)labels->count : 1;
    for (size_t r = 0; r < labels->count; r++) {
        for (int h = 0; h < objective->head_count; h++) {
            const struct head *head = &objective->heads[h];
            const float *targets = labels->targets + r * objective->target_count;
            size_t at = r * objective->logit_count + head->first_logit;
            double weight = labels_weight(labels, r) * head->weight / head->target_count / divisor;
            for (int t = 0; t < head->target_count; t++)
                loss += weight * target_loss(head, logits + at + t, targets[head->first_target + t],
                                             slopes + t);
            for (int k = 0; gradient && k < head->logit_count; k++)
                gradient[at + k] = weight * slopes[k];
        }
    }
    free(slopes);
    return loss;
}

struct plain_areas toy_task_plain_areas(const struct toy_task *task, const float *logits)
{
    enum { SLICES = 2000 };
    size_t width = task->rows.target_count, count = task->labels.count * width;
    const float *truth = task->labels.targets;
    struct plain_areas areas = {0};
    double totals[2] = {0};
    for (size_t i = 0; i < count; i++) {
        double weight = labels_weight(&task->labels, i / width), above[2] = {0}, tied[2] = {0};
        totals[(int)truth[i]] += weight;
        for (size_t j = 0; j < count; j++) {
            above[(int)truth[j]] +=
                (logits[j] > logits[i]) * labels_weight(&task->labels, j / width);
            tied[(int)truth[j]] +=
                (logits[j] == logits[i]) * labels_weight(&task->labels, j / width);
        }
        if (truth[i] == 0)
            areas.roc += weight * (above[1] + tied[1] / 2);
        /* A positive's precision, averaged over how much of its tie has been let in. */
        for (int s = 0; s < SLICES && truth[i] == 1 && weight > 0; s++) {
            double share = (s + 0.5) / SLICES, hits = above[1] + share * tied[1];
            areas.precision_recall += weight * hits / (hits + above[0] + share * tied[0]) / SLICES;
        }
    }
    return (struct plain_areas){areas.roc / (totals[0] * totals[1]),
                                areas.precision_recall / totals[1]};
}
