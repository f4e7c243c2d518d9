/* What a forest predicts. A row's leaves are added in the order of the trees, so its prediction is
 * the same in any batch. */
#pragma once

#include "subnetworks/trees/forest.h"

/* The floats of scratch memory that forest_predict() takes. */
size_t forest_scratch_size(const struct forest *forest);

/* `rows.items` picks the rows, or is NULL for the first `rows.count`. */
void forest_predict(const struct forest *forest, const float *parameters, const struct rows *table,
                    struct row_list rows, float *scratch, float *out);
