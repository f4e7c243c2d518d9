/* A spec compiled for one table: its shapes, its parameters' places, and its operations. A plan
 * never changes, and serves every fold, thread and device. */
#pragma once

#include <string.h>

#include "adanet/compute/op.h"
#include "adanet/heads/objective.h"
#include "subnetworks/spec.h"

enum tensor_flag {
    TENSOR_TRAINED = 1, /* it has a gradient, and the optimizer steps it */
    TENSOR_DECAYED = 2, /* weight decay applies */
    TENSOR_L1 = 4,      /* the layer's `l1` applies */
    TENSOR_WEIGHTS = TENSOR_TRAINED | TENSOR_DECAYED | TENSOR_L1,
};

/* A dense row-major block of the flat parameters, named "<layer>.<role>". */
struct tensor {
    const char *name, *role;
    int layer;
    unsigned flags;
    size_t offset, rows, columns;
    /* NULL, or for each `sign_span` words the sign that they must keep, or 0: see monotone.h. */
    const int8_t *signs;
    size_t sign_span;
};

struct layer_shape {
    int width;
    /* For a layer that reads the table: positions in the encoder's numbers or categories. */
    const int *features;
    int feature_count;
    /* NULL, or feature i owns the levels or bins from starts[i] to starts[i + 1]. Its bins lie
     * between the edges from edges[starts[i] + i] on. */
    const size_t *starts;
    const float *edges;
    int link;                                      /* link: how many links come before it */
    struct image_shape image;                      /* if its values are one */
    struct window window;                          /* conv and the pools */
    float center[MAX_COLOURS], scale[MAX_COLOURS]; /* image */
};

/* What a device needs to run the plan. Sizes count words. */
struct plan_code {
    struct program prepare;  /* derives what the next two need, after the parameters change */
    struct program predict;  /* without dropout */
    struct program gradient; /* the loss of a batch, and its derivative by each parameter */
    struct program update;   /* the optimizer's step, and then the average's */
    struct operand *values;  /* per layer: where `predict` and `gradient` leave it */
    const uint32_t *constants;
    size_t constant_size, prepared_size, gradient_size;
    size_t predict_width, train_width; /* of the scratch space, per row */
    /* The state is the parameters, then those of these three that the recipe needs. An offset of 0
     * stands for none. */
    size_t average_offset, momenta_offset, squares_offset, state_size;
};

/* For work that hardly multiplies: the effort of a network that takes as long on one core. */
#define EFFORT_PER_NANOSECOND 100.0

struct plan {
    struct arena arena;
    const struct spec *spec;
    const struct objective *objective;
    struct layer_shape *shapes; /* per layer */
    struct tensor *tensors;
    int tensor_count, link_count;
    size_t parameter_count;            /* in the tensors */
    size_t parameter_span;             /* floats in the flat array, whose gaps hold zeros */
    double predict_flops, train_flops; /* per row: 2 for each multiply-add of a kernel */
    double overhead_flops; /* per row: what the other work in a step is worth, roughly */
    /* To predict a row of a large block, as measured on one core with AVX2. Each tree of a forest
     * adds the second. */
    double predict_nanoseconds, tree_nanoseconds;
    double fixed_step_rows;        /* the work of a step that takes no rows, in rows */
    const struct forest *forest;   /* NULL for a network; a forest has no programs */
    const struct derived *derived; /* NULL without a derived layer */
    struct plan_code code;
};

/* `link_widths` has one entry per link layer, in order. The other arguments must outlive the plan.
 * An unknown column or mismatched shapes are ADANET_ERR_USAGE, naming the layer. Compiling costs
 * little, however large the network would be. */
adanet_status plan_compile(const struct spec *spec, const struct encoder *encoder,
                           const struct objective *objective, const int *link_widths,
                           struct plan **out, adanet_error *err);
void plan_free(struct plan *plan);
OWNABLE(plan_free)

/* train_flops, plus an allowance for the work around the products. It follows training time far
 * more closely, as a narrow network spends most of that outside them. */
double plan_effort(const struct plan *plan);

/* The work of a fold before its first step, as the train_flops that would take as long. */
double plan_start_flops(const struct plan *plan, size_t training_rows);

/* What the figures per row are multiplied by for one step. */
double plan_step_rows(const struct plan *plan, size_t training_rows);

/* NULL if the layer has no tensor of that role. */
static inline const struct tensor *plan_tensor(const struct plan *plan, int layer, const char *role)
{
    for (int i = 0; i < plan->tensor_count; i++)
        if (plan->tensors[i].layer == layer && strcmp(plan->tensors[i].role, role) == 0)
            return &plan->tensors[i];
    return NULL;
}

/* Fills parameter_span floats with the first weights: random, or the spec's initial_weights. */
void plan_initialize(const struct plan *plan, uint64_t key, float *parameters);
