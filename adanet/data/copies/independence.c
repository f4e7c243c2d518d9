#include "adanet/data/copies/independence.h"

#include <math.h>
#include <stdlib.h>

double target_as_number(const struct dataset *dataset, size_t row)
{
    double value = dataset->rows.targets[row * (size_t)dataset->rows.target_count];
    return !target_has_labels(dataset->encoder->targets) ? value : fmod(value, 2);
}

double count_effective_rows(const struct dataset *dataset)
{
    const float *weights = dataset->rows.weights;
    if (!weights || dataset->is_frequency_table)
        return (double)dataset->training_count;
    double sum = 0, squares = 0;
    for (size_t row = 0; row < dataset->training_count; row++) {
        sum += weights[row];
        squares += (double)weights[row] * weights[row];
    }
    return sum * sum / squares;
}

adanet_status count_independent_rows(const struct dataset *dataset, double *out, adanet_error *err)
{
    size_t count = dataset->training_count;
    *out = count_effective_rows(dataset);
    if (!dataset->groups)
        return ADANET_OK;
    double *group_sums = NEW(double, count);
    if (!group_sums)
        return fail_memory(err);

    double sum = 0, known = 0, row_squares = 0, group_squares = 0;
    for (size_t row = 0; row < count; row++) {
        double target = target_as_number(dataset, row);
        sum += isnan(target) ? 0 : target;
        known += !isnan(target);
    }
    for (size_t row = 0; row < count; row++) {
        double deviation = target_as_number(dataset, row) - sum / known;
        if (isnan(deviation))
            continue;
        row_squares += deviation * deviation;
        group_sums[dataset->groups[row]] += deviation;
    }
    for (size_t group = 0; group < count; group++)
        group_squares += group_sums[group] * group_sums[group];
    free(group_sums);

    if (group_squares > row_squares) /* their ratio is the design effect of survey sampling */
        *out = MAX(*out * row_squares / group_squares, 1);
    return ADANET_OK;
}
