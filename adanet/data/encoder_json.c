/* The encoder as the model file holds it: each column, with the features that come from it. */
#include <string.h>

#include "adanet/data/encoder.h"
#include "adanet/data/limits.h"
#include "adanet/data/series/layout.h"

/* Knots are most of a wide table's encoder, so they are written as their bits. */
enum { KNOT_DIGITS = 8 };
static const char HEX[] = "0123456789abcdef";

static void write_number(const struct number_feature *number, cJSON *out)
{
    char knots[MAX_KNOTS * KNOT_DIGITS + 1] = "";
    for (int i = 0; i < number->knot_count * KNOT_DIGITS; i++) {
        uint32_t bits = 0;
        memcpy(&bits, &number->knots[i / KNOT_DIGITS], sizeof bits);
        knots[i] = HEX[bits >> (28 - 4 * (i % KNOT_DIGITS)) & 15];
    }
    json_add_text(out, "part", date_part_names[number->part]);
    json_add_number(out, "center", number->center);
    json_add_number(out, "scale", number->scale);
    json_add_bool(out, "has_missing", number->has_missing);
    if (number->direction != 0)
        json_add_number(out, "direction", number->direction);
    json_add_text(out, "knots", knots);
}

static void write_category(const struct category_feature *category, cJSON *out)
{
    json_add_number(out, "level_count", category->level_count);
    json_add_number(out, "unknown_code", category->unknown_code);
    json_add_number(out, "missing_code", category->missing_code);
    cJSON *levels = json_add_list(out, "levels");
    cJSON *codes = json_add_list(out, "codes");
    for (size_t i = 0; i < category->spelling_count; i++) {
        json_add_text(levels, NULL, category->levels[i].text);
        json_add_number(codes, NULL, category->levels[i].code);
    }
}

static void write_shape(struct image_shape shape, cJSON *out)
{
    json_add_number(out, "height", shape.height);
    json_add_number(out, "width", shape.width);
    json_add_number(out, "channels", shape.channels);
}

static void write_image(const struct encoder *encoder, cJSON *out)
{
    write_shape(encoder->image, out);
    json_add_number(out, "black", encoder->pixel_range.low);
    json_add_number(out, "white", encoder->pixel_range.high);
    if (encoder->raw_image.channels > 0)
        write_shape(encoder->raw_image, json_add_object(out, "raw"));
}

static void write_input(const struct encoder *encoder, const struct input_column *input, cJSON *out)
{
    cJSON *numbers = input->number_count > 0 ? json_add_list(out, "numbers") : NULL;
    for (int n = 0; n < input->number_count; n++)
        write_number(&encoder->numbers[input->first_number + n], json_add_object(numbers, NULL));
    if (input->type == COLUMN_IMAGE)
        write_image(encoder, json_add_object(out, "image"));
    if (input->category >= 0)
        write_category(&encoder->categories[input->category], json_add_object(out, "category"));
    if (input->bag >= 0)
        bag_write(&encoder->bags[input->bag], json_add_object(out, "bag"));
}

cJSON *encoder_to_json(const struct encoder *encoder)
{
    cJSON *json = cJSON_CreateObject();
    json_add_bool(json, "header", encoder->has_header);
    json_add_bool(json, "as_written", !encoder->is_format_1);
    json_add_texts(json, "missing", encoder->missing.texts.items, encoder->missing.texts.count);
    if (encoder->series)
        series_layout_write(encoder->series, json_add_object(json, "series"));
    cJSON *columns = json_add_list(json, "columns");
    const struct input_column *input = encoder->inputs;
    for (int c = 0; c < encoder->column_count; c++) {
        const struct table_column *column = &encoder->columns[c];
        cJSON *out = json_add_object(columns, NULL);
        json_add_text(out, "name", column->name);
        json_add_text(out, "type", column_type_names[column->type]);
        json_add_text(out, "role", column_role_names[column->role]);
        json_add_bool(out, "decimal_comma", column->conventions.decimal == ',');
        json_add_text(out, "date_order", date_order_names[column->conventions.order]);
        if (*column->conventions.unit)
            json_add_text(out, "unit", column->conventions.unit);
        if (column->conventions.first_year)
            json_add_number(out, "first_year", column->conventions.first_year);
        if (column->order_is_assumed)
            json_add_bool(out, "date_order_assumed", true);
        if (column->has_percentages)
            json_add_bool(out, "percentages", true);
        if (column->is_complete)
            json_add_bool(out, "complete", true);
        if (column->padding.before > 1)
            json_add_number(out, "spaces_before", (double)column->padding.before);
        if (column->padding.after > 1)
            json_add_number(out, "spaces_after", (double)column->padding.after);
        if (column->role == ROLE_INPUT)
            write_input(encoder, input++, out);
    }
    cJSON *targets = json_add_list(json, "targets");
    for (int t = 0; t < encoder->target_count; t++) {
        const struct target *target = &encoder->targets[t];
        cJSON *out = json_add_object(targets, NULL);
        json_add_number(out, "column", target->column);
        json_add_text(out, "kind", task_kind_names[target->kind]);
        json_add_number(out, "center", target->center);
        json_add_number(out, "scale", target->scale);
        if (target->never_negative)
            json_add_bool(out, "never_negative", true);
        json_add_texts(out, "labels", target->labels, target->label_count);
    }
    return json;
}

