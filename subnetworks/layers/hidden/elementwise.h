/* What the layers that keep each column in its place share. */
#pragma once

#include "subnetworks/layers/rules.h"

/* Rules for a layer of the same width as its input, that applies its activation and dropout.
 * Under the second, an image stays one. */
adanet_status same_shape(struct compiler *compiler, struct node *node, adanet_error *err);
adanet_status same_image(struct compiler *compiler, struct node *node, adanet_error *err);
void elementwise_forward(struct compiler *compiler, struct node *node);
void pass_to_inputs(struct compiler *compiler, struct node *node);

/* Applies the layer's activation and dropout, and writes its value. */
struct epilogue activate(struct compiler *compiler, struct node *node);

/* For a tensor "gain" of [1, width]: its start at 1, and the tensor repeated for every row. */
void gain_initialize(const struct plan *plan, int layer, uint64_t key, float *parameters);
struct operand gain_of(const struct compiler *compiler, const struct node *node);
