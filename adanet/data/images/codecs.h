/* JPEG and PNG, each as picture_load() says. */
#pragma once

#include "adanet/data/images/picture.h"

#define JPEG_MARK "\xff\xd8\xff"
#define PNG_MARK "\x89PNG\r\n\x1a\n"

/* These give a fourth channel where the file has one: black for JPEG, as Adobe inverts it, and
 * alpha for PNG. */
adanet_status jpeg_load(struct span bytes, const struct image_shape *wanted, struct picture *out,
                        adanet_error *err);
adanet_status png_load(struct span bytes, const struct image_shape *wanted, struct picture *out,
                       adanet_error *err);
