#include "adanet/data/values/number.h"

#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <utf8proc.h>

#include "adanet/base/memory.h"

enum { EXACT_DIGITS = 19, MAX_DIGITS = 400, MAX_EXPONENT = 100000 };

/* Every power of ten that a double holds exactly. */
static const double POWERS[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};

/* digits * 10^exponent, where one operation on exact operands gives it. */
static bool scale_exactly(uint64_t digits, int exponent, double *out)
{
    if (abs(exponent) >= (int)COUNT_OF(POWERS))
        return false;
    double power = POWERS[abs(exponent)];
    if (digits <= UINT64_C(1) << DBL_MANT_DIG) {
        double exact = (double)(int64_t)digits;
        *out = exponent < 0 ? exact / power : exact * power;
        return true;
    }
    /* Rounding twice goes wrong only if the wide result lies halfway between two doubles. */
    long double wide = exponent < 0 ? (long double)digits / power : (long double)digits * power;
    *out = (double)wide;
    long double mirrored = wide + (wide - *out);
    return LDBL_MANT_DIG >= 64 && (wide == *out || mirrored != (double)mirrored);
}

static const char *add_digits(const char *at, uint64_t *digits)
{
    uint64_t value = *digits;
    for (; is_digit(*at); at++)
        value = value * 10 + (uint64_t)(*at - '0');
    *digits = value;
    return at;
}

/* Takes an exponent such as e-5, if there is one. */
static int take_exponent(struct span *span)
{
    struct span rest = *span;
    if (!span_take(&rest, "e"))
        return 0;
    int sign = span_take(&rest, "-") ? -1 : 1;
    if (sign > 0)
        span_take(&rest, "+");
    int exponent = 0;
    for (; rest.size > 0 && is_digit(*rest.text); *span = rest) {
        exponent = MIN(exponent * 10 + (*rest.text - '0'), MAX_EXPONENT);
        rest.text++;
        rest.size--;
    }
    return sign * exponent;
}

bool number_read_plain(const char *text, struct number *out)
{
    static const double signs[] = {1, -1}; /* a branch on the sign would be a coin toss */
    bool negative = *text == '-';
    const char *start = text + negative;
    uint64_t digits = 0;
    const char *at = add_digits(start, &digits);
    ptrdiff_t whole = at - start;
    ptrdiff_t decimals = 0;
    out->form = FORM_PLAIN;
    out->has_unit = false;
    if (*at == '.') {
        const char *fraction = at + 1;
        at = add_digits(fraction, &digits);
        decimals = at - fraction;
        bool may_be_thousands = (decimals == 3) & (whole >= 1) & (whole <= 3) & (*start != '0');
        out->form = may_be_thousands ? FORM_LONE_POINT : FORM_POINT;
    }
    if (whole + decimals == 0 || whole + decimals > EXACT_DIGITS + (*start == '0'))
        return false;
    int exponent = (int)-decimals;
    if (*at) {
        struct span rest = span_of(at);
        exponent += take_exponent(&rest);
        if (rest.size > 0)
            return false;
        out->form = decimals > 0 ? FORM_POINT : FORM_PLAIN;
    }
    if (!scale_exactly(digits, exponent, &out->value))
        return false;
    out->value *= signs[negative];
    return true;
}

/* The digits of a number, and how marks divide them into runs. */
struct figures {
    char digits[MAX_DIGITS + 16];
    int count;
    int first_run, last_run, run_before_last;
    int marks;
    char first_mark, last_mark;
    bool irregular; /* the marks before the last one cannot be thousands separators */
};

/* Takes a mark between digits. Those that can only separate thousands become a space. */
static char take_mark(struct span *span, bool after_digits)
{
    if (span_take(span, "."))
        return '.';
    struct span rest = *span;
    char mark = span_take(&rest, ",") ? ',' : ' ';
    if (mark == ' ' && !span_take(&rest, "'") && !span_take(&rest, "\u2019"))
        span_skip_spaces(&rest);
    if (rest.size == span->size || rest.size == 0 || !is_digit(*rest.text) ||
        (mark == ' ' && !after_digits))
        return 0;
    *span = rest;
    return mark;
}

static void add_mark(struct figures *figures, char mark)
{
    if (figures->marks == 0) {
        figures->first_mark = mark;
        figures->first_run = figures->last_run;
    } else {
        /* India groups by two above the thousands. */
        bool grouped = figures->last_run == 3 || (figures->last_run == 2 && mark == ',');
        figures->irregular |= !grouped || figures->last_mark != figures->first_mark;
    }
    figures->marks++;
    figures->last_mark = mark;
    figures->run_before_last = figures->last_run;
    figures->last_run = 0;
}

