/* The inside of a member. Only ensemble/ and tests may include this. */
#pragma once

#include "ensemble/ensemble.h"
#include "subnetworks/transform.h"

/* Its logits are its network's, with the transform undone, plus the offset's. */
struct member {
    int references;
    char *name;
    int iteration;
    struct spec *spec;
    struct plan *plan;
    struct member_link *links;        /* one per link layer */
    struct ensemble offset;           /* empty unless it was fitted to the residual */
    struct log_transform *transforms; /* per target, released with free(); or NULL */
    const struct folds *folds;        /* those that it trains on; NULL if it was read from a file */
    int64_t step_limit;               /* likewise; 0 for none */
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

/* The rows of a tensor that a model keeps: all, but for a frozen forest's trees that no fold uses.
 */
size_t member_kept_rows(const struct member *member, int tensor);

/* Its spec, less those trees and the initial weights that training has made pointless. */
cJSON *member_spec_json(const struct member *member);
