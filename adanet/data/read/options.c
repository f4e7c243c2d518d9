#include "adanet/data/read/options.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <string.h>

#include "adanet/data/dataset.h"
#include "adanet/data/images/picture.h"
#include "adanet/data/series/layout.h"

enum { MOST_PLOTTED_SERIES = 100 };

static const char *const FORMAT_NAMES[] = {"auto", "csv",   "tfrecord", "libsvm",
                                           "arff", "array", "images",   NULL};

/* The section as written: most keys go straight into the options, and these need a second look. */
struct section {
    struct data_options options;
    struct text_list missing;
    const char *delimiter, *decimal, *image_shape;
    int date_order;
    bool header, backslash_escapes, sparse;
};

static const struct field OPTION_FIELDS[] = {
    {FIELD(struct data_options, target, TEXTS)},
    {FIELD(struct data_options, task, CHOICE), .choices = task_kind_names},
    {FIELD(struct data_options, positive, TEXT)},
    {FIELD(struct data_options, weight, TEXT)},
    {FIELD(struct data_options, offset, TEXT)},
    {FIELD(struct data_options, scale, TEXT)},
    {FIELD(struct data_options, exposure, TEXT)},
    {FIELD(struct data_options, group, TEXT)},
    {FIELD(struct data_options, time, TEXT)},
    {FIELD(struct data_options, horizon, INT), 1, MAX_HORIZON},
    {FIELD(struct data_options, series, TEXTS)},
    {FIELD(struct data_options, season, INT), 1, MAX_SEASON},
    {FIELD(struct data_options, known, TEXTS)},
    {FIELD(struct data_options, plot_series, INT), 0, MOST_PLOTTED_SERIES},
    {FIELD(struct data_options, ignore, TEXTS)},
    {FIELD(struct data_options, categorical, TEXTS)},
    {FIELD(struct data_options, numeric, TEXTS)},
    {FIELD(struct data_options, text, TEXTS)},
    {FIELD(struct data_options, scale_numbers, BOOL)},
    {FIELD(struct data_options, scale_targets, BOOL)},
    {FIELD(struct data_options, image, TEXT)},
    {FIELD(struct data_options, image_size, INT), 4, MAX_IMAGE_SIZE},
    {FIELD(struct data_options, backbone, TEXT)},
    {FIELD(struct data_options, format, CHOICE), .choices = FORMAT_NAMES},
    {FIELD(struct data_options, encoding, TEXT)},
    {FIELD(struct data_options, quote, TEXT)},
    {FIELD(struct data_options, skip_lines, INT), 0, INT_MAX},
    {FIELD(struct data_options, header_rows, INT), 1, MOST_MARGIN_ROWS},
    {FIELD(struct data_options, footer_rows, INT), 0, MOST_MARGIN_ROWS},
    {0},
};

static const struct field SECTION_FIELDS[] = {
    {FIELD(struct section, options, INLINE), .fields = OPTION_FIELDS},
    {FIELD(struct section, missing, TEXTS)},
    {FIELD(struct section, image_shape, TEXT)},
    {FIELD(struct section, delimiter, TEXT)},
    {FIELD(struct section, decimal, TEXT)},
    {FIELD(struct section, date_order, CHOICE), .choices = date_order_names},
    {FIELD(struct section, header, BOOL)},
    {FIELD(struct section, backslash_escapes, BOOL)},
    {FIELD(struct section, sparse, BOOL)},
    {0},
};

/* The one ASCII character that `text` is or names, else 0. */
static char character_of(const char *text)
{
    static const struct {
        const char *name;
        char character;
    } names[] = {{"comma", ','}, {"semicolon", ';'}, {"tab", '\t'},   {"\\t", '\t'}, {"bar", '|'},
                 {"pipe", '|'},  {"space", ' '},     {"spaces", ' '}, {"point", '.'}};
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strcmp(text, names[i].name) == 0)
            return names[i].character;
    bool usable = strlen(text) == 1 && (unsigned char)*text < 0x80 && !strchr("\r\n", *text);
    return (char)(usable ? *text : 0);
}

