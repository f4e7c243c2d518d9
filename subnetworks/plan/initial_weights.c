#include "subnetworks/plan/initial_weights.h"

#include <float.h>
#include <math.h>
#include <string.h>

#include "adanet/base/text.h"

/* Checks a flat list of `count` numbers, and copies them unless `out` is NULL. */
static bool read_numbers(const cJSON *list, size_t count, float *out)
{
    size_t seen = 0;
    const cJSON *item = NULL;
    cJSON_ArrayForEach (item, list) {
        if (seen == count || !cJSON_IsNumber(item) || !(fabs(item->valuedouble) <= FLT_MAX))
            return false;
        if (out)
            out[seen] = (float)item->valuedouble;
        seen++;
    }
    return cJSON_IsArray(list) && seen == count;
}

/* The same for a tensor, which may be given flat or as a list of rows. */
static bool read_tensor(const cJSON *list, const struct tensor *tensor, float *out)
{
    if (!cJSON_IsArray(list) || !cJSON_IsArray(list->child))
        return read_numbers(list, tensor->rows * tensor->columns, out);
    size_t seen = 0;
    const cJSON *row = NULL;
    cJSON_ArrayForEach (row, list) {
        if (seen == tensor->rows ||
            !read_numbers(row, tensor->columns, out ? out + seen * tensor->columns : NULL))
            return false;
        seen++;
    }
    return seen == tensor->rows;
}

static adanet_status check_tensor(const struct plan *plan, const cJSON *given, adanet_error *err)
{
    struct suggestion suggestion = {.word = given->string};
    for (int t = 0; t < plan->tensor_count; t++) {
        const struct tensor *tensor = &plan->tensors[t];
        if (strcmp(tensor->name, given->string) != 0) {
            suggestion_offer(&suggestion, tensor->name);
            continue;
        }
        if (!(tensor->flags & TENSOR_TRAINED))
            return fail(err, ADANET_ERR_USAGE,
                        "initial_weights: '%s' is not trained; each fold fits its own",
                        tensor->name);
        if (read_tensor(given, tensor, NULL))
            return ADANET_OK;
        return fail(err, ADANET_ERR_USAGE,
                    "initial_weights: '%s' needs %zu x %zu finite numbers, flat or row by row",
                    tensor->name, tensor->rows, tensor->columns);
    }
    return fail(err, ADANET_ERR_USAGE, "initial_weights: no tensor is named '%s'; one is '%s'",
                given->string, suggestion.best ? suggestion.best : plan->tensors[0].name);
}

adanet_status initial_weights_check(const struct plan *plan, adanet_error *err)
{
    const cJSON *given = NULL;
    cJSON_ArrayForEach (given, plan->spec->initial_weights)
        TRY(check_tensor(plan, given, err));
    return ADANET_OK;
}

void initial_weights_copy(const struct plan *plan, float *parameters)
{
    for (int t = 0; t < plan->tensor_count; t++) {
        const struct tensor *tensor = &plan->tensors[t];
        const cJSON *given = json_get(plan->spec->initial_weights, tensor->name);
        if (given)
            read_tensor(given, tensor, parameters + tensor->offset);
    }
}
