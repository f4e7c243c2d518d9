/* Heads: how logits are read as predictions, and what they lose against the targets. Each kind is
 * one file, which fills in a struct head_rules, and one line of the table in head.c. */
#pragma once

#include <math.h>

#include "adanet/compute/losses.h"
#include "adanet/data/encoder.h"
#include "adanet/heads/labels.h"

enum { MAX_QUANTILES = 99 };

/* The rising levels that each target has a logit for; none in other heads. The median is among them
 * even if it was not asked for, as it is the prediction. */
struct quantiles {
    const double *levels;
    int count, median;
    bool hides_median;
};

/* A head owns a run of logits and a run of the encoder's targets. If it has several targets, each
 * has as many logits, and its loss is the mean over them. */
struct head {
    const char *name;
    enum task_kind kind;
    int first_logit, logit_count;
    int first_target, target_count;
    double weight;
    enum loss_kind loss; /* as chosen, where there is a choice: ask head_loss() */
    double huber_delta;  /* Huber is e^2 / 2 up to this error, in encoded units, then linear */
    /* NULL, or one per label of a binary or multi-class head. A row then weighs its label's weight
     * more, and each label's logit is raised by the log of its weight inside the loss, so that the
     * logits themselves keep the true prior. */
    const double *class_weights;
    double tweedie_power;
    struct quantiles quantiles;
};

/* The inverse link: what turns a target's logits into its prediction. The exporters write each. */
enum response {
    RESPONSE_IDENTITY, /* each logit is an encoded value */
    RESPONSE_EXP,      /* the one logit is the log of the encoded value */
    RESPONSE_SIGMOID,  /* the one logit is the log odds of the second of two labels */
    RESPONSE_SOFTMAX,  /* each label has a logit, on which all the probabilities depend */
};

enum metric_family {
    METRICS_OF_VALUES = 1 << 0,
    METRICS_OF_LABELS = 1 << 1,
    METRICS_OF_TWO_LABELS = 1 << 2,
    METRICS_OF_QUANTILES = 1 << 3,
    METRICS_OF_POISSON = 1 << 4,
    METRICS_OF_TWEEDIE = 1 << 5,
};

struct head_tile;

struct head_rules {
    const char *adjective;      /* "the ... target", in messages */
    enum task_kind target_kind; /* of each of its targets */
    bool takes_several_targets;
    int (*logit_count)(const struct target *target); /* NULL means one */
    enum response response;
    unsigned metrics; /* the families that apply */

    enum loss_kind loss;     /* the kernel that trains a network, */
    bool has_choice_of_loss; /* unless the config chooses it */
    /* Adds to each row's loss, and writes the derivatives that are asked for. */
    void (*add_losses)(struct head_tile *tile);
    /* Turns a row's curvatures into its Hessian's diagonal. NULL if they are that already. */
    void (*take_diagonal)(const struct head *head, float *curvature);
    /* Writes one target's logits for its best constant prediction. */
    void (*constant)(const struct head *head, const struct target_column *column, float *logits);

    /* A head for numbers has the first, and one for labels the other two. `logits` are its own. */
    void (*values)(const struct head *head, const float *logits, float *out);
    void (*probabilities)(const struct head *head, const float *logits, double *out);
    int (*decide)(const struct head *head, const float *logits, const double *thresholds);
};

/* Each task's plain head; NULL for TASK_AUTO. A regression's settings may choose another. */
extern const struct head_rules *const head_table[TASK_KIND_COUNT];
extern const struct head_rules quantile_head, poisson_head, tweedie_head;

static inline const struct head_rules *head_rules(const struct head *head)
{
    if (head->kind == TASK_REGRESSION && loss_is_deviance(head->loss))
        return head->loss == LOSS_POISSON ? &poisson_head : &tweedie_head;
    return head->quantiles.count > 0 ? &quantile_head : head_table[head->kind];
}

static inline enum loss_kind head_loss(const struct head *head)
{
    return head_rules(head)->has_choice_of_loss ? head->loss : head_rules(head)->loss;
}

