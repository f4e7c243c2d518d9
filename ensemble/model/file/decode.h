/* Reading a model, or one member, from bytes. */
#pragma once

#include "ensemble/model/outputs.h"

struct adanet_model {
    struct model model;
    struct arena arena;
    struct encoder *encoder;
    struct objective *objective;
    struct output_layout outputs; /* a predictor's */
    size_t file_size;
    const char *path; /* absolute; NULL if it came from no file */
};

/* Trusts nothing. Its networks go on the named device. Release the model with model_unload(), which
 * accepts NULL. */
adanet_status model_decode(const void *bytes, size_t size, const char *device, adanet_model **out,
                           adanet_error *err);
void model_unload(adanet_model *loaded);
OWNABLE(model_unload)

/* These undo member_encode() and ensemble_to_json(), and find the members named in `known`. */
adanet_status member_decode(const struct member_context *context, const void *bytes, size_t size,
                            struct member *const *known, int known_count, struct member **out,
                            adanet_error *err);
adanet_status ensemble_from_json(const struct objective *objective, const cJSON *json,
                                 struct member *const *known, int known_count, struct ensemble *out,
                                 adanet_error *err);
