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
    struct group {
        double sum;
        size_t rows;
    } *groups = NEW(struct group, count);
    if (!groups)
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
        groups[dataset->groups[row]].sum += deviation;
        groups[dataset->groups[row]].rows++;
    }
    double lone_share = 0;
    for (size_t i = 0; i < count; i++) {
        group_squares += groups[i].sum * groups[i].sum;
        lone_share += groups[i].rows == 1 ? 1 / known : 0;
    }
    free(groups);

    /* The ratio is the design effect of survey sampling. A few large groups can unsettle the mean,
     * but do not undo what the rows that stand alone say, as far as those make up the loss. */
    if (group_squares > row_squares)
        *out = fmax(*out * fmax(row_squares / group_squares, lone_share * lone_share), 1);
    return ADANET_OK;
}
