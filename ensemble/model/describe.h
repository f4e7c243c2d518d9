/* A model in JSON, for people and programs. */
#pragma once

#include "ensemble/model/model.h"

/* Adds to `object` what adanet_model_describe() gives, but for what only a file has. */
adanet_status model_describe(const struct model *model, cJSON *object, adanet_error *err);

/* Parts of that description: a member's "layers", and the "task". */
cJSON *member_layers_json(const struct member *member);
const char *model_task_name(const struct objective *objective);
