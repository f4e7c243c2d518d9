/* The encoder as C. Only what the table needs is written, so that nothing goes unused. */
#include "ensemble/export/c/encoder.h"

#include <math.h>

#include "ensemble/export/c/layers/bags.h"
#include "ensemble/export/c/literals.h"
#include "ensemble/export/spellings.h"

/* ---- Numbers ---- */

_Static_assert(PART_MONTH == 1 && PART_DAY == 2 && PART_WEEKDAY == 3 && PART_HOUR == 4 &&
                   PART_COUNT == 5,
               "date_code must know every part");

static const char date_code[] =
    "/* Part 0 is the seconds themselves; then come the month, day, weekday and hour. */\n"
    "static double date_part(double seconds, int part)\n"
    "{\n"
    "    double days = floor(seconds / 86400);\n"
    "    if (part == 0)\n"
    "        return seconds;\n"
    "    if (!(days >= -719468 && days < 1e8))\n"
    "        return NAN;\n"
    "    if (part == 4)\n"
    "        return (seconds - days * 86400) / 3600;\n"
    "    long day = ((long)days + 719468) % 146097; /* from 1 March, within 400 years */\n"
    "    if (part == 3)\n"
    "        return (double)((day + 2) % 7);\n"
    "    long year = (day - day / 1460 + day / 36524 - day / 146096) / 365;\n"
    "    day -= 365 * year + year / 4 - year / 100;\n"
    "    long from_march = (5 * day + 2) / 153;\n"
    "    return (double)(part == 1 ? (from_march + 2) % 12 : day - (153 * from_march + 2) / 5) + "
    "1;\n"
    "}\n\n";

static void add_missing_tests(struct buffer *out, const struct encoder *encoder,
                              const struct input_column *input, const char *condition)
{
    for (int i = 0; i < encoder->missing.texts.count; i++) {
        double missing = missing_value_of(encoder, input, i);
        if (!isnan(missing))
            buffer_printf(out, "    if (%s && value == %s)\n        return NAN;\n", condition,
                          c_double(missing).text);
    }
}

/* Numeric inputs share their missing values, but each input of dates has its own date order. */
static void add_number_reader(struct buffer *out, const struct encoder *encoder,
                              struct arena *arena)
{
    buffer_add_text(out, "/* `date` is the position of an input of dates, or -1. */\n"
                         "static double read_number(double value, int date)\n{\n"
                         "    (void)date;\n");
    add_missing_tests(out, encoder, &(struct input_column){.type = COLUMN_NUMERIC}, "date < 0");
    for (int i = 0; i < encoder->input_count; i++) {
        const char *condition = arena_printf(arena, "date == %d", i);
        if (condition && encoder->inputs[i].type == COLUMN_DATETIME)
            add_missing_tests(out, encoder, &encoder->inputs[i], condition);
    }
    buffer_add_text(out, "    return value;\n}\n\n");
}

static void add_numbers(struct buffer *out, const struct encoder *encoder, struct arena *arena)
{
    buffer_add_text(out, "static const struct number {\n"
                         "    int input, part; /* the part of a date, or -1 for a number */\n"
                         "    int has_missing;\n"
                         "    double center, scale;\n"
                         "    float least, greatest;\n"
                         "} numbers[] = {\n");
    for (int i = 0; i < encoder->number_count; i++) {
        const struct number_feature *number = &encoder->numbers[i];
        bool is_date = encoder->inputs[number->input].type == COLUMN_DATETIME;
        buffer_printf(out, "    {%d, %d, %d, %s, %s, %s, %s},\n", number->input,
                      is_date ? (int)number->part : -1, number->has_missing,
                      c_double(number->center).text, c_double(number->scale).text,
                      c_float(number_at_infinity(number, true)).text,
                      c_float(number_at_infinity(number, false)).text);
    }
    buffer_add_text(out, "};\n\n");
    add_number_reader(out, encoder, arena);
    buffer_add_text(out, date_code);
}

static void encode_numbers(struct buffer *out, const struct encoder *encoder)
{
    buffer_printf(out,
                  "    for (int i = 0; i < %d; i++) {\n"
                  "        const struct number *number = &numbers[i];\n"
                  "        double value = inputs[number->input].number;\n"
                  "        value = read_number(value, number->part < 0 ? -1 : number->input);\n"
                  "        value = number->part < 0 ? value : date_part(value, number->part);\n"
                  "        double x = isnan(value) ? 0 : (value - number->center) / "
                  "number->scale;\n"
                  "        if (fabs(value) > %s)\n"
                  "            x = value < 0 ? number->least : number->greatest;\n"
                  "        x = copysign(fmin(fabs(x), %s), x);\n"
                  "        row->numbers[i] = (float)x;\n"
                  "        row->squashed[i] = (float)(x / sqrt(1 + x * x / 9));\n"
                  "        row->missing[i] = isnan(value) ? 1 : 0;\n"
                  "    }\n",
                  encoder->number_count, c_double(LARGEST_NUMBER).text,
                  c_double(LARGEST_ENCODED).text);
}

/* ---- Categories ---- */