/* Reading goes on after a fault, with harmless values, so that it is checked in few places. */
struct parser {
    struct encoder *encoder;
    const char *fault; /* the first key that was wrong */
};

static bool require(struct parser *parser, bool holds, const char *key)
{
    if (!holds && !parser->fault)
        parser->fault = key;
    return holds;
}

static bool is_sound(const struct parser *parser)
{
    return !parser->fault && !parser->encoder->arena.failed;
}

static int read_index(struct parser *parser, const cJSON *item, int count, const char *key)
{
    double value = cJSON_IsNumber(item) ? item->valuedouble : -1;
    return require(parser, value >= 0 && value < count && value == floor(value), key) ? (int)value
                                                                                      : 0;
}

static int read_below(struct parser *parser, const cJSON *json, const char *key, int count)
{
    return read_index(parser, json_get(json, key), count, key);
}

static int read_choice(struct parser *parser, const cJSON *json, const char *key,
                       const char *const *choices)
{
    int choice = word_position(choices, json_text(json, key, ""));
    return require(parser, choice >= 0, key) ? choice : 0;
}

static const cJSON *read_list(struct parser *parser, const cJSON *json, const char *key)
{
    const cJSON *list = json_get(json, key);
    return require(parser, cJSON_IsArray(list), key) ? list : NULL;
}

static const char *read_text(struct parser *parser, const cJSON *item, const char *key)
{
    const char *text = cJSON_GetStringValue(item);
    return arena_text(&parser->encoder->arena, require(parser, text != NULL, key) ? text : "");
}

static struct text_list read_texts(struct parser *parser, const cJSON *json, const char *key)
{
    const cJSON *list = read_list(parser, json, key);
    struct text_list texts = {
        ARENA_NEW(&parser->encoder->arena, const char *, (size_t)cJSON_GetArraySize(list)), 0};
    for (const cJSON *item = list ? list->child : NULL; item && texts.items; item = item->next)
        texts.items[texts.count++] = read_text(parser, item, key);
    return texts;
}

static void read_scaling(struct parser *parser, const cJSON *json, double *center, double *scale)
{
    *center = json_number(json, "center", NAN);
    *scale = json_number(json, "scale", NAN);
    require(parser, isfinite(*center), "center");
    require(parser, isfinite(*scale) && *scale > 0, "scale");
}

static void read_knots(struct parser *parser, const char *text, struct number_feature *number)
{
    size_t count = strlen(text) / KNOT_DIGITS;
    bool fits = count >= 1 && count <= MAX_KNOTS && strspn(text, HEX) == count * KNOT_DIGITS;
    float *knots = ARENA_NEW(&parser->encoder->arena, float, fits ? count : 0);
    if (!require(parser, fits, "knots") || !knots)
        return;
    for (size_t k = 0; k < count; k++) {
        uint32_t bits = 0;
        for (int i = 0; i < KNOT_DIGITS; i++, text++)
            bits = bits << 4 | (uint32_t)(is_digit(*text) ? *text - '0' : *text - 'a' + 10);
        memcpy(&knots[k], &bits, sizeof bits);
        require(parser,
                fabsf(knots[k]) <= (float)LARGEST_ENCODED && (k == 0 || knots[k] > knots[k - 1]),
                "knots");
    }
    number->knots = knots;
    number->knot_count = (int)count;
}

static void read_numbers(struct parser *parser, const cJSON *list, enum column_type type)
{
    struct encoder *encoder = parser->encoder;
    int most = type == COLUMN_DATETIME ? PART_COUNT : 1;
    const cJSON *json = NULL;
    int count = cJSON_GetArraySize(list);
    require(parser, count >= 1 && (count <= most || type == COLUMN_IMAGE), "numbers");
    cJSON_ArrayForEach (json, list) {
        struct number_feature *number = &encoder->numbers[encoder->number_count++];
        number->input = encoder->input_count;
        number->part = (enum date_part)read_choice(parser, json, "part", date_part_names);
        require(parser, (int)number->part < most, "part");
        number->has_missing = json_is_true(json, "has_missing");
        double direction = json_number(json, "direction", 0);
        number->direction = (direction > 0) - (direction < 0);
        read_scaling(parser, json, &number->center, &number->scale);
        read_knots(parser, json_text(json, "knots", ""), number);
    }
}

