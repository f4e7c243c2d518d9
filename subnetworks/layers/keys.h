/* The keys that several kinds of layer share. */
#pragma once

#include "subnetworks/layers/layer.h"

/* The start of an entry for one member of struct layer, and an entry for a list of those. */
#define LAYER_KEY(member, type) FIELD(struct layer, member, type)
#define LAYER_KEYS(list) .type = FIELD_INLINE, .fields = list

extern const struct field number_keys[], category_keys[]; /* which columns to read */
extern const struct field training_keys[];                /* for any layer with trained tensors */
extern const struct field units_key[], spread_key[], activation_key[], dropout_key[];

/* The keys of a dense layer that the logits layer takes too. */
extern const struct field logits_keys[];
