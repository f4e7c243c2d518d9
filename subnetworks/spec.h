/* A subnetwork as data: a graph of layers, and how to train it. docs/specs.md gives the JSON. */
#pragma once

#include "subnetworks/optimizer.h"

enum { MAX_LAYERS = 256 };

/* The first five read the table, and may come out with no width at all. Below, x is an encoded
 * number with 0 for missing, and squash(x) = x / sqrt(1 + (x / 3)^2). */
enum layer_kind {
    /* x, or squash(x), for each number; then a 0/1 flag for each that has_missing. */
    LAYER_NUMERIC,
    /* level_count 0/1 values for each category. */
    LAYER_INDICATOR,
    /* `units` values for each category: its code's row of "table". */
    LAYER_EMBEDDING,
    /* `units` values for each number: its row of "bias", plus the sum over its bins of the bin's row
     * of "slopes" times the share of the bin that lies below x. */
    LAYER_PIECEWISE,
    /* `units` values for each number: cos(2 pi frequency squash(x) + phase) for each of its
     * `frequencies`, times its own "kernel", plus its row of "bias". */
    LAYER_PERIODIC,
    /* A frozen member's layer. No gradient flows into it. */
    LAYER_LINK,
    /* dropout(activation(input "kernel" + "bias")). */
    LAYER_DENSE,
    /* Each input times its own "gain", which starts at 1. */
    LAYER_GAIN,
    LAYER_ACTIVATION,
    LAYER_DROPOUT,
    /* Each row to mean 0 and variance 1 (epsilon 1e-5), times "gain", plus "bias". */
    LAYER_NORM,
    LAYER_ADD,
    LAYER_CONCAT,
};

enum initializer { INITIALIZER_GLOROT, INITIALIZER_HE, INITIALIZER_ZEROS };

struct layer {
    const char *name;
    enum layer_kind kind;
    const int *inputs; /* earlier layers: none up to LAYER_LINK, several for add and concat */
    int input_count;

    struct text_list columns;   /* the input columns to read; empty for all that suit the kind */
    int min_levels, max_levels; /* indicator, embedding: which categories; max 0 is no limit */
    bool codes;                 /* indicator, embedding: also those that are from_numbers */
    bool squash;                /* numeric */
    int bins;                   /* piecewise: at most this many, between evenly picked knots */
    int frequencies;            /* periodic */
    double spread;              /* periodic: of the first frequencies; embedding: of the table */

    const char *member, *layer; /* link */

    int units; /* 0 for the logits layer, whose width the heads decide */
    enum activation activation;
    double dropout;
    enum initializer initializer;

    double rate_multiplier, decay_multiplier; /* on the optimizer's learning rate and decay */
    double l1; /* l1 * sign(w) joins the gradient of each weight but the biases */
};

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
    bool early_stopping;     /* keep the weights that scored best on held-out rows */
    int patience;            /* scorings without a gain before giving up; 0 never does */
    double weight_averaging; /* the span of a moving average of the weights, as a share of steps */
    enum fit fit;
    double distillation_weight;
    enum transform_kind target_transform;
    double resample;  /* train on a bootstrap sample of this share of the rows; 0 for none */
    bool prior_bias;  /* start the logits at the best constant */
};

extern const struct field recipe_fields[];
struct recipe recipe_defaults(void);

struct spec {
    struct arena arena;
    const char *name;
    /* Each after its inputs, and each needed by the last, which is the dense layer "logits". That
     * one's input is the subnetwork's last layer. */
    struct layer *layers;
    int layer_count;
    struct recipe recipe;
    double complexity;
    cJSON *hparams, *attributes; /* recorded for the generator's own use; may be NULL */
    cJSON *initial_weights;      /* {tensor name: numbers}; may be NULL */
};

/* Expands shorthand, orders the graph, and checks all that does not depend on the table. */
adanet_status spec_parse(const cJSON *json, const struct recipe *defaults, struct spec **out,
                         adanet_error *err);

/* In full, so that spec_parse() gives the same spec whatever its defaults. */
cJSON *spec_to_json(const struct spec *spec);

/* In a few words, such as "bins+emb 3x128 silu". */
const char *spec_summarize(const struct spec *spec, struct arena *arena);

/* A layer's position, or -1. "last_layer" names the input of "logits". */
int spec_find_layer(const struct spec *spec, const char *name);

const char *layer_kind_name(enum layer_kind kind);
void spec_free(struct spec *spec);
