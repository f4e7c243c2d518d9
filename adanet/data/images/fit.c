#include "adanet/data/images/fit.h"

#include "adanet/data/images/cells.h"
#include "adanet/data/read/names.h"

enum {
    USUAL_SIDE = 64,    /* what a CPU has time for */
    LARGEST_KEPT = 96,  /* images of one shape stay as they are, up to this side's area */
    PROBED_FILES = 512, /* at least; the others are first opened when they are encoded */
};

/* ---- Columns ---- */

static void claim(struct column *column, enum column_role role)
{
    column->type = COLUMN_IMAGE;
    column->type_given = true;
    column->role = role;
    column_explain(column, "a pixel");
}

static bool is_free(const struct column *column)
{
    return column->role == ROLE_INPUT && !column->type_given;
}

/* Whether the names differ only in their digits, as pixel9 and pixel10 do. */
static bool have_one_stem(const char *a, const char *b)
{
    for (;; a++, b++) {
        a += strspn(a, "0123456789");
        b += strspn(b, "0123456789");
        if (*a != *b || !*a)
            return *a == *b;
    }
}

static bool may_be_pixel(const struct column *column, const char *like)
{
    return is_free(column) && (!like || have_one_stem(column->name, like));
}

static size_t count_pixels(const struct survey *survey, const char *like)
{
    size_t count = 0;
    for (int c = 0; c < survey->column_count; c++)
        count += may_be_pixel(&survey->columns[c], like);
    return count;
}

/* They are all the columns that have no other use, or those named like the one in the middle. */
static adanet_status claim_pixels(struct survey *survey, adanet_error *err)
{
    size_t size = image_size(survey->options.image_shape), all = count_pixels(survey, NULL);
    const char *like = all == size ? NULL : survey->columns[survey->column_count / 2].name;
    if (count_pixels(survey, like) != size)
        return fail(
            err, ADANET_ERR_USAGE,
            "`data.image_shape` calls for %zu columns of pixels, but %s has %zu beside the "
            "target; name any others with `data.ignore`, `data.numeric` or `data.categorical`",
            size, survey->source.name, all);
    for (int c = 0; c < survey->column_count; c++) {
        if (!may_be_pixel(&survey->columns[c], like))
            continue;
        claim(&survey->columns[c], survey->image < 0 ? ROLE_INPUT : ROLE_PIXEL);
        survey->image = survey->image < 0 ? c : survey->image;
    }
    return ADANET_OK;
}

adanet_status images_claim_columns(struct survey *survey, adanet_error *err)
{
    const struct data_options *options = &survey->options;
    const struct source *source = &survey->source;
    int named = options->image ? names_find(&source->names, options->image) : -1;
    survey->image = -1;
    for (int c = 0; c < survey->column_count; c++) {
        struct column *column = &survey->columns[c];
        bool is_image = c == named || reader_declared(source->readers, c) == DECLARED_IMAGE;
        if (!is_image || (column->role == ROLE_NONE && c != named))
            continue;
        if (!is_free(column) || survey->image >= 0)
            return fail(err, ADANET_ERR_USAGE,
                        "column '%s' holds images, which can only be an input, and a table's only "
                        "one of that type",
                        SHOWN(column));
        claim(column, ROLE_INPUT);
        survey->image = c;
    }
    if (survey->image < 0 && options->image_shape.channels > 0)
        return claim_pixels(survey, err);
    if (named < 0 && options->image)
        return names_fail(&source->names, source->readers->has_header, source->name, options->image,
                          ADANET_ERR_USAGE, err);
    if (survey->image < 0 && (options->backbone || options->image_size))
        return fail(
            err, ADANET_ERR_USAGE,
            "`data.%s` is for images, but %s has none; give `data.image` or `data.image_shape`",
            options->backbone ? "backbone" : "image_size", source->name);
    return ADANET_OK;
}

/* ---- The shape and the range ---- */

struct census {
    size_t rows, blanks, measured;
    double log_heights, log_widths;
    struct image_shape last;
    bool has_sizes, has_colour; /* several, and any */
    struct pixel_range seen;
    struct buffer room;
};

static void census_free(struct census *census)
{
    buffer_free(&census->room);
}

static adanet_status measure(const struct image_columns *columns, size_t row, struct census *census,
                             adanet_error *err)
{
    struct image_data data;
    struct picture picture;
    TRY(image_fetch(columns, row, &census->room, &data, err));
    census->blanks += !data.bytes.text;
    if (!data.bytes.text)
        return ADANET_OK;
    TRY(picture_load(&data, census->seen, NULL, &picture, err));
    struct image_shape shape = image_turned(picture.shape, picture.orientation);
    census->has_sizes |= census->measured++ > 0 &&
                         (shape.height != census->last.height || shape.width != census->last.width);
    census->has_colour |= shape.channels > 1;
    census->log_heights += log(shape.height);
    census->log_widths += log(shape.width);
    census->last = shape;
    census->seen = image_extent(&data, census->seen);
    return ADANET_OK;
}

