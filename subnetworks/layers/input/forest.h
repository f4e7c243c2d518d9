/* A forest is the last layer of its spec, which gives its keys under "forest". */
#pragma once

#include "adanet/base/text.h"
#include "subnetworks/layers/layer.h"

adanet_status forest_layer_read(const cJSON *json, struct arena *arena, struct layer *out,
                                adanet_error *err);

/* In a few words, such as "boosted trees depth 6". */
void forest_summarize(const struct forest_settings *settings, struct buffer *text);

double forest_complexity(const struct forest_settings *settings);
