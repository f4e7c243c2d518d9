/* One node of a subnetwork's graph. */
#pragma once

#include "adanet/base/fields.h"
#include "adanet/compute/kinds.h"
#include "subnetworks/derived/derived.h"
#include "subnetworks/trees/forest.h"

enum { MAX_UNITS = 1 << 24, MAX_NAME_LENGTH = 100 };

enum layer_kind {
#define LAYER_KIND(kind, type) kind,
#include "subnetworks/layers/table.def"
#undef LAYER_KIND
};

enum initializer { INITIALIZER_GLOROT, INITIALIZER_HE, INITIALIZER_ZEROS };

struct layer {
    const char *name;
    enum layer_kind kind;
    const int *inputs; /* earlier layers */
    int input_count;
    struct text_list input_names; /* as the spec gave them */

    struct text_list columns;   /* the input columns to read; empty for all that suit the kind */
    struct text_list without;   /* columns whose own number is not read; a date's parts still are */
    int min_levels, max_levels; /* indicator, embedding: which categories; max 0 is no limit */
    bool codes;                 /* indicator, embedding: also those that are from_numbers */
    bool squash;                /* numeric */
    int terms;       /* bag: at most this many of each column's, the commonest; 0 is no limit */
    int bins;        /* piecewise: at most this many, between evenly picked knots */
    int frequencies; /* periodic */
    double spread;   /* periodic: of the first frequencies; others: of the table */

    int shift; /* image: this and the next two */
    bool flip;
    struct number_list mean, deviation;
    int size, stride; /* conv, pool */
    bool padded, bias;
    enum pool_method method;

    const char *member, *layer; /* link */
    struct derived_settings derived;
    struct forest_settings forest;

    int units; /* 0 for the logits layer, whose width the heads decide */
    enum activation activation;
    double dropout;
    enum initializer initializer;

    double rate_multiplier, decay_multiplier; /* on the optimizer's learning rate and decay */
    double l1; /* l1 * sign(w) joins the gradient of each weight but the biases */
};

/* Each ends with NULL. */
extern const char *const layer_kind_names[], *const activation_names[];

/* Whether it reads other layers, rather than the table or a member. */
bool layer_has_inputs(const struct layer *layer);

/* Whether the JSON is of a layer that reads no other. */
bool layer_json_is_source(const cJSON *json);

/* With every default, and no name. */
struct layer layer_of_kind(enum layer_kind kind);

/* Reads one layer's JSON; `inputs` is left for the graph to resolve. */
adanet_status layer_read(const cJSON *json, const char *where, struct arena *arena,
                         struct layer *out, adanet_error *err);
void layer_write(const struct layer *layer, cJSON *object);

/* Refuses a name that could not serve as a file name or a word in a command. */
adanet_status name_check(const char *name, const char *what, adanet_error *err);
