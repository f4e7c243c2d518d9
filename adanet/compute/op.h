/* The operations that networks are made of. cpu/plain_*.c defines each one by a plain loop. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "adanet/base/memory.h"
#include "adanet/base/portable.h"
#include "adanet/compute/kinds.h"
#include "adanet/compute/losses.h"

enum { LINE_WORDS = CACHE_LINE / sizeof(float) };

/* Operations hold no addresses, only places in these spaces, which a job binds to memory. All are
 * arrays of 4-byte words. */
enum space {
    SPACE_NONE, /* of an operand that is left out */
    SPACE_CONSTANTS,
    SPACE_PARAMETERS,
    SPACE_PREPARED,  /* computed from the parameters alone */
    SPACE_GRADIENTS, /* starts as zeros */
    SPACE_STATE,     /* the optimizer's, and the averaged parameters */
    SPACE_SCRATCH,
    /* The rest have a row for each row of the table, of which a step picks a batch. */
    SPACE_NUMBERS,
    SPACE_CODES,
    SPACE_BAGS,
    SPACE_TERMS, /* but this one is read through the bags */
    SPACE_DERIVED,
    SPACE_TARGETS,
    SPACE_WEIGHTS, /* this and the next two may be left unbound */
    SPACE_OFFSET,
    SPACE_TEACHER,
    SPACE_LINKS, /* the first of any number */
};

/* A row-major matrix that starts at word block * capacity + offset of its space, where capacity is
 * the most rows that the job's batches may have. A stride of 0 repeats one row. */
struct operand {
    int space;
    size_t block, offset, stride;
};

/* How a product or a map turns each of its values x into output: either
 *
 *   out = x * factor + bias, plus what `out` held if `accumulate`, or
 *   out = dropout(activation(x + bias)), and slope = the derivative of that by x.
 *
 * All operands but `out` are optional. `out` may be `factor`, or the input of a map. */
struct epilogue {
    struct operand out, bias, factor, slope;
    bool accumulate;
    enum activation activation;
    float dropout;
    int layer; /* keys dropout */
};

PORTABLE bool epilogue_is_linear(const struct epilogue *epilogue)
{
    return epilogue->activation == ACTIVATION_IDENTITY && epilogue->dropout == 0;
}

enum pick_mode {
    PICK_VALUE,    /* 0 where missing */
    PICK_SQUASHED, /* the same, softly clipped to within 3 */
    PICK_MISSING,  /* 1 where missing, else 0 */
};

/* Reads the batch's rows of `table`: the columns listed in `features`, or else the first ones. */
struct pick_op {
    struct operand table, features, out;
    enum pick_mode mode;
};

/* Column features[i] of `codes` selects one of the levels from starts[i] to starts[i + 1]. */
struct level_lookup {
    struct operand codes, features, starts;
    int feature_count;
};

/* One column per level: 1 where selected, else 0. */
struct indicate_op {
    struct level_lookup levels;
    struct operand out;
};

/* Copies each selected level's row of `table` to `values`. The gradient adds the other way, and
 * sets the level's word of `used` to 1. */
struct embed_op {
    struct level_lookup levels;
    struct operand table, values, used;
};

enum { MAX_BINS = 256, EDGE_PADDING = 16 };

/* Feature i has the bins from starts[i] to starts[i + 1], between the edges from
 * edges[starts[i] + i]. EDGE_PADDING readable words follow the last edge.
 *
 *   OP_RUNNING_SUMS        sums = the feature's bias, plus the slopes of its bins before this one
 *   OP_PIECEWISE           finds the bin of each x and the share of it below x, and gives
 *                          values = sums[bin] + share * slopes[bin]
 *   OP_PIECEWISE_GRADIENT  from bins, shares and values, gives slopes and bias */
struct piecewise_op {
    struct operand x, starts, edges, slopes, bias, sums, bins, shares, values;
    int feature_count;
};

struct wave_weights {
    struct operand frequency, phase, kernel;
};

/* For each feature, values = cos(2 pi frequency x + phase) kernel + bias. The gradient reads
 * `values` and writes `gradients`. */
struct periodic_op {
    struct operand x, bias, values;
    struct wave_weights weights, gradients;
    int feature_count, frequencies;
};

enum product_form { PRODUCT_AB, PRODUCT_ABT, PRODUCT_ATB }; /* T follows the one transposed */

