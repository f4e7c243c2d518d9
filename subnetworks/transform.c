#include "subnetworks/transform.h"

#include <math.h>

/* Keeps the logarithm finite for a value below all that the transform was fitted on. */
#define SMALLEST_SHIFTED 1e-6

/* Positive targets are taken from their true zero; others from a little below their least. */
static double choose_shift(const struct target *target, double least, double greatest)
{
    double to_true_zero = target->center / target->scale, range = greatest - least;
    if (least + to_true_zero > 1e-4 * range && to_true_zero < 1e3 * range)
        return to_true_zero;
    return range > 0 ? 0.01 * range - least : 1 - least;
}

static struct log_transform fit_one(const struct target *target, const float *values, size_t stride,
                                    size_t count)
{
    double least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, values[i * stride]);
        greatest = fmax(greatest, values[i * stride]);
    }
    double shift = choose_shift(target, least, greatest), sum = 0, squares = 0, present = 0;
    for (size_t i = 0; i < count; i++) {
        if (isnan(values[i * stride]))
            continue;
        double logarithm = log(values[i * stride] + shift);
        sum += logarithm;
        squares += logarithm * logarithm;
        present++;
    }
    double mean = sum / present, variance = squares / present - mean * mean;
    double scale = variance > 1e-12 ? sqrt(variance) : 1;
    return (struct log_transform){shift, mean, scale, log(greatest + shift) + 0.25 * scale};
}

void transform_fit(const struct encoder *encoder, const struct rows *rows, size_t count,
                   struct log_transform *out)
{
    for (int i = 0; i < encoder->target_count; i++)
        out[i] =
            fit_one(&encoder->targets[i], rows->targets + i, (size_t)rows->target_count, count);
}

void transform_apply(const struct log_transform *transforms, int target_count, float *values,
                     size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        for (const struct log_transform *t = transforms; t < transforms + target_count;
             t++, values++) {
            double shifted = *values + t->shift;
            /* Not fmax(), which would fill in a blank target. */
            shifted = shifted < SMALLEST_SHIFTED ? SMALLEST_SHIFTED : shifted;
            *values = (float)((log(shifted) - t->center) / t->scale);
        }
    }
}

void transform_undo(const struct log_transform *transforms, int target_count, int each,
                    float *values, size_t rows)
{
    for (size_t row = 0; row < rows; row++) {
        for (int k = 0; k < target_count * each; k++, values++) {
            const struct log_transform *t = &transforms[k / each];
            double logarithm = *values * t->scale + t->center;
            /* Not fmin(), which would hide a network that has diverged. */
            *values = (float)(exp(logarithm > t->ceiling ? t->ceiling : logarithm) - t->shift);
        }
    }
}

void logits_complete(const struct objective *objective, const struct log_transform *transforms,
                     const float *offset, struct row_list rows, float *logits)
{
    if (transforms)
        transform_undo(transforms, objective->target_count, logits_per_target(objective), logits,
                       rows.count);
    size_t width = (size_t)objective->logit_count;
    for (size_t i = 0; offset && i < rows.count; i++) {
        size_t row = rows.items ? rows.items[i] : i;
        for (size_t j = 0; j < width; j++)
            logits[i * width + j] += offset[row * width + j];
    }
}
