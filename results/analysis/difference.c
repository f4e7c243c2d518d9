#include "results/analysis/difference.h"

#include <math.h>

enum { FEWEST_SLICES = 4 };

/* Another seed moves a lone member's score by about this share of the spread of the rows'
 * differences. More members average that out, but more rows do not. */
#define SEED_SHARE 0.03

/* Student's t at 97.5%, to within 2% from 3 degrees of freedom on. */
static double critical_ratio(int degrees)
{
    return 1.96 + 2.37 / degrees + 3.8 / (degrees * degrees);
}

void difference_describe(double difference, struct standing one, struct standing other,
                         cJSON *object)
{
    double mean = 0, squares = 0;
    int count = 0;
    const cJSON *a = cJSON_GetArrayItem(one.slices, 0), *b = cJSON_GetArrayItem(other.slices, 0);
    for (; a && b; a = a->next, b = b->next) {
        if (!cJSON_IsNumber(a) || !cJSON_IsNumber(b))
            continue;
        double value = a->valuedouble - b->valuedouble, deviation = value - mean;
        mean += deviation / ++count;
        squares += deviation * (value - mean);
    }
    json_add_number(object, "difference", difference);
    if (count < FEWEST_SLICES || isnan(difference)) {
        json_add_copy(object, "standard_error", NULL);
        json_add_copy(object, "distinct", NULL);
        return;
    }
    double of_rows = squares / (count - 1) / count;
    double of_seeds = SEED_SHARE * SEED_SHARE * of_rows * fmin(one.rows, other.rows) *
                      (1 / fmax(one.members, 1) + 1 / fmax(other.members, 1)) / 2;
    double error = sqrt(of_rows + of_seeds);
    json_add_number(object, "standard_error", error);
    json_add_bool(object, "distinct", fabs(difference) > critical_ratio(count - 1) * error + 1e-12);
}
