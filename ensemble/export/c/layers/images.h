/* The layers of images as C source. */
#pragma once

#include "ensemble/export/export.h"

/* The code of one of the layers in subnetworks/layers/image/, and the constants that it reads. */
const char *c_image_code(const struct layer *layer);
void c_image_constants(struct buffer *out, const struct layer *layer,
                       const struct layer_shape *shape);

/* Refuses a model whose layers would overflow a usual stack, as a backbone's do. */
adanet_status c_check_images(const struct export *export, adanet_error *err);
