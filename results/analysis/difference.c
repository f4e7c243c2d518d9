#include "results/analysis/difference.h"

#include <math.h>

enum { FEWEST_SLICES = 4 };
#define ROUNDING 1e-12

/* Another seed moves a lone member's score by about this share of the spread of the rows'
 * differences. More members, being alike, average out only some of that, and more rows none. */
#define SEED_SHARE 0.03

/* Student's t at 97.5%, to within 2%. */
static double critical_ratio(int degrees)
{
    return degrees == 1 ? 12.7 : 1.96 + 2.3 / degrees + 4.6 / (degrees * degrees);
}

/* The variance of the mean difference between two lists of scores. */
struct scatter {
    double variance;
    int degrees;
};

static struct scatter scatter_of(const cJSON *one, const cJSON *other)
{
    double mean = 0, squares = 0;
    int count = 0;
    const cJSON *a = cJSON_GetArrayItem(one, 0), *b = cJSON_GetArrayItem(other, 0);
    for (; a && b; a = a->next, b = b->next) {
        if (!cJSON_IsNumber(a) || !cJSON_IsNumber(b))
            continue;
        double value = a->valuedouble - b->valuedouble, deviation = value - mean;
        mean += deviation / ++count;
        squares += deviation * (value - mean);
    }
    return (struct scatter){count > 1 ? squares / (count - 1) / count : 0, count - 1};
}

void difference_describe(double difference, struct standing one, struct standing other,
                         cJSON *object)
{
    struct scatter noise = scatter_of(one.slices, other.slices);
    json_add_number(object, "difference", difference);
    if (noise.degrees < FEWEST_SLICES - 1 || isnan(difference)) {
        json_add_copy(object, "standard_error", NULL);
        json_add_copy(object, "distinct", NULL);
        return;
    }
    noise.variance *= 1 + SEED_SHARE * SEED_SHARE * fmin(one.rows, other.rows) *
                              (1 / sqrt(fmax(one.members, 1)) + 1 / sqrt(fmax(other.members, 1))) /
                              2;
    /* Each fold is a training of its own, so folds show where that is less steady than usual. */
    struct scatter of_folds = scatter_of(one.folds, other.folds);
    if (of_folds.variance > noise.variance)
        noise = of_folds;
    double error = sqrt(noise.variance);
    json_add_number(object, "standard_error", error);
    json_add_bool(object, "distinct",
                  fabs(difference) > critical_ratio(noise.degrees) * error + ROUNDING);
}
