/* An ensembler decides a candidate's mixture weights, and what they cost:
 *
 *     adanet_loss = loss + sum over terms of (lambda * complexity + beta) * |weights|_1 */
#pragma once

#include "ensemble/mixture/mixture.h"
#include "subnetworks/optimizer.h"

enum ensembler_kind { ENSEMBLER_COMPLEXITY_REGULARIZED, ENSEMBLER_MEAN };

enum weighting {
    WEIGHTS_FIXED,   /* left as they start */
    WEIGHTS_TRAINED, /* by gradient steps alongside the subnetworks */
    WEIGHTS_SOLVED,  /* to the optimum, once the subnetworks are frozen */
};

/* Members are named as their config keys. The mean ensembler is fixed scalar weights of 1/N, with
 * no penalty, bias or warm start. */
struct ensembler {
    enum ensembler_kind name;
    const char *label; /* ends its candidates' names; by default the kind's name */
    enum mixture_type mixture_weight_type;
    enum weighting mixture_weights;
    double adanet_lambda, adanet_beta; /* NaN until the search scales them to the table */
    bool use_bias, warm_start_mixture_weights;
    bool non_negative;                 /* solved weights only */
    double mixture_weight_initializer; /* NaN for 1/N, or zeros in a matrix */
    /* Solved weights only: the solver, not adanet_loss, also pays ridge / 2 * |weights|^2, which
     * spreads weight over members that are alike. NaN as for lambda. */
    double ridge;
    struct optimizer optimizer; /* trained weights only */
};

/* Reads one entry of a config's "ensemblers" over the defaults already in `ensembler`, and refuses
 * settings that contradict each other. "auto" for a number gives NaN. */
adanet_status ensembler_read(const cJSON *json, const char *where, struct arena *arena,
                             struct ensembler *ensembler, adanet_error *err);
cJSON *ensembler_to_json(const struct ensembler *ensembler);

/* Gives a new mixture its first values. `previous` may be NULL; `origins` gives, per term, its
 * position there or -1. A warm start copies the weights that fit, and the bias if no term left. */
void ensembler_start(const struct ensembler *ensembler, struct mixture *mixture,
                     const struct mixture *previous, const int *origins);

/* The L1 coefficient of the term's weights: lambda * complexity + beta. */
double ensembler_l1(const struct ensembler *ensembler, const struct mixture_term *term);
double ensembler_penalty(const struct ensembler *ensembler, const struct mixture *mixture);

/* Rows to fit or score a mixture on. */
struct mixture_batch {
    const float *const *inputs; /* as for mixture_apply() */
    struct labels labels;
};
