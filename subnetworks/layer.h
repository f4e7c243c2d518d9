/* One node of a subnetwork's graph. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/compute/kinds.h"

enum { MAX_UNITS = 1 << 24, MAX_NAME_LENGTH = 100 };

/* The first five read the table, and may come out with no width at all. Below, x is an encoded
 * number with 0 for missing, and squash(x) = x / sqrt(1 + (x / 3)^2). */
enum layer_kind {
    /* x, or squash(x), for each number; then a 0/1 flag for each that has_missing. */
    LAYER_NUMERIC,
    /* level_count 0/1 values for each category. */
    LAYER_INDICATOR,
    /* `units` values for each category: its code's row of "table". */
    LAYER_EMBEDDING,
    /* `units` values for each number: its row of "bias", plus the sum over its bins of the bin's
     * row of "slopes" times the share of the bin that lies below x. */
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
    struct text_list input_names; /* as the spec gave them */

    struct text_list columns;   /* the input columns to read; empty for all that suit the kind */
    struct text_list without;   /* columns whose own number is not read; a date's parts still are */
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

extern const char *const activation_names[];

const char *layer_kind_name(enum layer_kind kind);

/* Whether it reads other layers, rather than the table or a member. */
bool layer_has_inputs(const struct layer *layer);

/* With every default, and no name. */
struct layer layer_of_kind(enum layer_kind kind);

/* Reads one layer's JSON; `inputs` is left for the graph to resolve. */
adanet_status layer_read(const cJSON *json, const char *where, struct arena *arena,
                         struct layer *out, adanet_error *err);
void layer_write(const struct layer *layer, cJSON *object);

/* The keys that the logits layer takes. */
extern const struct field logits_fields[];

/* Refuses a name that could not serve as a file name or a word in a command. */
adanet_status name_check(const char *name, const char *what, adanet_error *err);
