/* What a search writes to its database, and reads back to go on. */
#pragma once

#include <stdint.h>

#include "adanet/base/json.h"
#include "adanet/base/text.h"
#include "results/store/store.h"

/* Facts about the run, as JSON by key. Writing null removes one. Readers use:
 *
 *   config       the whole config in force; searching with it repeats the run
 *   data         the table's description, as adanet_table_inspect() gives it
 *   identity     {"data", "split"}: scores compare only between runs where both texts are equal
 *   scoring      {"metric", "maximized", "decides", "rows", "constant": {"loss", "metric"}}
 *   summary      the closing summary; absent while the search is unfinished
 *   diagnostics  from diagnostics_compute()
 *
 * "decides" tells whether the metric picks the winners, and "rows" says in words which are scored.
 */
adanet_status store_put_fact(struct store *store, const char *key, const cJSON *value,
                             adanet_error *err);

/* Throughout, NaN is a score that does not exist. */
struct subnetwork_record {
    const char *name; /* "t0_dnn" */
    int iteration;
    const char *status; /* "trained", "abandoned" or "failed" */
    const char *reason; /* why it is in the winner or not */
    bool selected;
    const char *architecture; /* in a few words */
    const cJSON *spec;
    const cJSON *layers; /* [{"name", "type", "width", "inputs"; a link's "member", "layer"}] */
    double complexity;
    int64_t parameters; /* over all folds */
    double loss, metric;
    const cJSON *metrics; /* {name: value}; may be NULL */
    const cJSON *folds;   /* [{"loss", "steps", "best_step"}] */
    double seconds, train_flops;
};

struct ensemble_member_record {
    const char *name;
    double weight; /* the mean of its mixture weights */
    double norm;   /* the sum of their absolute values */
};

/* The previous winner competes again under its old name, in a record marked `incumbent`. */
struct ensemble_record {
    const char *name; /* "t0_dnn_grow_complexity_regularized" */
    int iteration;
    int position; /* in AdaNet's order of candidates */
    const char *strategy, *ensembler;
    const char *status; /* "trained", "abandoned" or "failed" */
    const char *reason; /* why it won or lost */
    bool selected, incumbent;
    const char *architecture; /* "| linear | dnn |" */
    const struct ensemble_member_record *members;
    int member_count;
    double loss, complexity_regularization; /* adanet_loss is their sum */
    double metric;
    const cJSON *metrics; /* may be NULL */
    const cJSON *folds;   /* [{"loss"}]; may be NULL */
    int64_t parameters;
    double seconds; /* spent training its new members */
};

struct iteration_record {
    int iteration;
    const char *winner;
    int64_t global_step; /* at its end */
    double seconds, train_flops;
    const cJSON *state; /* the search's own, for resuming and replaying */
};

enum summary_scope { SCOPE_SUBNETWORK, SCOPE_ENSEMBLE, SCOPE_GENERATOR };

/* One value: a number, or else text, or else an image of 8-bit pixels. The search's own tags are
 * loss, adanet_loss, complexity_regularization, learning_rate, steps_per_second, architecture, the
 * metrics' names, and mixture_weight_norms/subnetwork_<j> and mixture_weight_fractions/likewise. */
struct summary_record {
    enum summary_scope scope;
    const char *name; /* of the candidate or generator */
    int iteration;
    int fold;        /* -1 where it is not of one fold */
    bool evaluation; /* else training */
    const char *tag;
    int64_t step; /* within the iteration */
    double value;
    const char *text;
    const unsigned char *pixels;
    int width, height; /* at least 1 */
    int channels;      /* 1 (grey), 3 (RGB) or 4 (RGBA) */
};

adanet_status store_add_subnetwork(struct store *store, const struct subnetwork_record *record,
                                   adanet_error *err);
adanet_status store_add_ensemble(struct store *store, const struct ensemble_record *record,
                                 adanet_error *err);
adanet_status store_add_iteration(struct store *store, const struct iteration_record *record,
                                  adanet_error *err);
adanet_status store_add_summary(struct store *store, const struct summary_record *record,
                                adanet_error *err);

/* The weights of the members in use, of any size. Reading an absent one is ADANET_ERR_DATA. */
adanet_status store_put_network(struct store *store, const char *name, const struct buffer *bytes,
                                adanet_error *err);
adanet_status store_get_network(struct store *store, const char *name, struct buffer *out,
                                adanet_error *err);
adanet_status store_drop_network(struct store *store, const char *name, adanet_error *err);
