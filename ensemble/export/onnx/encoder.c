/* The encoder as ONNX operators. Numbers stay doubles until they are centred. */
#include "ensemble/export/onnx/encoder.h"

#include <math.h>

#include "ensemble/export/onnx/window.h"
#include "ensemble/export/spellings.h"

/* ---- Dates ---- */

static const char *plus(struct onnx *onnx, const char *x, double amount)
{
    return OP(onnx, "Add", x, onnx_double(onnx, amount));
}

static const char *times(struct onnx *onnx, const char *x, double factor)
{
    return OP(onnx, "Mul", x, onnx_double(onnx, factor));
}

static const char *quotient(struct onnx *onnx, const char *x, double divisor)
{
    return OP(onnx, "Floor", OP(onnx, "Div", x, onnx_double(onnx, divisor)));
}

static const char *modulo(struct onnx *onnx, const char *x, double divisor)
{
    return OP(onnx, "Sub", x, times(onnx, quotient(onnx, x, divisor), divisor));
}

/* From days since 1 March of year 0 to days since the last 1 March. */
static const char *day_of_year(struct onnx *onnx, const char *days)
{
    const char *day = modulo(onnx, days, 146097); /* the calendar repeats every 400 years */
    const char *common = OP(onnx, "Sub", day, quotient(onnx, day, 1460));
    common = OP(onnx, "Add", common, quotient(onnx, day, 36524));
    common = OP(onnx, "Sub", common, quotient(onnx, day, 146096));
    const char *year = quotient(onnx, common, 365);
    day = OP(onnx, "Sub", day, times(onnx, year, 365));
    day = OP(onnx, "Sub", day, quotient(onnx, year, 4));
    return OP(onnx, "Add", day, quotient(onnx, year, 100));
}

/* As date_part_of(), in doubles so that NaN comes through. */
static const char *date_part(struct onnx *onnx, const char *seconds, enum date_part part)
{
    if (part == PART_VALUE)
        return seconds;
    if (part == PART_HOUR) {
        const char *time = modulo(onnx, seconds, SECONDS_PER_DAY);
        return OP(onnx, "Div", time, onnx_double(onnx, 3600));
    }
    const char *days = plus(onnx, quotient(onnx, seconds, SECONDS_PER_DAY), 719468);
    if (part == PART_WEEKDAY)
        return modulo(onnx, plus(onnx, days, 2), 7);
    const char *day = day_of_year(onnx, days);
    const char *from_march = quotient(onnx, plus(onnx, times(onnx, day, 5), 2), 153);
    if (part == PART_MONTH)
        return plus(onnx, modulo(onnx, plus(onnx, from_march, 2), 12), 1);
    const char *first = quotient(onnx, plus(onnx, times(onnx, from_march, 153), 2), 5);
    return plus(onnx, OP(onnx, "Sub", day, first), 1);
}

/* ---- Numbers ---- */

/* `x`, but `replacement` where it compares so with `limit`. */
static const char *replace(struct onnx *onnx, const char *x, const char *tested,
                           const char *comparison, double limit, const char *replacement)
{
    return OP(onnx, "Where", OP(onnx, comparison, tested, onnx_double(onnx, limit)), replacement,
              x);
}

static const char *centre(struct onnx *onnx, const struct encoder *encoder, const char *raw)
{
    enum { CENTER, SCALE, LEAST, GREATEST, ROWS };
    size_t count = (size_t)encoder->number_count;
    double *table = ARENA_NEW(onnx->arena, double, count *ROWS);
    if (!table)
        return raw;
    for (size_t i = 0; i < count; i++) {
        const struct number_feature *number = &encoder->numbers[i];
        table[CENTER * count + i] = number->center;
        table[SCALE * count + i] = number->scale;
        table[LEAST * count + i] = number_at_infinity(number, true);
        table[GREATEST * count + i] = number_at_infinity(number, false);
    }
    const char *rows[ROWS];
    for (size_t row = 0; row < ROWS; row++)
        rows[row] = onnx_doubles(onnx, table + row * count, DIMS(count));
    const char *x = OP(onnx, "Div", OP(onnx, "Sub", raw, rows[CENTER]), rows[SCALE]);
    x = replace(onnx, x, raw, "Less", -LARGEST_NUMBER, rows[LEAST]);
    x = replace(onnx, x, raw, "Greater", LARGEST_NUMBER, rows[GREATEST]);
    return onnx_cast(onnx, x, ONNX__ELEMENT__FLOAT);
}

