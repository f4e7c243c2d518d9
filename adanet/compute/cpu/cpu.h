/* The CPU back end, and the instruction sets that it has kernels for. */
#pragma once

#include "adanet/base/json.h"
#include "adanet/base/system/pool.h"
#include "adanet/compute/backend.h"
#include "adanet/compute/cpu/kernels.h"

struct isa {
    const char *name;
    void (*install)(struct kernels *kernels); /* replaces some of the plain kernels; may be NULL */
    const char *(*obstacle)(void);            /* why it cannot run here, if so; may be NULL */
    adanet_status (*load)(int threads, adanet_error *err); /* what `install` needs; may be NULL */
    bool has_bf16;
};

/* A NULL name takes ADANET_ISA from the environment, or else the best that this CPU runs. */
adanet_status isa_choose(const char *name, const struct isa **out, adanet_error *err);

/* Of two names, the one that both of their CPUs run. */
const char *isa_lesser(const char *a, const char *b);

/* Adds and gives {"name", "usable", "reason"}. */
cJSON *add_usability(cJSON *list, const char *name, const char *obstacle);
void isas_describe(cJSON *object);

/* Loads OpenBLAS, if there is room for `threads` to call it. */
adanet_status blas_load(int threads, adanet_error *err);
void blas_describe(cJSON *object);

adanet_status cpu_open(const struct isa *isa, struct pool *pool, struct device **out,
                       adanet_error *err);
