/* Frozen subnetworks, and weighted ensembles of them. */
#pragma once

#include "ensemble/mixture/mixture.h"
#include "subnetworks/learners/network.h"
#include "subnetworks/transform.h"

/* What every member of one search or model has in common. It must outlive them. */
struct member_context {
    const struct encoder *encoder;
    const struct objective *objective;
    struct device *device;
    int fold_count;
};

/* Holds a reference to each member, and owns the list and the mixture. Zeroed is empty. */
struct ensemble {
    struct member **members; /* one per term of the mixture */
    int count;
    struct mixture *mixture;
};

struct member_link {
    struct member *member;
    int layer;
};

/* Counted references keep a member alive while anything reads it; one thread does the counting.
 * Fold k of a member reads only fold k of others. Its logits are its network's, with the transform
 * undone, plus the offset's. */
struct member {
    int references;
    char *name; /* "t<iteration>_<spec's name>" */
    int iteration;
    struct spec *spec;
    struct plan *plan;
    struct member_link *links;        /* one per link layer */
    struct ensemble offset;           /* empty unless it was fitted to the residual */
    struct log_transform *transforms; /* per target, released with free(); or NULL */
    int fold_count;
    float **parameters;        /* per fold; NULL until frozen */
    struct network **networks; /* likewise */
    size_t spec_bytes;         /* what member_spec_json() takes up in a model file */
    struct member *next_dead;  /* member_release()'s list */
};

/* Takes over `spec`, even on failure, and compiles it. Links may name any of `known`; one that does
 * not, or names no layer there, is ADANET_ERR_USAGE. */
adanet_status member_new(const struct member_context *context, struct spec *spec, int iteration,
                         struct member *const *known, int known_count, struct member **out,
                         adanet_error *err);

/* Gives one fold its weights: a copy of the plan's parameter_span floats. */
adanet_status member_freeze(const struct member_context *context, struct member *member, int fold,
                            const float *parameters, adanet_error *err);

struct member *member_retain(struct member *member);
void member_release(struct member *member);

/* The position of the member with this name, or -1. */
int member_find(struct member *const *members, int count, const char *name);

/* Likewise for the member itself. */
int member_position(struct member *const *members, int count, const struct member *member);

/* Its spec, less the initial weights that training has made pointless. */
cJSON *member_spec_json(const struct member *member);

/* The layer that a mixture of this type reads: "logits", or the last layer. */
int member_output_layer(const struct member *member, enum mixture_type type);

/* network_run() on one fold; a tap of "logits" gets the member's whole logits. `feed` holds its
 * links and its offset's logits. */
adanet_status member_run(const struct member *member, int fold, struct workspace *workspace,
                         const struct feed *feed, struct row_list rows, const struct tap *taps,
                         int tap_count, adanet_error *err);

/* An ensemble of these members, with all weights zero. */
adanet_status ensemble_new(const struct objective *objective, enum mixture_type type,
                           struct member *const *members, int count, struct ensemble *out,
                           adanet_error *err);

/* A copy with the members for which `kept` is true; NULL keeps all. */
adanet_status ensemble_select(const struct ensemble *ensemble, const bool *kept,
                              struct ensemble *out, adanet_error *err);
void ensemble_free(struct ensemble *ensemble);

/* The members and all that they read, each once and after what it reads. Release the list with
 * free(); it holds no references. */
adanet_status ensemble_closure(const struct ensemble *ensemble, struct member ***out, int *count,
                               adanet_error *err);