static void encode_numbers(struct onnx *onnx, const char *const *inputs, struct onnx_table *table)
{
    const struct encoder *encoder = table->encoder;
    const char **parts = ARENA_NEW(onnx->arena, const char *, encoder->number_count);
    if (!parts || encoder->number_count == 0)
        return;
    size_t count = 0;
    for (int i = 0; i < encoder->number_count; i++) {
        const struct number_feature *number = &encoder->numbers[i];
        const struct input_column *input = &encoder->inputs[number->input];
        if (input->type != COLUMN_IMAGE || i == input->first_number)
            parts[count++] = date_part(onnx, inputs[number->input], number->part);
    }
    const char *x = centre(onnx, encoder, onnx_concat(onnx, parts, count));

    const char *missing = OP(onnx, "IsNaN", x);
    table->missing = onnx_cast(onnx, missing, ONNX__ELEMENT__FLOAT);
    x = OP(onnx, "Where", missing, onnx_float(onnx, 0), x);
    x = onnx_clip(onnx, x, (float)-LARGEST_ENCODED, (float)LARGEST_ENCODED);
    table->numbers = x;
    const char *third = OP(onnx, "Div", x, onnx_float(onnx, 3));
    const char *square = OP(onnx, "Mul", third, third);
    const char *root = OP(onnx, "Sqrt", OP(onnx, "Add", square, onnx_float(onnx, 1)));
    table->squashed = OP(onnx, "Div", x, root);
}

/* ---- Categories ---- */

/* Numbers are looked up as integers, of which this one stands for NaN, and its negative for any
 * other number that no integer between them equals. */
#define MISSING_KEY 0x1p62

static const char *key_of(struct onnx *onnx, const char *x)
{
    const char *is_whole = OP(onnx, "Equal", OP(onnx, "Floor", x), x);
    const char *size = OP(onnx, "Abs", x);
    const char *is_small = OP(onnx, "Less", size, onnx_double(onnx, MISSING_KEY));
    const char *fits = OP(onnx, "And", is_whole, is_small);
    const char *key = OP(onnx, "Where", fits, x, onnx_double(onnx, -MISSING_KEY));
    const char *is_missing = OP(onnx, "IsNaN", x);
    key = OP(onnx, "Where", is_missing, onnx_double(onnx, MISSING_KEY), key);
    return onnx_cast(onnx, key, ONNX__ELEMENT__INT64);
}

static const char *encode_category(struct onnx *onnx, const struct encoder *encoder,
                                   const struct category_feature *category, const char *input)
{
    size_t count;
    /* ONNX cannot trim text, so each padding is a key of its own. */
    struct padding padding = encoder->columns[encoder->inputs[category->input].column].padding;
    const struct spelling *spellings =
        spellings_of(encoder, category, padding, onnx->arena, &count);
    struct onnx_lookup lookup = {
        .codes = ARENA_NEW(onnx->arena, int64_t, count + 1),
        .otherwise = category->unknown_code,
    };
    if (category->from_numbers)
        lookup.numbers = ARENA_NEW(onnx->arena, int64_t, count + 1);
    else
        lookup.texts = ARENA_NEW(onnx->arena, const char *, count);
    if (!spellings || !lookup.codes || (!lookup.numbers && !lookup.texts))
        return input;

    for (const struct spelling *spelling = spellings; spelling < spellings + count; spelling++) {
        if (lookup.texts)
            lookup.texts[lookup.count] = spelling->text;
        else if (fabs(spelling->number) < MISSING_KEY)
            lookup.numbers[lookup.count] = (int64_t)spelling->number;
        else
            continue;
        lookup.codes[lookup.count++] = spelling->code;
    }
    if (lookup.texts)
        return onnx_look_up(onnx, input, &lookup);
    lookup.numbers[lookup.count] = (int64_t)MISSING_KEY;
    lookup.codes[lookup.count++] = category->missing_code;
    return onnx_look_up(onnx, key_of(onnx, input), &lookup);
}

