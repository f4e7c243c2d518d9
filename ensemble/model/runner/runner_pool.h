/* A runner for each thread of a pool, to share out a batch of rows. */
#pragma once

#include "ensemble/model/runner/runner.h"

struct runner_pool;

/* The model and the pool, which may be NULL, must outlive the runners. */
adanet_status runner_pool_new(const struct model *model, struct pool *pool,
                              struct runner_pool **out, adanet_error *err);
void runner_pool_free(struct runner_pool *runners);
OWNABLE(runner_pool_free)

/* As model_runner_logits() for ALL_FOLDS, to the bit. */
adanet_status runner_pool_logits(struct runner_pool *runners, const struct rows *rows,
                                 float *logits, adanet_error *err);
