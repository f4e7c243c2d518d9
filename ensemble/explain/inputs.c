#include "ensemble/explain/inputs.h"

#include <math.h>

#include "adanet/data/encode/encode.h"

struct rows inputs_rows_new(const struct encoder *encoder, size_t count, struct arena *arena)
{
    struct rows rows = encoder_empty_rows(encoder, false);
    rows.count = count;
    rows.numbers = arena_new(arena, count * (size_t)rows.number_count, sizeof *rows.numbers);
    rows.codes = arena_new(arena, count * (size_t)rows.category_count, sizeof *rows.codes);
    rows.bags = arena_new(arena, count * (size_t)rows.bag_count, sizeof *rows.bags);
    rows.pixels = arena_new(arena, count * rows.pixel_words, sizeof *rows.pixels);
    if (rows.has_frames)
        rows.frames = ARENA_NEW(arena, struct row_frame, count);
    for (size_t row = 0; rows.frames && row < count; row++)
        rows.frames[row] = NO_FRAME;
    return rows;
}

void inputs_share_terms(const struct rows *from, struct rows *to)
{
    to->terms = from->terms;
    to->term_count = from->term_count;
}

/* ---- An input's part of a row ---- */

enum { PARTS_OF_A_ROW = 4 };

struct parts {
    struct part {
        void *bytes;
        size_t size;
    } of[PARTS_OF_A_ROW];
};

/* Of an array with `width` cells in each row. */
#define CELLS(array, row, width, first, count)                                                   \
    ((array) && (count) > 0 ? (struct part){(array) + (row) * (size_t)(width) + (size_t)(first), \
                                            (size_t)(count) * sizeof *(array)}                   \
                            : (struct part){0})

static struct parts input_parts(const struct encoder *encoder, int input, struct row_at at)
{
    const struct rows *rows = at.rows;
    if (input == EVERY_INPUT)
        return (struct parts){{
            CELLS(rows->numbers, at.row, rows->number_count, 0, rows->number_count),
            CELLS(rows->codes, at.row, rows->category_count, 0, rows->category_count),
            CELLS(rows->bags, at.row, rows->bag_count, 0, rows->bag_count),
            CELLS(rows->pixels, at.row, rows->pixel_words, 0, rows->pixel_words),
        }};
    const struct input_column *own = &encoder->inputs[input];
    return (struct parts){{
        CELLS(rows->numbers, at.row, rows->number_count, own->first_number, own->number_count),
        CELLS(rows->codes, at.row, rows->category_count, own->category, own->category >= 0 ? 1 : 0),
        CELLS(rows->bags, at.row, rows->bag_count, own->bag, own->bag >= 0 ? 1 : 0),
        CELLS(rows->pixels, at.row, rows->pixel_words, 0,
              own->type == COLUMN_IMAGE ? rows->pixel_words : 0),
    }};
}

void input_copy(const struct encoder *encoder, int input, struct row_at from, struct row_at to)
{
    struct parts source = input_parts(encoder, input, from),
                 place = input_parts(encoder, input, to);
    for (int p = 0; p < PARTS_OF_A_ROW; p++)
        if (source.of[p].bytes && place.of[p].bytes)
            memcpy(place.of[p].bytes, source.of[p].bytes, source.of[p].size);
}

bool input_differs(const struct encoder *encoder, int input, struct row_at a, struct row_at b)
{
    struct parts first = input_parts(encoder, input, a), second = input_parts(encoder, input, b);
    for (int p = 0; p < PARTS_OF_A_ROW; p++)
        if (first.of[p].bytes && second.of[p].bytes &&
            memcmp(first.of[p].bytes, second.of[p].bytes, first.of[p].size) != 0)
            return true;
    return false;
}

adanet_status input_find(const struct encoder *encoder, const char *name, int *out,
                         adanet_error *err)
{
    struct suggestion suggestion = {.word = name};
    for (*out = 0; *out < encoder->input_count; ++*out) {
        if (strcmp(encoder->inputs[*out].name, name) == 0)
            return ADANET_OK;
        suggestion_offer(&suggestion, encoder->inputs[*out].name);
    }
    for (int i = encoder->input_count; i < encoder->given_count; i++)
        if (strcmp(encoder->inputs[i].name, name) == 0)
            return fail(err, ADANET_ERR_USAGE,
                        "'%s' is no input column, but an exposure, offset or scale", name);
    return fail_suggesting(err, &suggestion, "adanet_table_inspect() shows how each column is read",
                           "no input column is named '%s'", name);
}

/* ---- Choices ---- */

static const struct number_feature *number_of(const struct encoder *encoder, int input)
{
    const struct input_column *own = &encoder->inputs[input];
    bool has_knots = own->type == COLUMN_NUMERIC || own->type == COLUMN_DATETIME;
    return has_knots && own->number_count > 0 ? &encoder->numbers[own->first_number] : NULL;
}

static uint32_t *code_of(const struct encoder *encoder, int input, struct row_at at)
{
    return at.rows->codes + at.row * (size_t)at.rows->category_count +
           encoder->inputs[input].category;
}

int input_choice_count(const struct encoder *encoder, int input)
{
    const struct number_feature *number = number_of(encoder, input);
    const struct input_column *own = &encoder->inputs[input];
    if (number)
        return number->knot_count + 1;
    return own->type == COLUMN_CATEGORICAL ? encoder->categories[own->category].level_count : 0;
}

int input_nearest_choice(const struct encoder *encoder, int input, struct row_at row)
{
    const struct number_feature *number = number_of(encoder, input);
    if (!number)
        return (int)*code_of(encoder, input, row);
    float value = row.rows->numbers[row.row * (size_t)row.rows->number_count +
                                    (size_t)encoder->inputs[input].first_number];
    if (isnan(value))
        return number->knot_count;
    int low = 0, high = number->knot_count - 1;
    while (low < high) {
        int middle = (low + high) / 2;
        if (value - number->knots[middle] > number->knots[middle + 1] - value)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

double knot_value(const struct number_feature *number, int knot)
{
    enum { MOST_DIGITS = 17 };
    double value = number->center + number->scale * number->knots[knot];
    int first = (int)ceil(log10(fmax(fabs(value), number->scale))) + 1;
    for (int place = first; place > first - MOST_DIGITS; place--) {
        double unit = pow(10, abs(place));
        double rounded = place < 0 ? round(value * unit) / unit : round(value / unit) * unit;
        if (encode_number(rounded, number->center, number->scale) == number->knots[knot])
            return rounded + 0; /* never -0 */
    }
    return value;
}

/* A number goes the way of a cell, as a date's parts and a second view follow from it. */
void input_set_choice(const struct encoder *encoder, int input, int choice, struct row_at row)
{
    const struct number_feature *number = number_of(encoder, input);
    if (!number) {
        *code_of(encoder, input, row) = (uint32_t)choice;
        return;
    }
    adanet_value cell = {NULL, choice < number->knot_count ? knot_value(number, choice) : NAN};
    struct rows place = rows_from(row.rows, row.row);
    (void)encode_input(encoder, &encoder->inputs[input], (struct cells){&cell, 1, false},
                       &(struct conventions){0}, 0, 1, &place);
}
