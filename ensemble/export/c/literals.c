#include "ensemble/export/c/literals.h"

#include <float.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

void c_text(struct buffer *out, const char *text)
{
    buffer_add_text(out, "\"");
    for (const unsigned char *c = (const unsigned char *)text; *c; c++) {
        /* '?' could start a trigraph, and '*' could start or end a comment. */
        if (*c < ' ' || *c > '~' || strchr("\"\\?*", *c))
            buffer_printf(out, "\\%03o", *c);
        else
            buffer_add(out, c, 1);
    }
    buffer_add_text(out, "\"");
}

static struct c_number literal(double value, const char *digits, const char *suffix)
{
    struct c_number number;
    if (isinf(value))
        snprintf(number.text, sizeof number.text, "%sINFINITY", value < 0 ? "-" : "");
    else
        snprintf(number.text, sizeof number.text, "%s%s%s", digits,
                 strpbrk(digits, ".e") ? "" : ".0", suffix);
    return number;
}

struct c_number c_float(float value)
{
    char digits[NUMBER_TEXT_SIZE];
    /* Subnormal weights add nothing but time. */
    return literal(value, text_of_float(fabsf(value) < FLT_MIN ? 0 : value, digits), "f");
}

struct c_number c_double(double value)
{
    char digits[NUMBER_TEXT_SIZE];
    return literal(value, text_of_double(value, digits), "");
}

void c_next_item(struct buffer *out, size_t index, size_t per_line, int indent)
{
    if (index > 0 && index % per_line == 0)
        buffer_printf(out, ",\n%*s", indent, "");
    else if (index > 0)
        buffer_add_text(out, ", ");
}

void c_floats(struct buffer *out, const float *values, size_t count, int indent)
{
    enum { PER_LINE = 6 };
    buffer_add_text(out, count ? "{" : "{0");
    for (size_t i = 0; values && i < count; i++) {
        c_next_item(out, i, PER_LINE, indent);
        buffer_add_text(out, c_float(values[i]).text);
    }
    buffer_add_text(out, "}");
}

void c_folds(struct buffer *out, float *const *folds, int fold_count, size_t offset, size_t count)
{
    buffer_printf(out, "[][%zu] = {\n", count ? count : 1);
    for (int fold = 0; fold < fold_count; fold++) {
        buffer_add_text(out, "    ");
        c_floats(out, folds[fold] + offset, count, 5);
        buffer_add_text(out, ",\n");
    }
    buffer_add_text(out, "};\n");
}

void c_lines(struct buffer *out, const char *code, int indent)
{
    while (*code) {
        int length = (int)strcspn(code, "\n");
        buffer_printf(out, "%*s%.*s\n", length ? indent : 0, "", length, code);
        code += length + (code[length] == '\n');
    }
}
