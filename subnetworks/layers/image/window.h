/* What the layers that slide a window over an image share. */
#pragma once

#include "subnetworks/layers/rules.h"

extern const struct field window_keys[], pooling_key[];

/* Sets the layer's window, and its image, of that many channels, or else of its input's. A `size`
 * of 0 is a window of the whole image. */
adanet_status slide_window(struct compiler *compiler, struct node *node, int channels,
                           adanet_error *err);

adanet_status pool_shape(struct compiler *compiler, struct node *node, adanet_error *err);
void pool_forward(struct compiler *compiler, struct node *node);
void pool_backward(struct compiler *compiler, struct node *node);
