/* The least of PNG: enough to keep a generator's images. */
#pragma once

#include "adanet/base/text.h"

struct image {
    const unsigned char *pixels; /* rows of 8-bit values */
    int width, height;
    int channels; /* 1 (grey), 3 (RGB) or 4 (RGBA) */
};

/* Adds the file's bytes to `out`. */
adanet_status png_encode(const struct image *image, struct buffer *out, adanet_error *err);

/* The shape of what png_encode() wrote, without pixels; all zero for anything else. */
struct image png_shape(const unsigned char *png, size_t size);
