#include "adanet/data/images/picture.h"

#include <math.h>

#include "adanet/data/images/codecs.h"

static bool starts_with(struct span bytes, const char *mark)
{
    return bytes.size >= strlen(mark) && memcmp(bytes.text, mark, strlen(mark)) == 0;
}

bool is_image_file(struct span head)
{
    return starts_with(head, JPEG_MARK) || starts_with(head, PNG_MARK);
}

/* ---- Loading ---- */

adanet_status image_array_describe(struct element element, const size_t *sizes, int rank,
                                   struct image_data *out, adanet_error *err)
{
    bool is_planar = rank == 3 && sizes[0] <= 4 && sizes[2] > 4;
    size_t height = sizes[is_planar], width = sizes[is_planar + 1];
    size_t channels = rank < 3 ? 1 : sizes[is_planar ? 0 : 2];
    TRY(image_shape_check((double)height, (double)width, (double)channels, err));
    *out = (struct image_data){.shape = {(int)height, (int)width, (int)channels},
                               .element = element,
                               .is_planar = is_planar};
    return ADANET_OK;
}

static adanet_status load_array(const struct image_data *data, struct pixel_range range,
                                struct picture *out, adanet_error *err)
{
    size_t size = image_size(data->shape), channels = (size_t)data->shape.channels;
    size_t pixels = size / channels;
    if (!(out->bytes = NEW(uint8_t, size)))
        return fail_memory(err);
    double scale = 255 / (range.high - range.low);
    if (data->element.kind == 'u' && data->element.size == 1 && scale == 1 && range.low == 0 &&
        !data->is_planar) {
        memcpy(out->bytes, data->bytes.text, size);
        return ADANET_OK;
    }
    for (size_t i = 0; i < size; i++) {
        size_t at = data->is_planar ? i % channels * pixels + i / channels : i;
        double x = (element_at(data->element, data->bytes.text, at) - range.low) * scale + 0.5;
        out->bytes[i] = x >= 255 ? 255 : x > 0 ? (uint8_t)x : 0;
    }
    return ADANET_OK;
}

/* Drops the last of two or four channels: an alpha, or else what black ink lets through. */
static void flatten(struct picture *picture, bool is_alpha)
{
    size_t kept = (size_t)--picture->shape.channels;
    const uint8_t *from = picture->bytes;
    for (size_t pixel = 0; from && pixel < (size_t)image_pixels(picture->shape); pixel++) {
        unsigned last = from[kept], behind = is_alpha ? 255 * (255 - last) : 0;
        for (size_t c = 0; c < kept; c++)
            picture->bytes[pixel * kept + c] = (uint8_t)((from[c] * last + behind + 127) / 255);
        from += kept + 1;
    }
}

adanet_status picture_load(const struct image_data *data, struct pixel_range range,
                           const struct image_shape *wanted, struct picture *out, adanet_error *err)
{
    *out = (struct picture){.shape = data->shape};
    bool is_array = data->shape.channels > 0;
    bool is_jpeg = !is_array && starts_with(data->bytes, JPEG_MARK);
    if (is_array)
        TRY(wanted ? load_array(data, range, out, err) : ADANET_OK);
    else if (is_image_file(data->bytes))
        TRY((is_jpeg ? jpeg_load : png_load)(data->bytes, wanted, out, err));
    else
        return fail(err, ADANET_ERR_DATA, "it is %s",
                    data->bytes.size ? "neither a JPEG nor a PNG file" : "empty");
    if (out->shape.channels % 2 == 0)
        flatten(out, !is_jpeg);
    return ADANET_OK;
}

void picture_free(struct picture *picture)
{
    free(picture->bytes);
}

/* ---- Fitting ---- */

/* The places that one place of a resized axis is a weighted mean of. The filter is a triangle,
 * which widens as the image shrinks, so that no detail is skipped. */
struct filter {
    int first, end;
    float center, radius, total;
};

static float weight_of(const struct filter *filter, int place)
{
    return MAX(0, 1 - fabsf((float)place - filter->center) / filter->radius) / filter->total;
}

static struct filter filter_for(int place, int from, int to)
{
    float step = (float)from / (float)to, radius = MAX(step, 1);
    float center = ((float)place + 0.5f) * step - 0.5f, total = 0;
    struct filter filter = {MAX(0, (int)floorf(center - radius) + 1),
                            MIN(from, (int)ceilf(center + radius)), center, radius, 1};
    for (int i = filter.first; i < filter.end; i++)
        total += weight_of(&filter, i);
    filter.total = total;
    return filter;
}

/* Where a stored pixel belongs in the upright shape. */
static size_t upright_place(int orientation, struct image_shape shape, int y, int x)
{
    static const bool from_right[] = {0, 0, 1, 1, 0, 0, 1, 1, 0};
    static const bool from_below[] = {0, 0, 0, 1, 1, 0, 0, 1, 1};
    int down = orientation >= 5 ? x : y, across = orientation >= 5 ? y : x;
    down = from_below[orientation] ? shape.height - 1 - down : down;
    across = from_right[orientation] ? shape.width - 1 - across : across;
    return ((size_t)down * shape.width + across) * shape.channels;
}

static void put_pixel(const float *line, int channels, const struct filter *filter, uint8_t *out,
                      int out_channels)
{
    float sums[MAX_COLOURS] = {0};
    for (int x = filter->first; x < filter->end; x++) {
        float weight = weight_of(filter, x);
        for (int c = 0; c < channels; c++)
            sums[c] += weight * line[x * channels + c];
    }
    if (channels > out_channels)
        sums[0] = 0.299f * sums[0] + 0.587f * sums[1] + 0.114f * sums[2];
    for (int c = 0; c < out_channels; c++)
        out[c] = (uint8_t)MIN(sums[c < channels ? c : 0] + 0.5f, 255);
}

bool picture_fit(const struct picture *picture, struct image_shape shape, uint8_t *out)
{
    const struct image_shape from = picture->shape;
    if (picture->orientation <= 1 && memcmp(&from, &shape, sizeof shape) == 0) {
        memcpy(out, picture->bytes, image_size(shape));
        return true;
    }
    const struct image_shape to = image_turned(shape, picture->orientation);
    size_t size = (size_t)from.width * from.channels;
    OWNED(free) float *line = NEW(float, size);
    OWNED(free) struct filter *across = NEW(struct filter, (size_t)to.width);
    if (!line || !across)
        return false;
    for (int x = 0; x < to.width; x++)
        across[x] = filter_for(x, from.width, to.width);
    for (int y = 0; y < to.height; y++) {
        struct filter down = filter_for(y, from.height, to.height);
        memset(line, 0, size * sizeof *line);
        for (int source = down.first; source < down.end; source++) {
            float weight = weight_of(&down, source);
            for (size_t i = 0; i < size; i++)
                line[i] += weight * (float)picture->bytes[source * size + i];
        }
        for (int x = 0; x < to.width; x++)
            put_pixel(line, from.channels, &across[x],
                      out + upright_place(picture->orientation, shape, y, x), shape.channels);
    }
    return true;
}
