/* How a subnetwork is trained. */
#pragma once

#include "subnetworks/optimizer.h"

enum fit {
    FIT_OWN,        /* the targets alone */
    FIT_RESIDUAL,   /* with the previous ensemble's logits as an offset */
    FIT_ADAPTIVE,   /* distilling the previous ensemble too */
    FIT_BORN_AGAIN, /* distilling its newest member too */
};

enum transform_kind { TRANSFORM_NONE, TRANSFORM_LOG };

/* A config gives the defaults, and a spec may override each. */
struct recipe {
    struct optimizer optimizer;
    int batch_size;
    int64_t steps; /* 0 leaves it to `epochs`, or else to max_iteration_steps */
    double epochs;
    bool early_stopping; /* keep the weights of the best step; see search/steps/training/stopping.h
                          */
    int patience;        /* scorings without a gain before giving up; 0 never does */
    bool temperature_scaling; /* a step is judged by its loss at the best temperature */
    double weight_averaging;  /* the span of a moving average of the weights, as a share of steps */
    enum fit fit;
    double distillation_weight;
    enum transform_kind target_transform;
    double resample;      /* train on a bootstrap sample of this share of the rows; 0 for none */
    bool prior_bias;      /* start the logits at the best constant */
    bool mixed_precision; /* wide layers train on factors rounded to bfloat16, if that is faster */
    bool has_bags;   /* no key: the table has text or sparse columns, for default inputs to read */
    bool has_pixels; /* likewise */
};

extern const struct field recipe_fields[];
struct recipe recipe_defaults(void);

/* The part that applies to a forest. */
extern const struct field forest_recipe_fields[];

/* The checks that span several keys. */
adanet_status recipe_check(const struct recipe *recipe, adanet_error *err);

/* The rows that an epoch draws on. */
size_t recipe_sampled_rows(const struct recipe *recipe, size_t training_rows);

/* The rows that one step of this recipe takes, and the steps that it asks for. */
int recipe_batch_rows(const struct recipe *recipe, size_t training_rows);
int64_t recipe_step_count(const struct recipe *recipe, size_t training_rows);
