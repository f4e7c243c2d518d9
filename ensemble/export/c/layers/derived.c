#include "ensemble/export/c/layers/derived.h"

#include "ensemble/export/c/literals.h"

enum { BODY = 8, PER_LINE = 6 };

static const char *const kind_names[FORMULA_KIND_COUNT] = {
    "NONE",    "NUMBER", "DIFFERENCE", "SUM",       "RATIO",
    "PRODUCT", "EQUAL",  "DEVIATION",  "FREQUENCY", "TARGET"};

static const char column_type[] = "static const struct column {\n"
                                  "    int kind, numbers; /* those of its features come first */\n"
                                  "    long features[2], stride, first_statistic;\n"
                                  "    float center, gain;\n"
                                  "    double units[2][2]; /* each number's centre and scale */\n"
                                  "} columns[][WIDTH] = {";

static const char derived_code[] =
    "for (int j = 0; j < WIDTH; j++) {\n"
    "    const struct column *column = &columns[fold][j];\n"
    "    const long *features = column->features;\n"
    "    if (column->kind == NONE)\n"
    "        continue;\n"
    "    float x[2] = {0}, statistic = 0;\n"
    "    double own[2] = {0}, slacks = 0; /* within its slack, a number is 0 or equal to another "
    "*/\n"
    "    for (int i = 0; i < column->numbers; i++) {\n"
    "        x[i] = row->missing[features[i]] != 0 ? NAN : row->numbers[features[i]];\n"
    "        double distance = x[i] * column->units[i][1], slack = fabs(distance) * slack_share;\n"
    "        own[i] = distance + column->units[i][0];\n"
    "        own[i] = fabs(own[i]) <= slack ? 0 : own[i];\n"
    "        slacks += slack;\n"
    "    }\n"
    "    if (column->numbers < 2) {\n"
    "        long long cell = column->stride ? row->codes[features[0]] : 0;\n"
    "        cell = (cell * column->stride + row->codes[features[1]]) % CELLS;\n"
    "        statistic = statistics[column->first_statistic + cell];\n"
    "    }\n"
    "    double a = own[0], b = fabs(own[1] - a) <= slacks ? a : own[1];\n"
    "    float value = column->kind == NUMBER       ? x[0]\n"
    "                  : column->kind == DIFFERENCE ? (float)(a - b)\n"
    "                  : column->kind == SUM        ? (float)(a + b)\n"
    "                  : column->kind == RATIO      ? (float)(a / b)\n"
    "                  : column->kind == PRODUCT    ? (float)(a * b)\n"
    "                  : column->kind == EQUAL      ? (float)(a == b)\n"
    "                  : column->kind == DEVIATION  ? x[0] - statistic\n"
    "                                               : statistic;\n"
    "    float z = (value - column->center) * column->gain;\n"
    "    z = rintf(z / (1 + fabsf(z) / limit) * steps) / steps;\n"
    "    out[j] = isnan(z) ? fill : z;\n"
    "}";

static void add_column(struct buffer *out, const struct encoder *encoder,
                       struct derived_column column, size_t first_statistic)
{
    struct formula formula = column.formula;
    int numbers = formula.kind == FORMULA_NONE ? 0 : formula_number_count(formula.kind);
    buffer_printf(out, "                {%s, %d, {%d, %d}, %u, %zu, %s, %s, {",
                  kind_names[formula.kind], numbers, formula.features[0], formula.features[1],
                  formula_cells(encoder, formula).stride, first_statistic,
                  c_float(column.center).text, c_float(column.gain).text);
    for (int i = 0; i < numbers; i++) {
        const struct number_feature *number = &encoder->numbers[formula.features[i]];
        buffer_printf(out, "%s{%s, %s}", i ? ", " : "", c_double(number->center).text,
                      c_double(number->scale).text);
    }
    buffer_add_text(out, numbers ? "}},\n" : "{0}}},\n");
}

/* Only the statistics in use are written, fold after fold. */
static void declare_tables(struct buffer *out, const struct member *member)
{
    const struct derived *derived = member->plan->derived;
    struct buffer statistics = {0};
    size_t written = 0;
    c_lines(out, column_type, BODY);
    for (int fold = 0; fold < member->fold_count; fold++) {
        const float *parameters = member->parameters[fold];
        buffer_add_text(out, "            {\n");
        for (int c = 0; c < derived->width; c++) {
            struct derived_column column = derived_column_at(derived, parameters, c);
            const float *own = parameters + derived->statistics_offset + column.first_statistic;
            add_column(out, derived->encoder, column, written);
            for (size_t i = 0; i < formula_cells(derived->encoder, column.formula).count; i++) {
                c_next_item(&statistics, written++, PER_LINE, BODY + 4);
                buffer_add_text(&statistics, own[i] == 0 ? "0" : c_float(own[i]).text);
            }
        }
        buffer_add_text(out, "            },\n");
    }
    out->failed |= statistics.failed;
    buffer_printf(out, "        };\n        static const float statistics[] = {%s};\n",
                  statistics.size > 0 ? statistics.data : "0");
    buffer_free(&statistics);
}

void c_derived(struct buffer *out, const struct member *member, int layer)
{
    const struct derived *derived = member->plan->derived;
    buffer_add_text(out, "    {\n        enum {");
    for (int kind = 0; kind < FORMULA_KIND_COUNT; kind++)
        buffer_printf(out, "%s %s", kind ? "," : "", kind_names[kind]);
    buffer_printf(out,
                  " };\n"
                  "        enum { WIDTH = %d, CELLS = %d };\n"
                  "        const double slack_share = %s;\n"
                  "        const float limit = %s, steps = %s, fill = %s;\n"
                  "        float *out = layer_%d;\n",
                  derived->width, MAX_CELLS, c_double(ENCODING_SLACK).text,
                  c_float(DERIVED_LIMIT).text, c_float(DERIVED_STEPS).text,
                  c_float(derived->fill).text, layer);
    declare_tables(out, member);
    c_lines(out, derived_code, BODY);
    buffer_add_text(out, "    }\n");
}
