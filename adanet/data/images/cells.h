/* From the cells of a row to its image, and on to its pixels or a backbone's features. */
#pragma once

#include "adanet/base/system/pool.h"
#include "adanet/data/encode/encode.h"

/* Where a block's images lie: in one column, or with each pixel's channel in a column. */
struct image_columns {
    const struct reader *reader;
    const int *positions;
    size_t count;
    struct image_shape raw; /* of images that do not tell their own */
    const struct conventions *conventions;
};

/* Gives no text for a blank cell. The data may lie in `room`. */
adanet_status image_fetch(const struct image_columns *columns, size_t row, struct buffer *room,
                          struct image_data *out, adanet_error *err);

/* Says which image the error in `err` is about. */
adanet_status image_blame(const struct image_columns *columns, size_t row, adanet_status status,
                          adanet_error *err);

/* The least and greatest finite numbers of an array, within those of `seen`. */
struct pixel_range image_extent(const struct image_data *data, struct pixel_range seen);

/* Fills in the block's images. A blank one is grey, and counts as trouble. With `checks_range`, an
 * array is refused if it is not on the scale of training's. */
adanet_status images_encode(const struct binding *binding, const struct input_column *input,
                            struct pool *pool, bool checks_range, const struct rows *out,
                            struct trouble *trouble, adanet_error *err);

/* The same for one row, given the path of its file. */
adanet_status image_encode_file(const struct encoder *encoder, const struct input_column *input,
                                const char *path, const struct rows *out, adanet_error *err);
