/* A finished ensemble with all that it needs to predict. Its logits are the mean, over the folds,
 * of the ensemble's logits on that fold's networks. */
#pragma once

#include "adanet/base/text.h"
#include "adanet/heads/metrics/thresholds.h"
#include "ensemble/ensemble.h"

#define MODEL_FILE_NAME "model.safetensors"

/* A view: it owns nothing. */
struct model {
    struct member_context context;
    const char *name; /* the winning candidate's */
    struct ensemble ensemble;
    const double *thresholds;     /* per logit; see decisions.h */
    const float *constant_logits; /* the best constant on the training rows */
    const struct metric *metric;  /* the one that the search was asked for, or NULL */
};

/* A loaded model, which owns its parts. */
const struct model *model_of(const adanet_model *loaded);

/* Adds the model file's bytes to `out`. They depend on nothing but the model. */
adanet_status model_encode(const struct model *model, struct buffer *out, adanet_error *err);

/* At least the bytes that a member adds to the file, trained or not, with the offset that it has;
 * what matrix weights for it add to that; and the bytes of all else. */
size_t model_member_bytes(const struct member *member);
size_t model_matrix_bytes(const struct member *member);
adanet_status model_base_bytes(const struct member_context *context, size_t *out,
                               adanet_error *err);

/* One frozen member alone, as the run's database keeps it. It names the members that it reads, and
 * decoding finds them in `known`. */
adanet_status member_encode(const struct member *member, struct buffer *out, adanet_error *err);
adanet_status member_decode(const struct member_context *context, const void *bytes, size_t size,
                            struct member *const *known, int known_count, struct member **out,
                            adanet_error *err);

/* {"members": [names], "mixture": {...}}, and back. */
cJSON *ensemble_to_json(const struct ensemble *ensemble);
adanet_status ensemble_from_json(const struct objective *objective, const cJSON *json,
                                 struct member *const *known, int known_count, struct ensemble *out,
                                 adanet_error *err);

/* Adds to `object` what adanet_model_describe() gives, but for what only a file has. */
adanet_status model_describe(const struct model *model, cJSON *object, adanet_error *err);

/* Parts of that description: a member's "layers", the "task", and a term's "weight". */
cJSON *member_layers_json(const struct member *member);
const char *model_task_name(const struct objective *objective);
double model_mean_weight(const struct mixture *mixture, int term);

/* ---- Running it ---- */

/* One thread's working memory for one model, which must outlive it. */
struct model_runner;

enum { ALL_FOLDS = -1 };

/* Rows run in blocks whose edges are fixed, so that sharing them among threads changes no bit. */
enum { MODEL_BLOCK_ROWS = 192 };

static inline size_t model_block_count(size_t rows)
{
    return (rows + MODEL_BLOCK_ROWS - 1) / MODEL_BLOCK_ROWS;
}

/* A view of one block's inputs. */
struct rows model_block(const struct rows *rows, size_t block);

adanet_status model_runner_new(const struct model *model, struct model_runner **out,
                               adanet_error *err);
void model_runner_free(struct model_runner *runner);

/* Writes rows->count x logit_count logits: those of one fold, or the mean of ALL_FOLDS. */
adanet_status model_runner_logits(struct model_runner *runner, const struct rows *rows, int fold,
                                  float *logits, adanet_error *err);

/* Adds to `object` what adanet_model_evaluate() gives. `reading` is as for struct scan_request. */
adanet_status model_evaluate(const struct model *model, const adanet_table *table,
                             const cJSON *reading, bool strict, struct pool *pool,
                             const adanet_observer *observer, cJSON *object, adanet_error *err);
