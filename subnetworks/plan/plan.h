/* A spec compiled for one table: its shapes, its parameters' places, and its operations. A plan
 * never changes, and serves every fold, thread and device. */
#pragma once

#include "adanet/compute/op.h"
#include "adanet/heads/objective.h"
#include "subnetworks/spec.h"

/* A dense row-major block of the flat parameters, named "<layer>.<role>". */
struct tensor {
    const char *name;
    int layer;
    size_t offset, rows, columns;
};

struct layer_shape {
    int width;
    /* For a layer that reads the table: positions in the encoder's numbers or categories. A
     * piecewise layer skips numbers with fewer than three knots. */
    const int *features;
    int feature_count;
    /* Embedding: feature i owns the rows of "table" from starts[i] to starts[i + 1]. Piecewise:
     * likewise the rows of "slopes", whose bins lie between the edges from edges[starts[i] + i]. */
    const size_t *starts;
    const float *edges;
    int link; /* link: how many links come before it */
};

/* What a device needs to run the plan. Sizes count words. */
struct plan_code {
    struct program prepare;  /* derives what the next two need, after the parameters change */
    struct program predict;  /* without dropout */
    struct program gradient; /* the loss of a batch, and its derivative by each parameter */
    struct program update;   /* the optimizer's step, and then the average's */
    struct operand *values;  /* per layer: where `predict` and `gradient` leave it */
    const uint32_t *constants;
    size_t constant_size, derived_size, gradient_size;
    size_t predict_width, train_width; /* of the scratch space, per row */
    /* The state is the parameters, then those of these three that the recipe needs. An offset of 0
     * stands for none. */
    size_t average_offset, momenta_offset, squares_offset, state_size;
};

/* Tensors by kind, for F features and U units:
 *
 *   embedding  table [levels, U]
 *   piecewise  slopes [bins, U], bias [F, U]
 *   periodic   frequency and phase [F, frequencies], kernel [F * frequencies, U], bias [F, U]
 *   dense      kernel [inputs, U], bias [1, U]
 *   gain       gain [1, width]
 *   layer_norm gain and bias [1, width] */
struct plan {
    struct arena arena;
    const struct spec *spec;
    const struct objective *objective;
    struct layer_shape *shapes; /* per layer */
    struct tensor *tensors;
    int tensor_count, link_count;
    size_t parameter_count;            /* in the tensors */
    size_t parameter_span;             /* floats in the flat array, whose gaps hold zeros */
    double predict_flops, train_flops; /* per row: 2 for each multiply-add of the dense layers */
    struct plan_code code;
};

/* `link_widths` has one entry per link layer, in order. The other arguments must outlive the plan.
 * An unknown column or mismatched shapes are ADANET_ERR_USAGE, naming the layer. Compiling costs
 * little, however large the network would be. */
adanet_status plan_compile(const struct spec *spec, const struct encoder *encoder,
                           const struct objective *objective, const int *link_widths,
                           struct plan **out, adanet_error *err);
void plan_free(struct plan *plan);

/* train_flops, plus an allowance for the work around the products. It follows training time far
 * more closely, as a narrow network spends most of that outside them. */
double plan_effort(const struct plan *plan);

/* NULL if the layer has no tensor of that role. */
const struct tensor *plan_tensor(const struct plan *plan, int layer, const char *role);

/* Fills parameter_span floats with the first weights: random, or the spec's initial_weights. */
void plan_initialize(const struct plan *plan, uint64_t key, float *parameters);
