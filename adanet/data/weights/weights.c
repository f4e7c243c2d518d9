#include "adanet/data/weights/weights.h"

#include <float.h>

/* Of the mean. A lighter row changes no sum, and would bring subnormal numbers into training. */
#define LEAST_WEIGHT 1e-12

size_t weights_drop_zeros(struct reader *reader, int position,
                          const struct conventions *conventions)
{
    struct cells cells = reader_column(reader, position);
    size_t rows = reader->block.rows, kept = 0;
    for (size_t row = 0; row < rows; row++) {
        struct reading weight = cell_read(cell_at(cells, row), conventions);
        if (weight.kind != CELL_NUMBER || weight.value != 0)
            reader_move_row(reader, row, kept++);
    }
    reader->block.rows = kept;
    return rows - kept;
}

adanet_status weights_read(const struct binding *binding, int column, size_t row, double *out,
                           adanet_error *err)
{
    *out = 1;
    if (binding->positions[column] < 0)
        return ADANET_OK;
    const adanet_value *cell = binding_cell(binding, column, row);
    struct reading reading = cell_read(cell, &binding->conventions[column]);
    *out = reading.value;
    if (reading.kind == CELL_NUMBER && *out >= 0 && isfinite(*out))
        return ADANET_OK;
    return fail(err, ADANET_ERR_DATA,
                "%s, column '%s': a weight must be a number from 0 to 1e140, not '%s'",
                PLACE(binding->reader, row), binding->encoder->columns[column].name,
                CELL_EXCERPT(cell));
}

void weights_normalize(const double *weights, size_t count, float *out)
{
    double greatest = 0, sum = 0;
    for (size_t row = 0; row < count; row++)
        greatest = MAX(greatest, weights[row]);
    for (size_t row = 0; row < count; row++)
        sum += weights[row] / greatest; /* which cannot overflow */
    for (size_t row = 0; row < count; row++)
        out[row] = (float)MAX(weights[row] / greatest * (double)count / sum, LEAST_WEIGHT);
}

static void standardize(struct target *target, float *values, const struct rows *rows,
                        bool is_count)
{
    size_t stride = (size_t)rows->target_count;
    double total = 0, mean = 0, squares = 0;
    for (size_t row = 0; row < rows->count; row++) {
        double step = values[row * stride] - mean, weight = rows->weights ? rows->weights[row] : 1;
        if (isnan(step))
            continue;
        total += weight;
        mean += step * weight / total;
        squares += weight * step * (values[row * stride] - mean);
    }
    double deviation = sqrt(squares / total);
    double center = is_count ? 0 : mean, unit = is_count ? squares / total / mean : deviation;
    /* Below a float's precision nothing is left to scale. */
    if (!(deviation > FLT_EPSILON * fabs(mean)) || fabs(log2(unit)) + fabs(center) < 0.5)
        return;
    for (size_t row = 0; row < rows->count; row++)
        values[row * stride] = (float)((values[row * stride] - center) / unit);
    target->center += center * target->scale;
    target->scale *= unit;
}

void weights_standardize_targets(struct encoder *encoder, struct rows *rows, bool are_counts)
{
    for (int t = 0; t < encoder->target_count; t++)
        if (!target_has_labels(&encoder->targets[t]))
            standardize(&encoder->targets[t], rows->targets + t, rows, are_counts);
}

void weights_copy(const double *weights, size_t count, float *out)
{
    for (size_t row = 0; row < count; row++)
        out[row] = (float)MIN(weights[row], LARGEST_ENCODED);
}
