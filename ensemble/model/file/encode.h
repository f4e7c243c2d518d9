/* Writing a model, or one member, as bytes. */
#pragma once

#include "ensemble/model/file/safetensors.h"
#include "ensemble/model/model.h"

#define MODEL_FORMAT "adanet"
#define MEMBER_FORMAT "adanet-member"

/* Adds the model file's bytes to `out`. They depend on nothing but the model. */
adanet_status model_encode(const struct model *model, struct buffer *out, adanet_error *err);

/* At least the bytes that a member adds to the file, trained or not, with the offset that it has;
 * what matrix weights for it add to that; and the bytes of all else. */
size_t model_member_bytes(const struct member *member);
size_t model_matrix_bytes(const struct member *member);
adanet_status model_base_bytes(const struct member_context *context, size_t *out,
                               adanet_error *err);

/* One frozen member alone, as the run's database keeps it. It names the members that it reads. */
adanet_status member_encode(const struct member *member, struct buffer *out, adanet_error *err);

/* {"members": [names], "mixture": {...}} */
cJSON *ensemble_to_json(const struct ensemble *ensemble);

/* ---- Shared with the reader ---- */

extern const struct field log_transform_fields[];

/* One of the member's tensors, for all its folds. */
struct safetensors_tensor member_tensor(const struct member *member, int tensor);
