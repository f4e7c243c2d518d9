/* From encoded rows to a model's logits. */
#pragma once

#include "ensemble/model/model.h"

/* One thread's working memory for one model, which must outlive it. */
struct model_runner;

enum { ALL_FOLDS = -1 };

/* Rows run in blocks whose edges are fixed, so that sharing them among threads changes no bit. */
enum { MODEL_BLOCK_ROWS = 512 };

static inline size_t model_block_count(size_t rows)
{
    return (rows + MODEL_BLOCK_ROWS - 1) / MODEL_BLOCK_ROWS;
}

/* The rows in a runner's block, which some devices want longer. */
size_t model_block_rows(const struct model *model);

/* The rows to read at once, so that threads have blocks to share. */
size_t model_batch_rows(const struct model *model);

/* A view of the inputs of a runner's block. */
struct rows model_block(const struct model *model, const struct rows *rows, size_t block);

adanet_status model_runner_new(const struct model *model, struct model_runner **out,
                               adanet_error *err);
void model_runner_free(struct model_runner *runner);
OWNABLE(model_runner_free)

/* Writes rows->count x logit_count logits: those of one fold, or the mean of ALL_FOLDS. The folds
 * of a thinned member take turns to stand for those that it lacks. */
adanet_status model_runner_logits(struct model_runner *runner, const struct rows *rows, int fold,
                                  float *logits, adanet_error *err);