static adanet_status measure_block(const struct survey *survey, int *positions,
                                   struct census *census, adanet_error *err)
{
    const struct reader *reader = survey->source.reader;
    struct image_columns columns = {reader, positions, 0, survey->options.image_shape,
                                    &survey->columns[survey->image].conventions};
    for (int c = 0; c < survey->column_count; c++)
        if (survey->columns[c].type == COLUMN_IMAGE)
            positions[columns.count++] = survey->source.positions[c];
    size_t interval = MAX(survey->rows / PROBED_FILES, 1);
    for (size_t row = 0; row < reader->block.rows; row++) {
        const adanet_value *cell = cell_at(reader_column(reader, *positions), row);
        bool is_path = columns.count == 1 && !reader_image(reader, *positions, cell) &&
                       !kind_is_blank(cell_read(cell, columns.conventions).kind);
        if (survey_has_targets(survey, row) && (!is_path || census->rows++ % interval == 0))
            TRY(image_blame(&columns, row, measure(&columns, row, census, err), err));
    }
    return ADANET_OK;
}

static int side_of(double typical, double scale, int unit)
{
    return MAX(1, (int)lround(typical * scale / unit)) * unit;
}

static struct image_shape choose_shape(const struct data_options *options,
                                       const struct census *census)
{
    int channels = census->has_colour || options->backbone ? 3 : 1;
    int side = options->image_size ? options->image_size : options->backbone ? BACKBONE_SIDE : 0;
    if (side > 0)
        return (struct image_shape){side, side, channels};
    if (!census->has_sizes && image_pixels(census->last) <= LARGEST_KEPT * LARGEST_KEPT)
        return (struct image_shape){census->last.height, census->last.width, channels};
    double height = exp(census->log_heights / (double)census->measured);
    double width = exp(census->log_widths / (double)census->measured);
    double scale = fmin(USUAL_SIDE / sqrt(height * width), 1);
    return (struct image_shape){side_of(height, scale, 8), side_of(width, scale, 8), channels};
}

/* Round numbers, so that they tell nothing of one row. */
static struct pixel_range choose_range(struct pixel_range seen)
{
    if (!(seen.high >= seen.low) || (seen.low >= 0 && seen.high > 127 && seen.high <= 255))
        return (struct pixel_range){0, 255};
    double low = seen.low < 0 ? -exp2(ceil(log2(fmin(-seen.low, LARGEST_ENCODED)))) : 0;
    double high = seen.high > 0 ? exp2(ceil(log2(fmin(seen.high, LARGEST_ENCODED)))) : low == 0;
    return (struct pixel_range){low, high};
}

adanet_status images_survey(struct survey *survey, adanet_error *err)
{
    if (survey->image < 0 || survey->labelled_rows == 0)
        return ADANET_OK;
    SCOPED(census_free) struct census census = {.seen = {INFINITY, -INFINITY}};
    OWNED(free) int *positions = NEW(int, (size_t)survey->column_count);
    if (!positions)
        return fail_memory(err);
    size_t weightless_rows = survey->weightless_rows;
    do {
        TRY(survey_next(survey, err));
        if (survey->source.reader)
            TRY(measure_block(survey, positions, &census, err));
    } while (survey->source.reader);
    survey->weightless_rows = weightless_rows;

    struct column *column = &survey->columns[survey->image];
    if (census.measured == 0)
        return fail(err, ADANET_ERR_DATA, "%s: column '%s' has no images", survey->source.name,
                    SHOWN(column));
    struct image_shape shape = survey->image_shape = choose_shape(&survey->options, &census);
    survey->pixel_range = choose_range(census.seen);
    column->found.evidence.kinds[CELL_MISSING] = census.blanks;
    if (survey->source.readers->format == &images_format)
        column_explain(survey->columns, "the name of the image's file");
    column_explain(column, "images, read as %dx%d in %s", shape.height, shape.width,
                   shape.channels > 1 ? "colour" : "grey");
    if (census.has_sizes || shape.height != census.last.height || shape.width != census.last.width)
        observer_tell(survey->observer, ADANET_NOTE,
                      "the images are resized to %dx%d; `data.image_size` chooses another size",
                      shape.height, shape.width);
    if (census.blanks > 0)
        observer_tell(survey->observer, ADANET_WARNING,
                      "column '%s' is blank in %zu of the rows, which get a grey image",
                      SHOWN(column), census.blanks);
    return ADANET_OK;
}

/* ---- The encoder ---- */

void images_fit(const struct survey *survey, struct encoder *encoder)
{
    static const float knot = 0;
    encoder->image = survey->image_shape;
    encoder->raw_image = survey->options.image_shape;
    encoder->pixel_range = survey->pixel_range;
    for (int n = 0; encoder->backbone && n < encoder->backbone->width; n++)
        encoder->numbers[encoder->number_count++] = (struct number_feature){
            .input = encoder->input_count, .scale = 1, .knots = &knot, .knot_count = 1};
}

bool images_fit_features(struct encoder *encoder, struct rows *rows)
{
    enum { EXACT_VALUES = 1 << 12 };
    OWNED(free) double *values = NEW(double, rows->count);
    size_t stride = (size_t)rows->number_count;
    for (size_t n = 0; values && n < stride; n++) {
        struct number_feature *number = &encoder->numbers[n];
        if (encoder->inputs[number->input].type != COLUMN_IMAGE)
            continue;
        SCOPED(summary_free) struct summary summary = {.room = EXACT_VALUES};
        for (size_t row = 0; row < rows->count; row++)
            values[row] = rows->numbers[row * stride + n];
        if (!summary_add(&summary, values, rows->count) || !summary_finish(&summary))
            return false;
        summary_fit(&summary, (struct number_fitting){true, true, 1}, &encoder->arena, number);
        for (size_t row = 0; row < rows->count; row++)
            rows->numbers[row * stride + n] =
                encode_number(values[row], number->center, number->scale);
    }
    return values && !encoder->arena.failed;
}
