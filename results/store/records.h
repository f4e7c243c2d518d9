/* What a search writes to its database, and reads back to go on. */
#pragma once

#include "results/store/database.h"
#include "results/store/store.h"

/* Facts about the run, as JSON by key. Writing null removes one. Readers use:
 *
 *   config       the whole config in force; searching with it repeats the run
 *   data         the table's description, as adanet_table_inspect() gives it
 *   identity     {"data", "split"}: scores compare only between runs where both texts are equal
 *   scoring      {"metric", "maximized", "decides", "rows", "row_count", "constant"}
 *   summary      the closing summary; absent while the search is unfinished
 *   diagnostics  from diagnostics_compute()
 *   yardsticks   from yardsticks_measure(); it counts only beside a summary
 *
 * "decides" tells whether the metric picks the winners, and "rows" says in words which are scored.
 */
adanet_status store_put_fact(struct store *store, const char *key, const cJSON *value,
                             adanet_error *err);

struct sql_column {
    const char *name;
    struct sql_value value;
};

/* Adds a row to one of the tables of records. `columns` ends with {0}; `id` may be NULL. */
adanet_status store_insert(struct store *store, const char *table, const struct sql_column *columns,
                           int64_t *id, adanet_error *err);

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

adanet_status store_add_summary(struct store *store, const struct summary_record *record,
                                adanet_error *err);

/* Bytes of any size, such as a member's weights. Reading absent ones is ADANET_ERR_DATA. */
adanet_status store_put_blob(struct store *store, const char *name, const struct buffer *bytes,
                             adanet_error *err);
adanet_status blob_read(struct database *db, const char *name, struct buffer *out,
                        adanet_error *err);
adanet_status store_drop_blob(struct store *store, const char *name, adanet_error *err);
