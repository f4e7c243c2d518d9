/* All the heads of a model, and their loss together. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/data/rows.h"
#include "adanet/heads/head.h"

enum loss_reduction { REDUCTION_MEAN, REDUCTION_SUM };

/* loss = sum over heads of weight * sum over rows of row weight * row loss, divided by the number
 * of rows under REDUCTION_MEAN. */
struct objective {
    struct arena arena;
    struct head *heads;
    int head_count, logit_count, target_count;
    enum loss_reduction reduction;
    /* Of a false positive and of a false negative, or zeros. They move thresholds, not the loss. */
    double costs[2];
};

void objective_free(struct objective *objective);
OWNABLE(objective_free)

bool objective_has_labels(const struct objective *objective); /* for any of its targets */

/* Takes a list of two, or of none. Refuses costs that no head can use. */
adanet_status objective_set_costs(struct objective *objective, struct number_list costs,
                                  adanet_error *err);
#define COST_RANGE .min = 0, .max = 1e15

static inline bool objective_has_costs(const struct objective *objective)
{
    return objective->costs[0] > 0;
}

/* Above this probability, the positive label is expected to cost less than the other. */
static inline double objective_threshold(const struct objective *objective)
{
    const double *costs = objective->costs;
    return objective_has_costs(objective) ? costs[0] / (costs[0] + costs[1]) : 0.5;
}

/* One of the encoder's targets, as a head of its own. */
struct head objective_head_of(const struct objective *objective, int target);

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
    /* The second derivative by each logit. A softmax head writes each probability times the
     * row's weight instead: with c those values, the row's Hessian is diag(c) - c c' / sum(c). */
    float *curvature;
};

/* The share of some of the rows in the loss: the sum over them, times `scale`. */
double objective_part(const struct objective *objective, const float *logits,
                      const struct labels *labels, double scale, struct derivatives out);

/* Turns the curvature of `rows` rows into the second derivative by each logit, for every head. */
void objective_take_diagonal(const struct objective *objective, size_t rows, float *curvature);

/* The best constant prediction, as logit_count finite logits. */
void objective_constant(const struct objective *objective, const struct labels *labels,
                        float *logits);

/* Temperature scaling: draws the logits toward `center`, or zero if that is NULL, for as long as
 * that lowers the loss, and gives the loss. */
double objective_temper(const struct objective *objective, const struct labels *labels,
                        const float *center, float *logits);