/* `a` has the batch's rows and `a_columns` columns. */
struct product_op {
    struct operand a, b;
    enum product_form form;
    int a_columns;
    struct epilogue epilogue;
};

struct map_op {
    struct operand in;
    struct epilogue epilogue;
};

/* One row: the sum over the batch of `in`, times `factor` if given. */
struct column_sum_op {
    struct operand in, factor, out;
};

#define NORM_EPSILON 1e-5f

/* normalized = (values - their row's mean) * scale, where scale = 1 / sqrt(variance + epsilon).
 * The gradient turns that of `normalized`, held in `values`, into that of the input, in place. */
struct normalize_op {
    struct operand values, normalized, scale;
};

/* Adds to the step's loss the sum over rows of scale * weight * loss(logits + offset), divided by
 * the number of rows if `mean`, and writes its derivative to `gradient`. Where `truth` is NaN, both
 * are zero.
 *
 * With `distill`, `truth` holds a teacher's logits, whose prediction is the target; the derivative
 * is added to `gradient`; and nothing happens if `truth` is unbound.
 *
 * `class_weights`, if given, has a row of weights and a row of their logarithms. Each label's share
 * of the target is multiplied by its weight, and its logit raised by the logarithm.
 *
 * `levels`, if given, are the quantiles that each target's `level_count` logits aim at. */
struct loss_op {
    struct operand logits, offset, truth, weights, class_weights, levels, gradient;
    float scale;
    bool mean, distill;
    enum loss_kind kind;
    float huber_delta, power;
    int level_count;
};

/* out = min(1, limit / the length of `gradients`). */
struct clip_op {
    struct operand gradients, out;
    size_t count;
    float limit;
};

/* One step of an optimizer on `count` words, with the step's rate times `rate_multiplier`, for the
 * gradient  clip * gradients + l1 * sign(weights).
 *
 * OP_UPDATE_LEVELS sees them as one row per level, and changes only the rows marked as `used`,
 * which the batch must select. It then clears their marks and gradients. */
struct update_op {
    struct operand weights, gradients, momenta, squares, clip, used;
    struct level_lookup levels;
    size_t count;
    enum optimizer_kind optimizer;
    float rate_multiplier, weight_decay, l1, epsilon;
    float sign;          /* unless 0, a weight that would take the other sign becomes 0 */
    double beta1, beta2; /* the first is also the momentum */
};

/* average += the step's averaging rate * (weights - average). */
struct average_op {
    struct operand weights, average;
    size_t count;
};

enum op_kind {
    OP_PICK,
    OP_INDICATE,
    OP_EMBED,
    OP_EMBED_GRADIENT,
    OP_RUNNING_SUMS,
    OP_PIECEWISE,
    OP_PIECEWISE_GRADIENT,
    OP_PERIODIC,
    OP_PERIODIC_GRADIENT,
    OP_PRODUCT,
    OP_MAP,
    OP_COLUMN_SUM,
    OP_NORMALIZE,
    OP_NORMALIZE_GRADIENT,
    OP_LOSS,
    OP_CLIP,
    OP_UPDATE,
    OP_UPDATE_LEVELS,
    OP_AVERAGE,
    OP_KIND_COUNT,
};

struct op {
    enum op_kind kind;
    int columns; /* of the output; for one with features or levels, of each one's output */
    union {
        struct pick_op pick;
        struct indicate_op indicate;
        struct embed_op embed;
        struct piecewise_op piecewise;
        struct periodic_op periodic;
        struct product_op product;
        struct map_op map;
        struct column_sum_op column_sum;
        struct normalize_op normalize;
        struct loss_op loss;
        struct clip_op clip;
        struct update_op update;
        struct average_op average;
    };
    int layer; /* the one that it works for, which decides its device if layers are placed */
};

/* Lists where the operation keeps its operands, those left out too, and counts them. */
enum { MAX_OPERANDS = 9 };
int op_operands(struct op *op, struct operand *out[MAX_OPERANDS]);

struct program {
    const struct op *ops;
    size_t count;
};

/* The rows of each batch that other replicas take. Dropout and a mean loss count them too. */
struct share {
    int before, after;
};

struct training_step {
    int64_t number; /* counted from 0; keys dropout, and corrects Adam's averages */
    int row_count;  /* 1 to the recipe's batch_size */
    float learning_rate;
    float averaging_rate; /* after the update, average += rate * (weights - average); often 0 */
};
