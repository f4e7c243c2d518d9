#include "subnetworks/generators/builtin.h"

#include <string.h>

const adanet_generator *const builtin_generators[] = {
    &auto_generator, &linked_generator, &pool_generator, &simple_dnn_generator, NULL,
};

const adanet_generator *builtin_generator(const char *name)
{
    const adanet_generator *const *builtin = builtin_generators;
    while (*builtin && strcmp((*builtin)->name, name) != 0)
        builtin++;
    return *builtin;
}
