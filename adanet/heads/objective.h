/* Heads: how logits are read as predictions, and what they lose against the targets. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/data/encoder.h"
#include "adanet/data/rows.h"

enum head_kind { HEAD_REGRESSION, HEAD_BINARY, HEAD_MULTICLASS, HEAD_MULTILABEL };
enum regression_loss { LOSS_SQUARED, LOSS_ABSOLUTE, LOSS_HUBER };
enum loss_reduction { REDUCTION_MEAN, REDUCTION_SUM };

/* A head owns a run of logits and a run of the encoder's targets. Regression and multi-label heads
 * have one logit per target and average their loss over them. */
struct head {
    const char *name;
    enum head_kind kind;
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
    double huber_delta; /* 0 means 1 */
    enum loss_reduction loss_reduction;
    const cJSON *class_weights; /* "balanced", or {label: weight} */
    const cJSON *heads; /* {target: {"weight", "loss", "huber_delta", "class_weights"}} */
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

/* The loss of count x logit_count logits and, unless `gradient` is NULL, its derivative by each. */
double objective_loss(const struct objective *objective, const float *logits,
                      const struct labels *labels, float *gradient);

/* The best constant prediction, as logit_count finite logits. */
void objective_constant(const struct objective *objective, const struct labels *labels,
                        float *logits);

/* The probability of each label from one row's logits: two for a binary head, one per class for a
 * multi-class head, and two per target for a multi-label head. */
void head_probabilities(const struct head *head, const float *row_logits, double *out);
