/* Targets and heads without a table, and their losses written out plainly in double precision. */
#pragma once

#include "adanet/heads/metrics/metrics.h"

/* It must not move once made. The arena is there for the test's own arrays too. */
struct toy_task {
    struct arena arena;
    struct encoder encoder;
    struct rows rows;
    struct objective *objective;
    struct labels labels;
};

/* One word per target: "r" is a regression, "2" has two labels, "7" seven. Targets are named t0, t1
 * and so on, labels c0, c1 and so on. Every label is 0 and every weight 1 until the test says. */
void toy_task_begin(struct toy_task *task, const char *targets, size_t rows);

/* Makes the heads. `options` is JSON for parsed(), or the name of a kind of task. */
adanet_status toy_task_make_heads(struct toy_task *task, const char *options);

/* Both steps, with random labels and row weights between them. */
void toy_task_random(struct toy_task *task, const char *targets, const char *options, size_t rows,
                     uint64_t key);
void toy_task_free(struct toy_task *task);

struct predictions toy_task_predictions(const struct toy_task *task, const float *logits);
double toy_task_metric(const struct toy_task *task, const char *name, const float *logits);

/* What objective_loss() should give. `gradient` may be NULL. */
double toy_task_plain_loss(const struct toy_task *task, const double *logits, double *gradient);

/* The areas of a task whose targets are all binary, from every pair of answers. */
struct plain_areas {
    double roc, precision_recall;
};
struct plain_areas toy_task_plain_areas(const struct toy_task *task, const float *logits);
