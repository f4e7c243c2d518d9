/* Mixture weights:  logits = bias + sum over terms of the term's input times its weights. */
#pragma once

#include "adanet/heads/objective.h"

enum mixture_type {
    MIXTURE_SCALAR, /* a term's input is its member's logits; one weight per head */
    MIXTURE_VECTOR, /* likewise; one weight per logit */
    MIXTURE_MATRIX, /* the input is its last layer; width x logit_count weights, row-major */
};
extern const char *const mixture_type_names[];

struct mixture_term {
    int width; /* of its input */
    double complexity;
    size_t first, count; /* its weights in `values` */
};

struct mixture {
    const struct objective *objective;
    enum mixture_type type;
    struct mixture_term *terms;
    int term_count;
    double *values; /* each term's weights, then the bias */
    size_t value_count;
    double *bias; /* the last logit_count values */
};

/* All zeros. Reads only `width` and `complexity` of the terms. */
adanet_status mixture_new(const struct objective *objective, enum mixture_type type,
                          const struct mixture_term *terms, int term_count, struct mixture **out,
                          adanet_error *err);

/* A copy of the bias and of the terms for which `kept` is true; NULL keeps all. */
adanet_status mixture_select(const struct mixture *mixture, const bool *kept, struct mixture **out,
                             adanet_error *err);
void mixture_free(struct mixture *mixture);

/* `inputs` holds, per term, rows x width values, which are not read if its weights are all zero.
 * Writes rows x logit_count. A row's logits do not depend on the rows beside it. */
void mixture_apply(const struct mixture *mixture, const float *const *inputs, size_t rows,
                   float *logits);

/* Adds to `gradient`, which is shaped like `values`, the derivative by each value of something
 * whose derivative by the logits is `logit_gradient`. */
void mixture_add_gradient(const struct mixture *mixture, const float *const *inputs, size_t rows,
                          const float *logit_gradient, double *gradient);

/* How many rows' logits stay in the nearest cache. */
size_t mixture_block_rows(const struct mixture *mixture);

/* The sum of the absolute values of a term's weights. */
double mixture_norm(const struct mixture *mixture, int term);
double mixture_mean_weight(const struct mixture *mixture, int term);

/* {"type", "weights": [[...] per term], "bias": [...]}, exactly. Reading fills a mixture that
 * already has the right shape, and gives ADANET_ERR_DATA for anything that does not fit it. */
cJSON *mixture_to_json(const struct mixture *mixture);
adanet_status mixture_read_json(struct mixture *mixture, const cJSON *json, adanet_error *err);
