/* The terms of a text or sparse column that a model knows, and how a cell becomes a bag of them. */
#pragma once

#include "adanet/base/error.h"
#include "adanet/base/json.h"
#include "adanet/data/rows.h"
#include "adanet/data/values/tally.h"

/* Of one column. Beyond these, the rarest terms are left out. */
enum { MOST_TEXT_TERMS = 1 << 18, MOST_SPARSE_TERMS = 1 << 20 };

/* One bag that networks see. Each of its terms is shared: see sharing.h. */
struct bag_feature {
    const char *name;
    int input;
    bool is_text;
    struct tally keys; /* see tokens.h; the commonest first */
    float *weights;    /* per key, above 0; NULL until it is fitted */
    double mean_terms; /* in a training row */
};

static inline uint32_t bag_key(const struct bag_feature *feature, size_t index)
{
    return (uint32_t)feature->keys.entries[index].reading.value;
}

/* Adds the cell's terms to the rows'. Until the feature is fitted, their indices are keys and their
 * values bare. `is_clean` tells whether all of the cell could be read. False means no memory. */
bool bag_encode(const struct bag_feature *feature, const adanet_value *cell, struct rows *rows,
                struct bag *out, bool *is_clean);

/* Fits a feature to each column of such bags, and encodes them in place. `owners` has one for each
 * row, or is NULL if each has its own. */
adanet_status bags_fit(struct bag_feature *features, struct rows *rows, const uint32_t *owners,
                       adanet_error *err);

void bag_write(const struct bag_feature *feature, cJSON *object);

/* Trusts nothing: ADANET_ERR_DATA if it is damaged. */
adanet_status bag_read(const cJSON *object, struct bag_feature *feature);

void bag_free(struct bag_feature *feature);
