/* The generators that come with the library. Each uses only adanet/plugin.h, as a plugin would. */
#pragma once

#include "adanet/plugin.h"

extern const adanet_generator auto_generator;
extern const adanet_generator linked_generator;
extern const adanet_generator pool_generator;
extern const adanet_generator simple_dnn_generator;

/* All of them, and then NULL. */
extern const adanet_generator *const builtin_generators[];

/* NULL if none has that name. */
const adanet_generator *builtin_generator(const char *name);