static adanet_status read_characters(struct section *section, adanet_error *err)
{
    struct data_options *options = &section->options;
    if (section->delimiter) {
        options->delimiter = character_of(section->delimiter);
        if (!options->delimiter || strchr("\"'", options->delimiter))
            return fail(err, ADANET_ERR_USAGE,
                        "data.delimiter: '%s' is not one character, comma, semicolon, tab, bar or "
                        "spaces",
                        section->delimiter);
    }
    if (options->quote && strcmp(options->quote, "none") == 0)
        options->quote = "";
    if (options->quote && (strlen(options->quote) > 1 || !strstr("\"'`", options->quote)))
        return fail(err, ADANET_ERR_USAGE, "data.quote: give \", ', ` or none, not '%s'",
                    options->quote);
    char decimal = character_of(section->decimal ? section->decimal : ".");
    if (decimal != '.' && decimal != ',')
        return fail(err, ADANET_ERR_USAGE, "data.decimal: give point or comma, not '%s'",
                    section->decimal);
    options->conventions.decimal = decimal;
    options->conventions.decimal_given = section->decimal != NULL;
    return ADANET_OK;
}

static adanet_status read_encoding(struct data_options *options, adanet_error *err)
{
    if (!options->encoding || strcmp(options->encoding, "auto") == 0)
        options->encoding = "utf-8";
    /* To iconv, no name is the locale's encoding, and a suffix such as //IGNORE is leave to skip.
     */
    if (*options->encoding && !strchr(options->encoding, '/')) {
        iconv_t converter = iconv_open("UTF-8", options->encoding);
        if ((intptr_t)converter != -1) {
            (void)iconv_close(converter);
            return ADANET_OK;
        }
        if (errno != EINVAL)
            return fail_errno(err, "convert from", options->encoding);
    }
    return fail(err, ADANET_ERR_USAGE,
                "data.encoding: '%s' is not an encoding such as utf-8, windows-1252 or gbk; "
                "`iconv -l` lists them all",
                options->encoding);
}

static adanet_status read_image_shape(const char *text, struct image_shape *out, adanet_error *err)
{
    double sizes[] = {0, 0, 1};
    const char *at = text;
    for (size_t i = 0; i < COUNT_OF(sizes) && (i == 0 || *at == 'x'); i++)
        for (at += i > 0, sizes[i] = 0; is_digit(*at); at++)
            sizes[i] = 10 * sizes[i] + (*at - '0');
    if (*at || sizes[0] * sizes[1] < 2 ||
        image_shape_check(sizes[0], sizes[1], sizes[2], NULL) != ADANET_OK)
        return fail(err, ADANET_ERR_USAGE,
                    "data.image_shape: give the height, the width, and 1, 3 or 4 channels, such as "
                    "28x28x1, not '%s'",
                    EXCERPT(text));
    *out = (struct image_shape){(int)sizes[0], (int)sizes[1], (int)sizes[2]};
    return ADANET_OK;
}

static enum answer answer_of(const cJSON *json, const char *key, bool value)
{
    if (!cJSON_IsBool(json_get(json, key)))
        return ANSWER_AUTO;
    return value ? ANSWER_YES : ANSWER_NO;
}

adanet_status data_options_read(const cJSON *json, struct arena *arena, struct data_options *out,
                                adanet_error *err)
{
    struct section section = {
        .options = {.task = TASK_AUTO,
                    .scale_numbers = true,
                    .scale_targets = true,
                    .skip_lines = -1,
                    .header_rows = -1,
                    .footer_rows = -1},
        .date_order = -1,
    };
    TRY(fields_read(SECTION_FIELDS, json, "data", arena, &section, err));
    TRY(read_characters(&section, err));
    TRY(read_encoding(&section.options, err));
    if (section.image_shape)
        TRY(read_image_shape(section.image_shape, &section.options.image_shape, err));
    *out = section.options;
    if (!out->horizon && (out->series.count || out->known.count || out->season || out->plot_series))
        return fail(err, ADANET_ERR_USAGE,
                    "`data.series`, `data.season`, `data.known` and `data.plot_series` are for "
                    "forecasts; add `data.horizon`");
    if (out->horizon && (out->image || section.image_shape || out->image_size || out->backbone))
        return fail(err, ADANET_ERR_USAGE,
                    "a forecast cannot read images; leave out `data.horizon`");
    out->header = answer_of(json, "header", section.header);
    out->backslash_escapes = answer_of(json, "backslash_escapes", section.backslash_escapes);
    out->sparse = answer_of(json, "sparse", section.sparse);
    out->conventions.order_given = section.date_order >= 0;
    out->conventions.order = (enum date_order)MAX(section.date_order, 0);
    out->conventions.missing = missing_values_join(section.missing, (struct text_list){0}, arena);
    return arena->failed ? fail_memory(err) : ADANET_OK;
}

adanet_status dataset_check_options(const cJSON *options, adanet_error *err)
{
    SCOPED(arena_free) struct arena arena = {0};
    struct data_options checked;
    return data_options_read(options, &arena, &checked, err);
}