static bool take_figures(struct span *span, struct figures *figures)
{
    while (span->size > 0 && figures->count < MAX_DIGITS && !figures->irregular) {
        if (is_digit(*span->text)) {
            figures->digits[figures->count++] = *span->text++;
            span->size--;
            figures->last_run++;
            continue;
        }
        char mark = take_mark(span, figures->count > 0);
        if (!mark)
            break;
        add_mark(figures, mark);
    }
    return figures->count > 0 && !figures->irregular;
}

/* Finds the form, and how many of the digits are decimals; -1 if the marks make no sense. */
static int count_decimals(const struct figures *figures, char decimal, bool has_exponent,
                          enum number_form *form)
{
    *form = FORM_PLAIN;
    if (figures->marks == 0)
        return 0;
    char mark = figures->last_mark;
    bool leads = figures->first_run >= 1 && figures->first_run <= 3 && figures->digits[0] != '0';
    bool groups = leads && mark == figures->first_mark && figures->last_run == 3 && !has_exponent;
    bool divides = mark != ' ' && (figures->marks == 1 || (leads && mark != figures->first_mark &&
                                                           figures->run_before_last == 3));
    if (groups && divides) {
        *form = mark == '.' ? FORM_LONE_POINT : FORM_LONE_COMMA;
        return mark == decimal ? 3 : 0;
    }
    if (!groups && !divides)
        return -1;
    if (mark != ' ')
        *form = (mark == '.') == divides ? FORM_POINT : FORM_COMMA;
    return divides ? figures->last_run : 0;
}

static double value_of(struct figures *figures, int exponent)
{
    double value = 0;
    uint64_t digits = 0;
    figures->digits[figures->count] = '\0';
    add_digits(figures->digits, &digits);
    if (figures->count <= EXACT_DIGITS && scale_exactly(digits, exponent, &value))
        return value;
    /* Without a decimal mark, strtod() reads alike in every locale. */
    (void)snprintf(figures->digits + figures->count, sizeof figures->digits - MAX_DIGITS, "e%d",
                   exponent);
    return strtod(figures->digits, NULL);
}

static bool take_unit(struct span *span)
{
    static const char *const units[] = {"%", "us$", "r$", "a$", "c$", "usd", "eur", "gbp", "chf"};
    utf8proc_int32_t symbol = 0;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)span->text, (utf8proc_ssize_t)span->size, &symbol);
    if (size <= 0 || is_digit(*span->text))
        return false;
    if (utf8proc_category(symbol) == UTF8PROC_CATEGORY_SC) {
        span->text += size;
        span->size -= (size_t)size;
        return true;
    }
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (span_take(span, units[i]))
            return true;
    return false;
}

/* What may stand around the digits. Accountants put a negative amount in brackets. */
struct trimmings {
    bool has_sign, negative, bracketed, has_unit;
};

static bool take_prefix(struct span *span, struct trimmings *seen)
{
    if (!seen->has_unit && take_unit(span)) {
        seen->has_unit = true;
        return true;
    }
    if (seen->has_sign)
        return false;
    seen->bracketed = span_take(span, "(");
    seen->negative = seen->bracketed || span_take(span, "-") || span_take(span, "\u2212");
    seen->has_sign = seen->negative || span_take(span, "+");
    return seen->has_sign;
}

static bool take_suffixes(struct span *span, struct trimmings *seen)
{
    bool closed = seen->bracketed && span_take(span, ")");
    span_skip_spaces(span);
    seen->has_unit = seen->has_unit || take_unit(span);
    if (seen->bracketed && !closed && !span_take(span, ")"))
        return false;
    return span->size == 0;
}

bool number_read(struct span span, char decimal, struct number *out)
{
    static const char *const infinities[] = {"inf", "infinity", "\u221e", "1.#inf", NULL};
    struct trimmings seen = {0};
    while (take_prefix(&span, &seen))
        span_skip_spaces(&span);
    *out = (struct number){.value = seen.negative ? -INFINITY : INFINITY};
    if (span_is_one_of(span, infinities))
        return true;

    struct figures figures = {0};
    if (!take_figures(&span, &figures))
        return false;
    size_t size_before = span.size;
    int exponent = take_exponent(&span);
    int decimals = count_decimals(&figures, decimal, span.size < size_before, &out->form);
    if (decimals < 0 || !take_suffixes(&span, &seen))
        return false;
    out->value = copysign(value_of(&figures, exponent - decimals), out->value);
    out->has_unit = seen.has_unit || seen.bracketed;
    return true;
}
