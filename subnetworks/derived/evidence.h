/* How plainly a formula's values part the gradients of a sample of rows. */
#pragma once

#include "subnetworks/derived/sketches.h"

/* Its arrays lie in an arena. */
struct histogram_test {
    const struct fold_data *data;
    struct row_list rows;
    struct moments *sketches; /* of those rows; the caller sets them */

    struct formula gathered;
    struct formula_inputs inputs;
    float *values, *statistics;
    struct cell_sums *cell_sums;
    uint32_t *quantile_bins;
    const uint32_t *bins; /* per row, for the formula that was tested last */
    size_t bin_count;
    struct moments *histograms; /* per sketch */
};

struct histogram_test histogram_test_new(const struct fold_data *data, struct row_list rows,
                                         struct arena *arena);

/* About -2 log p, for the chance p that noise would part them as well. */
double evidence_for(struct histogram_test *test, struct formula formula);

/* Takes out of the gradients what the formula that was tested last explains. */
void evidence_absorb(struct histogram_test *test);
