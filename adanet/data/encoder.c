#include "adanet/data/encoder.h"

#include <stdlib.h>

const char *const column_type_names[] = {"numeric", "categorical", "datetime", "text",
                                         "sparse",  "image",       "ignored",  NULL};
const char *const column_role_names[] = {"input", "target", "offset", "scale", "exposure", "weight",
                                         "group", "time",   "none",   "pixel", NULL};

static bool link_level(struct table_column *column, struct level *level)
{
    struct conventions spelling = {.decimal = column->conventions.decimal,
                                   .is_format_1 = column->conventions.is_format_1};
    struct reading reading = cell_read(&(adanet_value){level->text, NAN}, &spelling);
    level->number = lexicon_number(&column->lexicon, reading);
    return lexicon_add(&column->lexicon, level);
}

static void link_inputs(struct encoder *encoder)
{
    for (int c = 0; c < encoder->column_count; c++) {
        struct table_column *column = &encoder->columns[c];
        struct conventions *conventions = &column->conventions;
        conventions->decimal_given = conventions->order_given = false;
        conventions->missing = encoder->missing;
        conventions->is_format_1 = encoder->is_format_1;
        conventions->numbers_are_dates = column->type == COLUMN_DATETIME && !encoder->is_format_1;
        column->lexicon.takes_units = column->type == COLUMN_NUMERIC;
        bool is_pixel = column->type == COLUMN_IMAGE && encoder_find_role(encoder, ROLE_PIXEL) >= 0;
        if (column->role == ROLE_INPUT)
            encoder->inputs[encoder->input_count++] =
                (struct input_column){.name = is_pixel ? "image" : column->name,
                                      .type = column->type,
                                      .column = c,
                                      .category = -1,
                                      .bag = -1};
    }
    for (int n = 0; n < encoder->number_count; n++) {
        struct number_feature *number = &encoder->numbers[n];
        struct input_column *input = &encoder->inputs[number->input];
        if (input->number_count++ == 0)
            input->first_number = n;
        number->name = number->part == PART_VALUE
                           ? input->name
                           : arena_printf(&encoder->arena, "%s.%s", input->name,
                                          date_part_names[number->part]);
        if (input->type == COLUMN_IMAGE)
            number->name =
                arena_printf(&encoder->arena, "%s.%d", input->name, n - input->first_number);
    }
    for (int b = 0; b < encoder->bag_count; b++) {
        struct input_column *input = &encoder->inputs[encoder->bags[b].input];
        input->bag = b;
        encoder->bags[b].name = input->name;
    }
}

static void link_frames(struct encoder *encoder)
{
    encoder->given_count = encoder->input_count;
    for (int c = 0; c < encoder->column_count; c++) {
        const struct table_column *column = &encoder->columns[c];
        if (role_is_of_frame(column->role))
            encoder->inputs[encoder->given_count++] = (struct input_column){.name = column->name,
                                                                            .type = COLUMN_NUMERIC,
                                                                            .column = c,
                                                                            .category = -1,
                                                                            .bag = -1};
    }
    encoder->has_exposure = encoder_find_role(encoder, ROLE_EXPOSURE) >= 0;
}

static bool link_levels(struct encoder *encoder)
{
    for (int c = 0; c < encoder->category_count; c++) {
        struct category_feature *category = &encoder->categories[c];
        struct input_column *input = &encoder->inputs[category->input];
        input->category = c;
        category->name = input->name;
        category->from_numbers = input->type == COLUMN_NUMERIC;
        for (size_t i = 0; i < category->spelling_count; i++)
            if (!link_level(&encoder->columns[input->column], &category->levels[i]))
                return false;
    }
    for (int t = 0; t < encoder->target_count; t++) {
        struct target *target = &encoder->targets[t];
        struct table_column *column = &encoder->columns[target->column];
        target->name = column->name;
        for (int i = 0; i < target->label_count; i++)
            if (!link_level(column, &(struct level){target->labels[i], NAN, (uint32_t)i}))
                return false;
    }
    return true;
}

static bool link_variants(struct encoder *encoder)
{
    for (int i = 0; i < encoder->input_count; i++) {
        struct table_column *column = &encoder->columns[encoder->inputs[i].column];
        if (column->type != COLUMN_CATEGORICAL)
            continue;
        if ((encoder->marks.count == 0 &&
             !variants_add_marks(&encoder->marks, &encoder->missing)) ||
            !lexicon_add_variants(&column->lexicon, &column->conventions))
            return false;
        column->padding =
            padding_afforded(column->padding, column->lexicon.keys.count + encoder->marks.count);
    }
    return true;
}

adanet_status encoder_link(struct encoder *encoder, adanet_error *err)
{
    encoder->input_count = 0;
    encoder->inputs =
        ARENA_NEW(&encoder->arena, struct input_column, (size_t)encoder->column_count);
    if (encoder->arena.failed)
        return fail_memory(err);
    link_inputs(encoder);
    link_frames(encoder);
    bool enough_memory = !encoder->arena.failed && link_levels(encoder) && link_variants(encoder);
    return enough_memory ? ADANET_OK : fail_memory(err);
}

bool encoder_lists(const struct encoder *encoder, const struct table_column *column,
                   const char *text)
{
    struct span whole = span_of(text);
    struct padding padding = padding_of(whole);
    struct span bare = {text + padding.before, whole.size - padding.before - padding.after};
    /* The spaces of a blank may be shared between its sides. */
    size_t most_after = column->padding.after + (bare.size == 0 ? column->padding.before : 0);
    return padding.before <= column->padding.before && padding.after <= most_after &&
           (tally_find_text(&column->lexicon.keys, bare) >= 0 ||
            tally_find_text(&encoder->marks, bare) >= 0);
}

int encoder_find_role(const struct encoder *encoder, enum column_role role)
{
    for (int c = 0; c < encoder->column_count; c++)
        if (encoder->columns[c].role == role)
            return c;
    return -1;
}

const struct input_column *encoder_image_input(const struct encoder *encoder)
{
    for (int i = 0; encoder->image.channels > 0 && i < encoder->input_count; i++)
        if (encoder->inputs[i].type == COLUMN_IMAGE)
            return &encoder->inputs[i];
    return NULL;
}

struct rows encoder_empty_rows(const struct encoder *encoder, bool with_targets)
{
    return (struct rows){.number_count = encoder->number_count,
                         .category_count = encoder->category_count,
                         .bag_count = encoder->bag_count,
                         .has_frames = encoder->given_count > encoder->input_count,
                         .pixel_words = encoder->backbone ? 0 : image_words(encoder->image),
                         .target_count = with_targets ? encoder->target_count : 0};
}

void encoder_free(struct encoder *encoder)
{
    if (!encoder)
        return;
    for (int c = 0; encoder->columns && c < encoder->column_count; c++)
        lexicon_free(&encoder->columns[c].lexicon);
    for (int b = 0; b < encoder->bag_count; b++)
        bag_free(&encoder->bags[b]);
    tally_free(&encoder->marks);
    arena_free(&encoder->arena);
    free(encoder);
}
