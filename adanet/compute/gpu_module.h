/* What the CUDA module offers the library. */
#pragma once

#include "adanet/base/system/module.h"
#include "adanet/compute/backend.h"

/* The first number counts the changes to backend.h, op.h and this file that the rest would miss. */
#define GPU_CONTRACT                                                               \
    ((uint64_t)3 << 56 | (uint64_t)OP_KIND_COUNT << 48 | sizeof(struct op) << 32 | \
     sizeof(struct backend) << 16 |                                                \
     (sizeof(struct job) + sizeof(struct lane) + sizeof(struct training_step)))

struct gpu_card {
    char model[256];
    size_t bytes;
    int multiprocessors;
};

/* What stands in the way of a GPU is ADANET_ERR_USAGE. */
struct gpu_module {
    struct module module;
    adanet_status (*count)(int *count, adanet_error *err); /* fails if there is none */
    adanet_status (*examine)(int index, struct gpu_card *card, adanet_error *err);
    adanet_status (*open)(int index, bool tf32, struct device **out, adanet_error *err);
};
