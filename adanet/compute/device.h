/* Where networks run. */
#pragma once

#include "adanet/base/json.h"
#include "adanet/base/system/pool.h"

struct device;

/* `name` is "cpu", or "cuda" or "gpu" with an optional number, as in "cuda:1", in any letter case.
 * "+tf32" after a GPU's name lets its products round their factors to TF32.
 *
 * The rest concern the CPU. `isa` names its kernels, such as "avx2" or "plain"; NULL takes
 * ADANET_ISA from the environment, or else the best that this CPU runs. Idle threads of `pool`,
 * which may be NULL and must outlive the device, share large products. Many threads may use one
 * device. */
adanet_status device_open(const char *name, const char *isa, struct pool *pool, struct device **out,
                          adanet_error *err);
void device_close(struct device *device);

enum { MAX_DEVICES = 16 };

/* As device_open(), but `name` may list GPUs, as in "cuda:0,1". Close `out` whatever the result. */
adanet_status devices_open(const char *name, const char *isa, struct pool *pool,
                           struct device *out[MAX_DEVICES], adanet_error *err);
adanet_status devices_count(const char *name, int *count, adanet_error *err);

/* Such as "cpu" and "avx2", or "cuda" and the card's model. Results repeat to the bit wherever both
 * are the same. */
const char *device_name(const struct device *device);
const char *device_isa(const struct device *device);

/* Adds to `object` what is usable, and why the rest is not: "isa" (the one that device_open() would
 * take, or null), "blas" (words), and the lists "isas" and "devices" of {"name", "usable",
 * "reason"}. A GPU also has "model" and "bytes". */
void devices_describe(cJSON *object);