static const char lookup_code[] =
    "/* As strcmp(), with `text` trimmed. */\n"
    "static int compare_trimmed(const char *text, const char *spelling)\n"
    "{\n"
    "    while (*text && (unsigned char)*text <= ' ')\n"
    "        text++;\n"
    "    size_t size = strlen(text);\n"
    "    while (size > 0 && (unsigned char)text[size - 1] <= ' ')\n"
    "        size--;\n"
    "    int order = strncmp(text, spelling, size);\n"
    "    return order ? order : -(spelling[size] != 0);\n"
    "}\n\n"
    "static long find_code(const struct category *category, const char *text, double number)\n"
    "{\n"
    "    if (category->by_number ? isnan(number) : !text)\n"
    "        return category->missing_code;\n"
    "    for (long low = 0, high = category->spelling_count; low < high;) {\n"
    "        long middle = low + (high - low) / 2;\n"
    "        const struct spelling *spelling = &category->spellings[middle];\n"
    "        int order = category->by_number\n"
    "                        ? (number > spelling->number) - (number < spelling->number)\n"
    "                        : compare_trimmed(text, spelling->text);\n"
    "        if (order == 0)\n"
    "            return spelling->code;\n"
    "        if (order < 0)\n"
    "            high = middle;\n"
    "        else\n"
    "            low = middle + 1;\n"
    "    }\n"
    "    return category->unknown_code;\n"
    "}\n\n";

static void add_spellings(struct buffer *out, const struct encoder *encoder, int index,
                          struct arena *arena)
{
    const struct category_feature *category = &encoder->categories[index];
    size_t count;
    const struct spelling *spellings =
        spellings_of(encoder, category, (struct padding){0}, arena, &count);
    buffer_printf(out, "static const struct spelling spellings_%d[] = {\n", index);
    for (size_t i = 0; i < count; i++) {
        buffer_add_text(out, "    {");
        c_text(out, category->from_numbers ? "" : spellings[i].text);
        buffer_printf(out, ", %s, %u},\n",
                      category->from_numbers ? c_double(spellings[i].number).text : "0",
                      (unsigned)spellings[i].code);
    }
    buffer_printf(out, "%s};\nenum { SPELLINGS_%d = %zu };\n\n", count ? "" : "    {\"\", 0, 0},\n",
                  index, count);
}

static void add_categories(struct buffer *out, const struct encoder *encoder, struct arena *arena)
{
    buffer_add_text(out, "struct spelling {\n"
                         "    const char *text;\n"
                         "    double number;\n"
                         "    long code;\n"
                         "};\n\n");
    for (int i = 0; i < encoder->category_count; i++)
        add_spellings(out, encoder, i, arena);
    buffer_add_text(out, "static const struct category {\n"
                         "    int input, by_number, level_count;\n"
                         "    long missing_code, unknown_code, spelling_count;\n"
                         "    const struct spelling *spellings;\n"
                         "} categories[] = {\n");
    for (int i = 0; i < encoder->category_count; i++) {
        const struct category_feature *category = &encoder->categories[i];
        buffer_printf(out, "    {%d, %d, %d, %u, %u, SPELLINGS_%d, spellings_%d},\n",
                      category->input, category->from_numbers, category->level_count,
                      (unsigned)category->missing_code, (unsigned)category->unknown_code, i, i);
    }
    buffer_add_text(out, "};\n\n");
    buffer_add_text(out, lookup_code);
}

static void encode_categories(struct buffer *out, const struct encoder *encoder)
{
    buffer_printf(out,
                  "    for (int i = 0; i < %d; i++) {\n"
                  "        int input = categories[i].input;\n"
                  "        double number = categories[i].by_number ? %s : 0;\n"
                  "        row->codes[i] = find_code(&categories[i], inputs[input].text, number);\n"
                  "    }\n",
                  encoder->category_count,
                  encoder->number_count ? "read_number(inputs[input].number, -1)" : "0");
}

void c_encoder(struct buffer *out, struct export *export, const char *prefix)
{
    const struct encoder *encoder = export->model->context.encoder;
    buffer_add_text(out, "/* ---- The encoder ---- */\n\n"
                         "#if defined __FAST_MATH__ || defined _M_FP_FAST || \\\n"
                         "    (defined __FINITE_MATH_ONLY__ && __FINITE_MATH_ONLY__)\n"
                         "#error \"Fast math hides NaN: compile this file with -fno-fast-math\"\n"
                         "#endif\n\n");
    if (encoder->number_count > 0)
        add_numbers(out, encoder, &export->arena);
    if (encoder->category_count > 0)
        add_categories(out, encoder, &export->arena);
    if (encoder->bag_count > 0)
        c_bags(out, encoder, &export->arena);
    int numbers = MAX(encoder->number_count, 1);
    buffer_printf(out,
                  "struct row {\n"
                  "    float numbers[%d], squashed[%d], missing[%d];\n"
                  "    long codes[%d];\n"
                  "    const char *texts[%d];\n"
                  "    const unsigned char *pixels;\n"
                  "};\n\n"
                  "static void encode(const %s_value *inputs, struct row *row)\n{\n",
                  numbers, numbers, numbers, MAX(encoder->category_count, 1),
                  MAX(encoder->bag_count, 1), prefix);
    if (encoder->number_count > 0)
        encode_numbers(out, encoder);
    if (encoder->category_count > 0)
        encode_categories(out, encoder);
    if (encoder->bag_count > 0)
        buffer_printf(out,
                      "    (void)add_bag; /* which perhaps no member calls */\n"
                      "    for (int i = 0; i < %d; i++) {\n"
                      "        const char *text = inputs[bags[i].input].text;\n"
                      "        row->texts[i] = text ? text : \"\";\n"
                      "    }\n",
                      encoder->bag_count);
    if (encoder_gives_pixels(encoder))
        buffer_printf(out, "    row->pixels = inputs[%td].pixels;\n",
                      encoder_image_input(encoder) - encoder->inputs);
    buffer_add_text(out, "}\n\n");
}
