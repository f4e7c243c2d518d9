/* A runner for each thread of a pool, to share out a batch of rows. */
#pragma once

#include "ensemble/model/model.h"

struct crew;

/* The model and the pool, which may be NULL, must outlive the crew. */
adanet_status crew_new(const struct model *model, struct pool *pool, struct crew **out,
                       adanet_error *err);
void crew_free(struct crew *crew);

/* As model_runner_logits() for ALL_FOLDS, to the bit. */
adanet_status crew_logits(struct crew *crew, const struct rows *rows, float *logits,
                          adanet_error *err);