/* Of the mean, that a count's variance grows with. */
static inline double head_power(const struct head *head)
{
    return head->loss == LOSS_TWEEDIE ? head->tweedie_power : 1;
}

/* How many losses a row's loss is the mean of. */
static inline int head_term_count(const struct head *head)
{
    return head->target_count * MAX(head->quantiles.count, 1);
}

/* In these two, the head's logits and targets are counted from 0. */
static inline int head_target_of(const struct head *head, int logit)
{
    return logit / (head->logit_count / head->target_count);
}

static inline double head_level(const struct head *head, int logit)
{
    return head->quantiles.levels[logit % head->quantiles.count];
}

static inline bool head_has_labels(const struct head *head)
{
    return !task_takes_numbers(head->kind);
}

static inline bool head_is_softmax(const struct head *head)
{
    return head_rules(head)->response == RESPONSE_SOFTMAX;
}

/* The labels among which one of a classifying head's targets chooses. */
static inline int head_label_count(const struct head *head)
{
    return head_is_softmax(head) ? head->logit_count : 2;
}

/* Whether a row's value of one of the head's targets counts in the loss: not if it is blank, nor if
 * it is a label that the head has no logit for. */
static inline bool head_can_learn(const struct head *head, float target)
{
    return target >= (head_has_labels(head) ? 0 : -INFINITY);
}

/* What multiplies the weight of a row with this value of the target. */
static inline double head_class_weight(const struct head *head, float target)
{
    if (!head_can_learn(head, target))
        return 0;
    return head->class_weights ? head->class_weights[(int)target] : 1;
}

/* What the loss adds to a label's logit. */
static inline float head_class_shift(const struct head *head, int label)
{
    return head->class_weights ? (float)log(head->class_weights[label]) : 0;
}

/* One of a head's targets, counted from 0, as a head of its own. */
static inline struct head head_of_target(const struct head *head, int target)
{
    struct head alone = *head;
    alone.target_count = 1;
    alone.logit_count /= head->target_count;
    alone.first_target += target;
    alone.first_logit += target * alone.logit_count;
    return alone;
}

/* ---- Predictions, from all the logits of a row ---- */

/* A target's values are its prediction, and then the quantiles that were asked for. */
enum { MAX_VALUES = MAX_QUANTILES + 1 };

static inline int head_value_count(const struct head *head)
{
    return 1 + head->quantiles.count - head->quantiles.hides_median;
}

/* Which of the target's logits a value is, once they are sorted. */
static inline int head_value_rank(const struct head *head, int value)
{
    const struct quantiles *quantiles = &head->quantiles;
    if (value == 0)
        return quantiles->median;
    return quantiles->hides_median && value > quantiles->median ? value : value - 1;
}

/* The encoded values of a head with one target. */
static inline void head_values(const struct head *head, const float *row_logits, float *out)
{
    head_rules(head)->values(head, row_logits + head->first_logit, out);
}

/* The first of them. */
static inline float head_value(const struct head *head, const float *row_logits)
{
    float values[MAX_VALUES];
    head_values(head, row_logits, values);
    return values[0];
}

/* The probability of each label of each target. */
static inline void head_probabilities(const struct head *head, const float *row_logits, double *out)
{
    head_rules(head)->probabilities(head, row_logits + head->first_logit, out);
}

/* The label that a head with one target names. A model has one threshold per logit, and NULL
 * stands for 0.5 everywhere. */
static inline int head_decide(const struct head *head, const float *row_logits,
                              const double *thresholds)
{
    return head_rules(head)->decide(head, row_logits + head->first_logit, thresholds);
}

static inline double threshold_at(const double *thresholds, int logit)
{
    return thresholds ? thresholds[logit] : 0.5;
}

/* Added to a multi-class logit, it does what dividing the probability by the threshold does. */
static inline float threshold_shift(double threshold)
{
    return threshold == 0.5 ? 0 : (float)(log(0.5) - log(threshold));
}

/* Whether those of a run of logits favour some over others. */
static inline bool thresholds_differ(const double *thresholds, int first, int count)
{
    for (int k = 1; thresholds && k < count; k++)
        if (thresholds[first + k] != thresholds[first])
            return true;
    return false;
}
