/* The operations that networks are made of. cpu/plain_*.c defines each one by a plain loop. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "adanet/base/memory.h"
#include "adanet/base/portable.h"
#include "adanet/compute/images/window.h"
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
    SPACE_PIXELS,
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

/* Column features[i] of `bags.codes` holds bags, whose terms select the rows of `table` from
 * starts[i] to starts[i + 1]. A term beyond those, or one dropped out, does not count.
 *
 * values = the sum of the terms' values times their rows. The gradient adds the other way, and sets
 * each row's word of `used` to 1. */
struct bag_op {
    struct level_lookup bags;
    struct operand terms, table, values, used;
    float dropout;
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

/* The batch's images as (byte - center) * scale. Each is moved by up to `shift` pixels each way,
 * repeating its edges, and with `flip` may be mirrored. */
struct pixels_op {
    struct operand table, out;
    struct image_shape shape;
    float center[MAX_COLOURS], scale[MAX_COLOURS];
    int shift;
    bool flip;
    int layer; /* keys the moves */
};

/* In this and the next four, the operation's columns are channels, and an epilogue has no dropout.
 * `kernel` has a row for each tap and input channel.
 *
 *   OP_CONVOLVE           from `in` to the epilogue
 *   OP_CONVOLVE_GRADIENT  the same way, from the gradient of the output to that of the input
 *   OP_KERNEL_GRADIENT    from `in` and the output's gradient `pulls`, to `kernel` */
struct convolution_op {
    struct operand in, kernel, pulls;
    struct window window;
    struct epilogue epilogue;
};

/* `chosen`, if given, gets the tap of each maximum. The gradient reads it, and that of the output
 * in `in`. */
struct pool_op {
    struct operand in, chosen;
    struct window window;
    enum pool_method method;
    struct epilogue epilogue;
};

/* For each image, two sums over its pixels, side by side: of x and of x * (in - center), where x is
 * `pulls` if given, and else in - center. `center` is one pixel. */
struct channel_sums_op {
    struct operand in, pulls, center, out;
    int pixels;
};

enum norm_mode {
    NORM_STORED,   /* reads `mean` and `variance` */
    NORM_BATCH,    /* writes them, and as `results` their shares of the replicas' means */
    NORM_GRADIENT, /* reads them; the `results` are the gradients of gain and bias */
};

/* From a batch's channel sums, the terms with which OP_RESCALE normalizes it, or takes a gradient
 * back through that. */
struct batch_norm_op {
    struct operand sums, center, mean, variance, gain, bias, terms, results[2];
    enum norm_mode mode;
    int pixels;
};

/* in * a + b, plus pulls * c if given, where `terms` holds a, b and c for each channel. */
struct rescale_op {
    struct operand in, pulls, terms;
    int pixels;
    struct epilogue epilogue;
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
 * which the batch must select. It then clears their marks and gradients. In OP_UPDATE_MARKED,
 * `levels` holds bags. A GPU visits their terms, but a CPU is quicker to look at every mark. */
struct update_op {
    struct operand weights, gradients, momenta, squares, clip, used;
    struct level_lookup levels;
    size_t count;
    enum optimizer_kind optimizer;
    float rate_multiplier, weight_decay, l1, epsilon;
    float sign;          /* unless 0, a weight that would take the other sign becomes 0 */
    double beta1, beta2; /* the first is also the momentum */
};

/* average += rate * (weights - average). */
struct average_op {
    struct operand weights, average;
    size_t count;
    float rate; /* 0 takes the step's averaging rate. Any other is at least 1 / the steps so far */
};

enum op_kind {
    OP_PICK,
    OP_INDICATE,
    OP_EMBED,
    OP_EMBED_GRADIENT,
    OP_BAG,
    OP_BAG_GRADIENT,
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
    OP_PIXELS,
    OP_CONVOLVE,
    OP_CONVOLVE_GRADIENT,
    OP_KERNEL_GRADIENT,
    OP_POOL,
    OP_POOL_GRADIENT,
    OP_CHANNEL_SUMS,
    OP_BATCH_NORM,
    OP_RESCALE,
    OP_LOSS,
    OP_CLIP,
    OP_UPDATE,
    OP_UPDATE_LEVELS,
    OP_UPDATE_MARKED,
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
        struct bag_op bag;
        struct piecewise_op piecewise;
        struct periodic_op periodic;
        struct product_op product;
        struct map_op map;
        struct column_sum_op column_sum;
        struct normalize_op normalize;
        struct pixels_op pixels;
        struct convolution_op convolution;
        struct pool_op pool;
        struct channel_sums_op channel_sums;
        struct batch_norm_op batch_norm;
        struct rescale_op rescale;
        struct loss_op loss;
        struct clip_op clip;
        struct update_op update;
        struct average_op average;
    };
    int layer;      /* the one that it works for, which decides its device if layers are placed */
    bool may_round; /* the factors of a product or convolution, to bfloat16. Sums stay float32 */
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