static void encode_categories(struct onnx *onnx, const char *const *inputs,
                              struct onnx_table *table)
{
    const struct encoder *encoder = table->encoder;
    const char **codes = ARENA_NEW(onnx->arena, const char *, encoder->category_count);
    if (!codes || encoder->category_count == 0)
        return;
    for (int i = 0; i < encoder->category_count; i++) {
        const struct category_feature *category = &encoder->categories[i];
        codes[i] = encode_category(onnx, encoder, category, inputs[category->input]);
    }
    table->codes = onnx_concat(onnx, codes, (size_t)encoder->category_count);
}

/* ---- Inputs ---- */

static const char *read_input(struct onnx *onnx, const struct encoder *encoder,
                              const struct input_column *input, const char *computed)
{
    bool is_text = input->type == COLUMN_CATEGORICAL;
    if (!computed)
        onnx_input(onnx, input->name, is_text ? ONNX__ELEMENT__STRING : ONNX__ELEMENT__DOUBLE,
                   SCALAR);
    const char *x = onnx_unsqueeze(onnx, computed ? computed : input->name, 1);
    for (int i = 0; i < encoder->missing.texts.count; i++) {
        double missing = missing_value_of(encoder, input, i);
        if (!isnan(missing))
            x = replace(onnx, x, x, "Equal", missing, onnx_double(onnx, NAN));
    }
    return x;
}

static void encode_frames(struct onnx *onnx, const char *const *inputs, struct onnx_table *table)
{
    const struct encoder *encoder = table->encoder;
    for (int i = encoder->input_count; i < encoder->given_count; i++) {
        const char *x = inputs[i];
        bool is_offset = encoder->columns[encoder->inputs[i].column].role == ROLE_OFFSET;
        const char **part = is_offset ? &table->offset : &table->scale;
        *part = *part ? OP(onnx, is_offset ? "Add" : "Mul", *part, x) : x;
    }
}

/* ONNX cannot hash, so the caller passes the terms. */
static struct onnx_bag read_bag(struct onnx *onnx, const char *name)
{
    struct onnx_bag bag = {arena_printf(onnx->arena, "%s.indices", name),
                           arena_printf(onnx->arena, "%s.values", name)};
    onnx_input(onnx, bag.indices, ONNX__ELEMENT__INT64, DIMS(ANY_SIZE));
    onnx_input(onnx, bag.values, ONNX__ELEMENT__FLOAT, DIMS(ANY_SIZE));
    return bag;
}

/* Gives its features or, without a backbone, its bytes as a matrix. */
static const char *read_image(struct onnx *onnx, const struct input_column *input,
                              const char *features, struct onnx_table *table)
{
    const struct image_shape shape = table->encoder->image;
    onnx_input(onnx, input->name, ONNX__ELEMENT__UINT8,
               DIMS(shape.height, shape.width, shape.channels));
    table->pixels = input->name;
    return features ? onnx_cast(onnx, features, ONNX__ELEMENT__DOUBLE)
                    : OP(onnx, "Flatten", input->name);
}

struct onnx_table onnx_encode(struct onnx *onnx, const struct export *export, const char *features)
{
    const struct encoder *encoder = export->model->context.encoder;
    struct onnx_table table = {.encoder = encoder};
    const char **inputs = ARENA_NEW(onnx->arena, const char *, encoder->given_count);
    table.bags = ARENA_NEW(onnx->arena, struct onnx_bag, encoder->bag_count);
    if (!inputs || !table.bags)
        return table;
    if (export->window.layout)
        onnx_window(onnx, &export->window, encoder, inputs);
    for (int i = 0; i < encoder->given_count; i++) {
        const struct input_column *input = &encoder->inputs[i];
        if (input->type == COLUMN_IMAGE)
            inputs[i] = read_image(onnx, input, features, &table);
        else if (!input_is_only_bag(input))
            inputs[i] = read_input(onnx, encoder, input, inputs[i]);
        if (i < encoder->input_count && input->bag >= 0)
            table.bags[input->bag] = read_bag(onnx, input->name);
    }
    if (input_is_only_bag(encoder->inputs)) /* any one column shows how many rows there are */
        inputs[0] = table.bags->values;
    table.zeros = OP(onnx, "ConstantOfShape", OP(onnx, "Shape", onnx_slice(onnx, inputs[0], 0, 1)));
    encode_numbers(onnx, inputs, &table);
    encode_categories(onnx, inputs, &table);
    encode_frames(onnx, inputs, &table);
    return table;
}
