#include "subnetworks/layers/fill.h"

#include "adanet/base/random.h"

void fill_normal(const struct tensor *tensor, double deviation, uint64_t key, float *parameters)
{
    key = random_key(key, tensor->name);
    for (size_t i = 0; i < tensor->rows * tensor->columns; i++)
        parameters[tensor->offset + i] = (float)(deviation * random_normal(key, i));
}

void fill_uniform(const struct tensor *tensor, double bound, uint64_t key, float *parameters)
{
    key = random_key(key, tensor->name);
    for (size_t i = 0; i < tensor->rows * tensor->columns; i++)
        parameters[tensor->offset + i] = (float)(bound * (2 * random_uniform(key, i) - 1));
}
