#include "adanet/data/read/arrow/type.h"

#include <stdlib.h>
#include <string.h>

/* Far more than memory holds, and small enough that no position in bytes overflows. */
#define MOST_VALUES ((int64_t)1 << 44)

/* ---- Formats ---- */

/* One that ends in a colon goes on with parameters. */
static const struct {
    const char *format;
    enum arrow_kind kind;
    int size, scale;
} known[] = {
    {"n", ARROW_NULL, 0, 0},          {"b", ARROW_BOOLEAN, 0, 0},
    {"c", ARROW_SIGNED, 1, 0},        {"C", ARROW_UNSIGNED, 1, 0},
    {"s", ARROW_SIGNED, 2, 0},        {"S", ARROW_UNSIGNED, 2, 0},
    {"i", ARROW_SIGNED, 4, 0},        {"I", ARROW_UNSIGNED, 4, 0},
    {"l", ARROW_SIGNED, 8, 0},        {"L", ARROW_UNSIGNED, 8, 0},
    {"e", ARROW_FLOAT, 2, 0},         {"f", ARROW_FLOAT, 4, 0},
    {"g", ARROW_FLOAT, 8, 0},         {"d:", ARROW_DECIMAL, 16, 0},
    {"u", ARROW_STRING, 4, 0},        {"U", ARROW_STRING, 8, 0},
    {"vu", ARROW_STRING_VIEW, 16, 0}, {"tdD", ARROW_DAYS, 4, 0},
    {"tdm", ARROW_TIMESTAMP, 8, 3},   {"tss:", ARROW_TIMESTAMP, 8, 0},
    {"tsm:", ARROW_TIMESTAMP, 8, 3},  {"tsu:", ARROW_TIMESTAMP, 8, 6},
    {"tsn:", ARROW_TIMESTAMP, 8, 9},  {"tts", ARROW_TIME, 4, 0},
    {"ttm", ARROW_TIME, 4, 3},        {"ttu", ARROW_TIME, 8, 6},
    {"ttn", ARROW_TIME, 8, 9},        {"tDs", ARROW_DURATION, 8, 0},
    {"tDm", ARROW_DURATION, 8, 3},    {"tDu", ARROW_DURATION, 8, 6},
    {"tDn", ARROW_DURATION, 8, 9},
};

static adanet_status refuse(const char *format, adanet_error *err)
{
    static const char *const names[][2] = {
        {"z", "binary"},
        {"Z", "binary"},
        {"vz", "binary"},
        {"w:", "binary"},
        {"+l", "list"},
        {"+L", "list"},
        {"+v", "list"},
        {"+w:", "list"},
        {"+s", "struct"},
        {"+m", "map"},
        {"+u", "union"},
        {"ti", "interval"},
        {"+r", "run-end encoded"},
    };
    const char *name = "unknown";
    for (size_t i = 0; i < COUNT_OF(names); i++)
        if (strncmp(format, names[i][0], strlen(names[i][0])) == 0)
            name = names[i][1];
    return fail(err, ADANET_ERR_DATA,
                "its type is %s (Arrow's '%.40s'), and not numbers, dates or text; convert the "
                "column, or drop it",
                name, format);
}

/* PRECISION,SCALE and perhaps ,BITS */
static adanet_status read_decimal(const char *parameters, struct arrow_type *out, adanet_error *err)
{
    enum { MOST_DIGITS = 76 };
    char *rest = strchr(parameters, ',');
    if (!rest)
        return fail_malformed(err, "a decimal has no scale");
    long scale = strtol(rest + 1, &rest, 10);
    long bits = *rest == ',' ? strtol(rest + 1, &rest, 10) : 128;
    if (*rest || scale < -MOST_DIGITS || scale > MOST_DIGITS ||
        (bits != 32 && bits != 64 && bits != 128 && bits != 256))
        return fail_malformed(err, "a decimal has an impossible scale or width");
    out->scale = (int)scale;
    out->size = (int)bits / 8;
    return ADANET_OK;
}

static adanet_status read_format(const struct ArrowSchema *schema, struct arena *arena,
                                 struct arrow_type *out, adanet_error *err)
{
    if (!schema->format)
        return fail_malformed(err, "a schema has no format");
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        size_t size = strlen(known[i].format);
        bool has_parameters = known[i].format[size - 1] == ':';
        if (strncmp(schema->format, known[i].format, size + !has_parameters) != 0)
            continue;
        const char *parameters = schema->format + size;
        *out = (struct arrow_type){known[i].kind, known[i].size, .scale = known[i].scale};
        if (out->kind == ARROW_DECIMAL)
            return read_decimal(parameters, out, err);
        return *parameters ? zone_load(parameters, arena, &out->zone, err) : ADANET_OK;
    }
    return refuse(schema->format, err);
}

adanet_status arrow_type_read(const struct ArrowSchema *schema, struct arena *arena,
                              struct arrow_type *out, adanet_error *err)
{
    TRY(read_format(schema, arena, out, err));
    if (!schema->dictionary)
        return ADANET_OK;
    if ((out->kind != ARROW_SIGNED && out->kind != ARROW_UNSIGNED) ||
        schema->dictionary->dictionary)
        return fail_malformed(err, "a dictionary needs whole numbers that point at plain values");
    struct arrow_type *values = ARENA_NEW(arena, struct arrow_type, 1);
    out->dictionary = values;
    return values ? read_format(schema->dictionary, arena, values, err) : fail_memory(err);
}

/* ---- Arrays ---- */

static adanet_status check_extent(const struct ArrowArray *array, int64_t buffer_count,
                                  adanet_error *err)
{
    if (!array || !array->release)
        return fail_malformed(err, "an array is absent, or was released");
    if (array->length < 0 || array->length > MOST_VALUES || array->offset < 0 ||
        array->offset > MOST_VALUES || array->null_count > array->length)
        return fail_malformed(err, "an array has an impossible length, offset or count of nulls");
    if (buffer_count > 0 && (array->n_buffers < buffer_count || !array->buffers))
        return fail_malformed(err, "an array has too few buffers for its type");
    if (buffer_count > 0 && array->null_count > 0 && !array->buffers[0])
        return fail_malformed(err, "an array has nulls, and does not say which");
    return ADANET_OK;
}

adanet_status arrow_check_parent(const struct ArrowArray *array, int64_t child_count,
                                 adanet_error *err)
{
    TRY(check_extent(array, 1, err));
    if (array->n_children != child_count || (child_count > 0 && !array->children))
        return fail_malformed(err, "an array has other columns than its schema");
    return ADANET_OK;
}

static adanet_status check_values(const struct ArrowArray *array, const struct arrow_type *type,
                                  adanet_error *err)
{
    if (type->kind == ARROW_NULL)
        return check_extent(array, 0, err);
    int buffer_count = type->kind == ARROW_STRING || type->kind == ARROW_STRING_VIEW ? 3 : 2;
    TRY(check_extent(array, buffer_count, err));
    if (array->n_buffers > buffer_count && type->kind != ARROW_STRING_VIEW)
        return fail_malformed(err, "an array has too many buffers for its type");
    if (array->length > 0 && !array->buffers[1])
        return fail_malformed(err, "an array has no values");
    return ADANET_OK;
}

adanet_status arrow_check_array(const struct ArrowArray *array, const struct arrow_type *type,
                                int64_t least_length, adanet_error *err)
{
    TRY(check_values(array, type, err));
    if (array->length < least_length)
        return fail_malformed(err, "a column is shorter than its table");
    return type->dictionary ? check_values(array->dictionary, type->dictionary, err) : ADANET_OK;
}
