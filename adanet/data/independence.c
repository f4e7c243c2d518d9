#include "adanet/data/independence.h"

#include <math.h>
#include <stdlib.h>

/* Classes have no mean, so they are put in two camps. */
static double target_of(const struct dataset *dataset, size_t row)
{
    double value = dataset->rows.targets[row * (size_t)dataset->rows.target_count];
    return dataset->encoder->targets->kind == TARGET_REGRESSION ? value : fmod(value, 2);
}

adanet_status count_independent_rows(const struct dataset *dataset, double *out, adanet_error *err)
{
    size_t rows = dataset->training_count;
    *out = (double)rows;
    if (!dataset->groups)
        return ADANET_OK;
    double *group_sums = NEW(double, rows);
    if (!group_sums)
        return fail_memory(err);

    double mean = 0, row_squares = 0, group_squares = 0;
    for (size_t row = 0; row < rows; row++)
        mean += target_of(dataset, row) / (double)rows;
    for (size_t row = 0; row < rows; row++) {
        double deviation = target_of(dataset, row) - mean;
        row_squares += deviation * deviation;
        group_sums[dataset->groups[row]] += deviation;
    }
    for (size_t group = 0; group < rows; group++)
        group_squares += group_sums[group] * group_sums[group];
    free(group_sums);

    if (group_squares > row_squares) /* their ratio is the design effect of survey sampling */
        *out *= row_squares / group_squares;
    return ADANET_OK;
}
