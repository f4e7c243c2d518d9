/* Heads: how logits are read as predictions, and what they lose against the targets. */
#pragma once

#include <math.h>

#include "adanet/base/fields.h"
#include "adanet/data/encoder.h"
#include "adanet/data/rows.h"

enum regression_loss { LOSS_SQUARED, LOSS_ABSOLUTE, LOSS_HUBER };
enum loss_reduction { REDUCTION_MEAN, REDUCTION_SUM };

/* A head owns a run of logits and a run of the encoder's targets. Regression and multi-label heads
 * have one logit per target and average their loss over them. */
struct head {
    const char *name;
    enum task_kind kind;
    int first_logit, logit_count;
    int first_target, target_count;
    double weight;
    enum regression_loss loss;
    double huber_delta; /* Huber is e^2 / 2 up to this error, in encoded units, then linear */
    /* NULL, or one per label of a binary or multi-class head. A row then weighs its label's weight
     * more, and each label's logit is raised by the log of its weight inside the loss, so that the
     * logits themselves keep the true prior. */
    const double *class_weights;
};

/* The labels among which one of a classifying head's targets chooses. */
static inline int head_label_count(const struct head *head)
{
    return head->kind == TASK_MULTICLASS ? head->logit_count : 2;
}

/* Whether a row's value of one of the head's targets counts in the loss: not if it is blank, nor if
 * it is a label that the head has no logit for. */
static inline bool head_can_learn(const struct head *head, float target)
{
    return target >= (head->kind == TASK_REGRESSION ? -INFINITY : 0);
}

/* What multiplies the weight of a row with this value of the target. */
static inline double head_class_weight(const struct head *head, float target)
{
    if (!head_can_learn(head, target))
        return 0;
    return head->class_weights ? head->class_weights[(int)target] : 1;
}

/* One of a head's targets, counted from 0, as a head of its own. */
static inline struct head head_of_target(const struct head *head, int target)
{
    struct head alone = *head;
    if (head->kind != TASK_MULTICLASS) {
        alone.first_logit += target;
        alone.first_target += target;
        alone.logit_count = alone.target_count = 1;
    }
    return alone;
}

/* loss = sum over heads of weight * sum over rows of row weight * row loss, divided by the number
 * of rows under REDUCTION_MEAN. */
struct objective {
    struct arena arena;
    struct head *heads;
    int head_count, logit_count, target_count;
    enum loss_reduction reduction;
};

/* The config keys that shape the heads. Zeroed means the defaults. */
struct objective_options {
    enum regression_loss loss;
    bool loss_is_implied; /* by the metric, and so is no setting that must find a use */
    double huber_delta;   /* 0 means 1 */
    enum loss_reduction loss_reduction;
    const cJSON *class_weights; /* "balanced", or {label: weight} */
    const cJSON *heads;         /* {target: {"weight", "loss", "huber_delta", "class_weights"}} */
};
extern const struct field objective_option_fields[];

/* Neighbouring regression targets without settings of their own share one head, as do all targets
 * when `multilabel`; every other target is a head. `training` gives the labels' shares. */
adanet_status objective_new(const struct encoder *encoder, const struct rows *training,
                            bool multilabel, const struct objective_options *options,
                            struct objective **out, adanet_error *err);
cJSON *objective_to_json(const struct objective *objective);
adanet_status objective_from_json(const cJSON *json, const struct encoder *encoder,
                                  struct objective **out, adanet_error *err);
void objective_free(struct objective *objective);

/* The truth about some rows, in the order of the logits that they go with. */
struct labels {
    size_t count;
    const float *targets; /* count x target_count */
    const float *weights; /* may be NULL */
};

static inline double labels_weight(const struct labels *labels, size_t row)
{
    return labels->weights ? labels->weights[row] : 1;
}

/* `count` of the rows, from `first` on. */
struct labels labels_slice(const struct objective *objective, const struct labels *labels,
                           size_t first, size_t count);

/* The loss of count x logit_count logits and, unless `gradient` is NULL, its derivative by each. */
double objective_loss(const struct objective *objective, const float *logits,
                      const struct labels *labels, float *gradient);

/* What the sum over `rows` rows is multiplied by. */
double objective_scale(const struct objective *objective, size_t rows);

/* Where to write values shaped like the logits. Both may be NULL, or `curvature` alone. */
struct derivatives {
    float *gradient;
    /* The second derivative by each logit. A multi-class head writes each probability times the
     * row's weight instead: with c those values, the row's Hessian is diag(c) - c c' / sum(c). */
    float *curvature;
};

/* The share of some of the rows in the loss: the sum over them, times `scale`. */
double objective_part(const struct objective *objective, const float *logits,
                      const struct labels *labels, double scale, struct derivatives out);

/* The best constant prediction, as logit_count finite logits. */
void objective_constant(const struct objective *objective, const struct labels *labels,
                        float *logits);

/* The probability of each label from one row's logits: two for a binary head, one per class for a
 * multi-class head, and two per target for a multi-label head. */
void head_probabilities(const struct head *head, const float *row_logits, double *out);
