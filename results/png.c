#include "results/png.h"

#include <endian.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <zlib.h>

#include "adanet/base/memory.h"

static const unsigned char signature[] = {0x89, 'P', 'N', 'G', '\r', '\n', 0x1a, '\n'};

enum colour_type { GREY = 0, RGB = 2, RGBA = 6 };

struct __attribute__((packed)) header {
    uint32_t width, height; /* big-endian */
    uint8_t bit_depth, colour_type, compression, filter, interlace;
};

enum { HEADER_OFFSET = sizeof signature + 8 };

static void add_chunk(struct buffer *out, const char type[4], const void *data, size_t size)
{
    uint32_t length = htobe32((uint32_t)size);
    uint32_t crc = htobe32((uint32_t)crc32_z(crc32_z(0, (const Bytef *)type, 4), data, size));
    buffer_add(out, &length, sizeof length);
    buffer_add(out, type, 4);
    buffer_add(out, data, size);
    buffer_add(out, &crc, sizeof crc);
}

static adanet_status add_pixels(const struct image *image, struct buffer *out, adanet_error *err)
{
    /* Each row starts with its filter, for which 0 is none. */
    size_t row_size = (size_t)image->width * (size_t)image->channels;
    size_t size = (row_size + 1) * (size_t)image->height;
    uLongf packed_size = compressBound(size);
    Bytef *rows = NEW(Bytef, size + packed_size);
    if (!rows)
        return fail_memory(err);
    for (size_t y = 0; y < (size_t)image->height; y++)
        memcpy(rows + y * (row_size + 1) + 1, image->pixels + y * row_size, row_size);

    Bytef *packed = rows + size;
    bool compressed = compress(packed, &packed_size, rows, size) == Z_OK;
    if (compressed)
        add_chunk(out, "IDAT", packed, packed_size);
    free(rows);
    return compressed ? ADANET_OK : fail_memory(err);
}

adanet_status png_encode(const struct image *image, struct buffer *out, adanet_error *err)
{
    static const uint8_t colour_types[] = {[1] = GREY, [3] = RGB, [4] = RGBA};
    if (image->width < 1 || image->height < 1 ||
        (image->channels != 1 && image->channels != 3 && image->channels != 4))
        return fail(err, ADANET_ERR_USAGE, "an image cannot be %d x %d pixels with %d channels",
                    image->width, image->height, image->channels);

    struct header header = {
        .width = htobe32((uint32_t)image->width),
        .height = htobe32((uint32_t)image->height),
        .bit_depth = 8,
        .colour_type = colour_types[image->channels],
    };
    buffer_add(out, signature, sizeof signature);
    add_chunk(out, "IHDR", &header, sizeof header);
    TRY(add_pixels(image, out, err));
    add_chunk(out, "IEND", "", 0);
    return out->failed ? fail_memory(err) : ADANET_OK;
}

struct image png_shape(const unsigned char *png, size_t size)
{
    static const int channels[] = {[GREY] = 1, [RGB] = 3, [RGBA] = 4};
    struct header header;
    if (size < HEADER_OFFSET + sizeof header || memcmp(png, signature, sizeof signature) != 0)
        return (struct image){0};
    memcpy(&header, png + HEADER_OFFSET, sizeof header);
    return (struct image){
        .width = (int)be32toh(header.width),
        .height = (int)be32toh(header.height),
        .channels = header.colour_type <= RGBA ? channels[header.colour_type] : 0,
    };
}