static void read_category(struct parser *parser, const cJSON *json)
{
    struct encoder *encoder = parser->encoder;
    struct category_feature *category = &encoder->categories[encoder->category_count++];
    struct text_list texts = read_texts(parser, json, "levels");
    const cJSON *codes = read_list(parser, json, "codes");
    category->input = encoder->input_count;
    /* Only the missing and the unknown code may lack a spelling. */
    category->level_count = read_below(parser, json, "level_count", texts.count + 3);
    int count = category->level_count;
    category->unknown_code = (uint32_t)read_below(parser, json, "unknown_code", count);
    category->missing_code = (uint32_t)read_below(parser, json, "missing_code", count);
    category->levels = ARENA_NEW(&encoder->arena, struct level, (size_t)texts.count);
    require(parser, cJSON_GetArraySize(codes) == texts.count, "codes");
    if (!is_sound(parser))
        return;
    const cJSON *code = NULL;
    cJSON_ArrayForEach (code, codes) {
        struct level *level = &category->levels[category->spelling_count];
        level->text = texts.items[category->spelling_count++];
        level->code = (uint32_t)read_index(parser, code, count, "codes");
    }
}

static void read_bag(struct parser *parser, const cJSON *json, bool is_text)
{
    struct encoder *encoder = parser->encoder;
    struct bag_feature *bag = &encoder->bags[encoder->bag_count++];
    *bag = (struct bag_feature){.input = encoder->input_count, .is_text = is_text};
    adanet_status status = bag_read(json, bag);
    encoder->arena.failed |= status == ADANET_ERR_NOMEM;
    require(parser, status == ADANET_OK, "bag");
}

static struct image_shape read_shape(struct parser *parser, const cJSON *json)
{
    struct image_shape shape = {read_below(parser, json, "height", MAX_IMAGE_SIDE + 1),
                                read_below(parser, json, "width", MAX_IMAGE_SIDE + 1),
                                read_below(parser, json, "channels", 5)};
    bool fits = image_shape_check(shape.height, shape.width, shape.channels, NULL) == ADANET_OK;
    return require(parser, fits, "image") ? shape : (struct image_shape){1, 1, 1};
}

static void read_image(struct parser *parser, const cJSON *json)
{
    struct encoder *encoder = parser->encoder;
    require(parser, encoder->image.channels == 0, "image");
    struct image_shape shape = encoder->image = read_shape(parser, json);
    require(parser,
            shape.channels <= MAX_COLOURS && image_pixels(shape) <= MAX_IMAGE_SIZE * MAX_IMAGE_SIZE,
            "image");
    if (json_get(json, "raw"))
        encoder->raw_image = read_shape(parser, json_get(json, "raw"));
    struct pixel_range range = {json_number(json, "black", NAN), json_number(json, "white", NAN)};
    require(parser, range.low < range.high && isfinite(range.high - range.low), "white");
    encoder->pixel_range = range;
}

static size_t read_spaces(struct parser *parser, const cJSON *json, const char *key)
{
    return json_get(json, key) ? (size_t)read_below(parser, json, key, MAX_PADDING + 1) : 0;
}

static void read_column(struct parser *parser, const cJSON *json, struct table_column *column)
{
    column->name = read_text(parser, json_get(json, "name"), "name");
    column->type = (enum column_type)read_choice(parser, json, "type", column_type_names);
    column->role = (enum column_role)read_choice(parser, json, "role", column_role_names);
    column->conventions.decimal = json_is_true(json, "decimal_comma") ? ',' : '.';
    column->conventions.order =
        (enum date_order)read_choice(parser, json, "date_order", date_order_names);
    const char *unit = json_text(json, "unit", "");
    require(parser, memccpy(column->conventions.unit, unit, '\0', UNIT_SIZE) != NULL, "unit");
    if (json_get(json, "first_year"))
        column->conventions.first_year = read_below(parser, json, "first_year", 10000);
    column->order_is_assumed = json_is_true(json, "date_order_assumed");
    column->has_percentages = json_is_true(json, "percentages");
    column->is_complete = json_is_true(json, "complete");
    column->padding.before = read_spaces(parser, json, "spaces_before");
    column->padding.after = read_spaces(parser, json, "spaces_after");
    if (column->role != ROLE_INPUT || !require(parser, column->type != COLUMN_IGNORED, "type"))
        return;
    const cJSON *category = json_get(json, "category");
    const cJSON *bag = json_get(json, "bag");
    if (column->type == COLUMN_IMAGE)
        read_image(parser, json_get(json, "image"));
    if (column->type == COLUMN_NUMERIC || column->type == COLUMN_DATETIME ||
        (column->type == COLUMN_IMAGE && json_is_given(json, "numbers")))
        read_numbers(parser, read_list(parser, json, "numbers"), column->type);
    if (column->type == COLUMN_CATEGORICAL || (column->type == COLUMN_NUMERIC && category))
        read_category(parser, category);
    if (column->type == COLUMN_TEXT || column->type == COLUMN_SPARSE ||
        (column->type == COLUMN_CATEGORICAL && bag))
        read_bag(parser, bag, column->type != COLUMN_SPARSE);
    parser->encoder->input_count++;
}

