/* An image as a file or an array has it, and its way to the shape that a model reads. */
#pragma once

#include "adanet/base/error.h"
#include "adanet/compute/images/window.h"
#include "adanet/data/images/element.h"
#include "adanet/data/values/span.h"

/* The first two limit an image as it is given, and the last the side that --image-size asks for. */
enum { MAX_MEGAPIXELS = 128, MAX_IMAGE_SIDE = 65500, MAX_IMAGE_SIZE = 1024 };

/* A JPEG or PNG file's contents or, if it has a shape, an array of 1, 3 or 4 channels. */
struct image_data {
    struct span bytes;
    struct image_shape shape;
    struct element element;
    bool is_planar; /* channel after channel */
};

/* The numbers of an array that stand for black and white. */
struct pixel_range {
    double low, high;
};

/* Bytes of grey or of red, green and blue, with white behind what is transparent. */
struct picture {
    struct image_shape shape; /* as it is stored */
    int orientation;          /* EXIF's: 0 and 1 are upright, and from 5 on it lies on its side */
    uint8_t *bytes;
};

bool is_image_file(struct span head);

static inline adanet_status image_shape_check(double height, double width, double channels,
                                              adanet_error *err)
{
    if (height > MAX_IMAGE_SIDE || width > MAX_IMAGE_SIDE || height * width > MAX_MEGAPIXELS * 1e6)
        return fail(err, ADANET_ERR_DATA,
                    "it is %.0fx%.0f pixels, and the limit is %d million, or %d along a side",
                    height, width, MAX_MEGAPIXELS, MAX_IMAGE_SIDE);
    if (height < 1 || width < 1 || (channels != 1 && channels != 3 && channels != 4))
        return fail(err, ADANET_ERR_DATA,
                    "it is %.0fx%.0fx%.0f, but an image has some pixels, of 1, 3 or 4 channels",
                    height, width, channels);
    return ADANET_OK;
}

/* All but the bytes of an array of [height, width], [height, width, channels] or
 * [channels, height, width]. */
adanet_status image_array_describe(struct element element, const size_t *sizes, int rank,
                                   struct image_data *out, adanet_error *err);

/* Without a `wanted` shape, gives no bytes. With one, it may give a smaller picture than the file
 * has, but none that would show less in that shape. Free it even after a failure. */
adanet_status picture_load(const struct image_data *data, struct pixel_range range,
                           const struct image_shape *wanted, struct picture *out,
                           adanet_error *err);
void picture_free(struct picture *picture);

/* From a shape as it is stored to that which a viewer shows, or back. */
static inline struct image_shape image_turned(struct image_shape shape, int orientation)
{
    return orientation >= 5 ? (struct image_shape){shape.width, shape.height, shape.channels}
                            : shape;
}

/* Turns it upright, and stretches it to the shape. False means no memory. */
bool picture_fit(const struct picture *picture, struct image_shape shape, uint8_t *out);
