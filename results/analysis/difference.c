#include "results/analysis/difference.h"

#include <math.h>

enum { FEWEST_SLICES = 4 };

/* Student's t at 97.5%, to within 2% from 3 degrees of freedom on. */
static double critical_ratio(int degrees)
{
    return 1.96 + 2.37 / degrees + 3.8 / (degrees * degrees);
}

void difference_describe(double difference, const cJSON *slices, const cJSON *other_slices,
                         cJSON *object)
{
    double mean = 0, squares = 0;
    int count = 0;
    for (const cJSON *a = slices ? slices->child : NULL,
                     *b = other_slices ? other_slices->child : NULL;
         a && b; a = a->next, b = b->next) {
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
    double error = sqrt(squares / (count - 1) / count);
    json_add_number(object, "standard_error", error);
    json_add_bool(object, "distinct", fabs(difference) > critical_ratio(count - 1) * error + 1e-12);
}