static void read_target(struct parser *parser, const cJSON *json, bool *is_taken)
{
    struct encoder *encoder = parser->encoder;
    struct target *target = &encoder->targets[encoder->target_count++];
    struct text_list labels = read_texts(parser, json, "labels");
    target->labels = labels.items;
    target->label_count = labels.count;
    target->kind = (enum task_kind)read_choice(parser, json, "kind", task_kind_names);
    require(parser,
            target->kind == TASK_REGRESSION || target->kind == TASK_BINARY ||
                target->kind == TASK_MULTICLASS,
            "kind");
    target->column = read_below(parser, json, "column", encoder->column_count);
    read_scaling(parser, json, &target->center, &target->scale);
    target->never_negative = json_is_true(json, "never_negative");
    int most = target->kind == TASK_MULTICLASS ? MAX_CLASSES : 2;
    require(parser,
            !target_has_labels(target) ? labels.count == 0
                                       : labels.count >= 2 && labels.count <= most,
            "labels");
    require(parser,
            encoder->columns[target->column].role == ROLE_TARGET && !is_taken[target->column],
            "column");
    is_taken[target->column] = true;
}

static void read_encoder(struct parser *parser, const cJSON *json)
{
    struct encoder *encoder = parser->encoder;
    struct arena *arena = &encoder->arena;
    const cJSON *columns = read_list(parser, json, "columns");
    const cJSON *targets = read_list(parser, json, "targets");
    const cJSON *item = NULL;
    size_t column_count = (size_t)cJSON_GetArraySize(columns);
    size_t target_count = (size_t)cJSON_GetArraySize(targets);
    size_t number_count = 0;
    if (!require(parser, column_count >= 2 && column_count <= MAX_COLUMNS, "columns"))
        return;
    cJSON_ArrayForEach (item, columns)
        number_count += (size_t)cJSON_GetArraySize(json_get(item, "numbers"));
    encoder->columns = ARENA_NEW(arena, struct table_column, column_count);
    encoder->numbers = ARENA_NEW(arena, struct number_feature, number_count);
    encoder->categories = ARENA_NEW(arena, struct category_feature, column_count);
    encoder->bags = ARENA_NEW(arena, struct bag_feature, column_count);
    encoder->targets = ARENA_NEW(arena, struct target, target_count);
    bool *is_taken = ARENA_NEW(arena, bool, column_count);
    struct text_list missing = read_texts(parser, json, "missing");
    if (!is_sound(parser))
        return;
    encoder->has_header = json_is_true(json, "header");
    encoder->missing = missing_values_join(missing, (struct text_list){0}, arena);
    encoder->is_format_1 = !json_is_true(json, "as_written");
    size_t target_columns = 0, pixels = 0;
    cJSON_ArrayForEach (item, columns) {
        struct table_column *column = &encoder->columns[encoder->column_count++];
        read_column(parser, item, column);
        target_columns += column->role == ROLE_TARGET;
        pixels += column->role == ROLE_PIXEL;
    }
    cJSON_ArrayForEach (item, targets)
        read_target(parser, item, is_taken);
    require(parser, pixels == 0 || pixels + 1 == image_size(encoder->raw_image), "raw");
    require(parser, encoder->input_count > 0, "columns");
    require(parser, target_count > 0 && target_count == target_columns, "targets");
    require(parser,
            !json_get(json, "series") ||
                (target_count == 1 && !target_has_labels(encoder->targets)),
            "series");
}

adanet_status encoder_from_json(const cJSON *json, struct encoder **out, adanet_error *err)
{
    struct parser parser = {NEW(struct encoder, 1), NULL};
    *out = NULL;
    if (!parser.encoder)
        return fail_memory(err);
    read_encoder(&parser, json);
    adanet_status status =
        parser.fault && !parser.encoder->arena.failed
            ? fail(err, ADANET_ERR_DATA, "the encoder is damaged: bad \"%s\"", parser.fault)
            : encoder_link(parser.encoder, err);
    if (status == ADANET_OK && json_get(json, "series"))
        status = series_layout_read(json_get(json, "series"), &parser.encoder->arena,
                                    &parser.encoder->series, err);
    if (status == ADANET_OK)
        *out = parser.encoder;
    else
        encoder_free(parser.encoder);
    return status;
}
