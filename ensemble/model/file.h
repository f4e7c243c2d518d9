/* What the writer and the reader of model files agree on, and a model as loaded from one. */
#pragma once

#include "ensemble/member_internal.h"
#include "ensemble/model/archive.h"
#include "ensemble/model/outputs.h"

#define MODEL_FORMAT "adanet"
#define MEMBER_FORMAT "adanet-member"

struct adanet_model {
    struct model model;
    struct arena arena;
    struct encoder *encoder;
    struct objective *objective;
    struct output_layout outputs; /* a predictor's */
    size_t file_size;
    const char *path; /* absolute; NULL if it came from no file */
};

extern const struct field log_transform_fields[];

/* One of the member's tensors, for all its folds. */
struct archive_tensor member_tensor(const struct member *member, int tensor);

/* Trusts nothing. Its networks go on the named device. Release the model with model_unload(), which
 * accepts NULL. */
adanet_status model_decode(const void *bytes, size_t size, const char *device, adanet_model **out,
                           adanet_error *err);
void model_unload(adanet_model *loaded);
