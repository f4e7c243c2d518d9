#include "adanet/data/values/number.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <utf8proc.h>

#include "adanet/base/memory.h"

enum { MAX_DIGITS = 400, MAX_EXPONENT = 100000, EXPONENT_SIZE = 16 };

/* Without a decimal mark, strtod() reads alike in every locale. `digits` has room for more. */
static double scale_exactly(char *digits, int count, int exponent)
{
    (void)snprintf(digits + count, EXPONENT_SIZE, "e%d", exponent);
    return strtod(digits, NULL);
}

/* Rounding twice errs only where the first result lies halfway between two doubles. */
double number_scale_widely(uint64_t digits, int exponent, double power)
{
    _Static_assert(LDBL_MANT_DIG >= 64, "a long double holds the digits");
    long double wide = exponent < 0 ? (long double)digits / power : (long double)digits * power;
    double nearest = (double)wide;
    long double beyond = wide + (wide - nearest);
    if (beyond != (double)beyond || wide == nearest)
        return nearest;
    char text[2 * EXACT_DIGITS + EXPONENT_SIZE];
    return scale_exactly(text, snprintf(text, sizeof text, "%" PRIu64, digits), exponent);
}

int number_take_exponent(struct span *span)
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

/* The digits of a number, and how marks divide them into runs. */
struct figures {
    char *digits;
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
    if (figures->marks == 0 && !has_exponent)
        *form = number_whole_form(figures->digits, figures->count);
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
    uint64_t digits = 0;
    for (int i = 0; i < figures->count; i++)
        digits = digits * 10 + (uint64_t)(figures->digits[i] - '0');
    if (figures->count <= EXACT_DIGITS && exponent >= -EXACT_EXPONENT && exponent <= EXACT_EXPONENT)
        return number_scale(digits, exponent);
    return scale_exactly(figures->digits, figures->count, exponent);
}

static enum number_unit take_unit(struct span *span, struct span *text)
{
    static const char *const currencies[][2] = {{"us$", "$"},      {"usd", "$"},  {"eur", "\u20ac"},
                                                {"gbp", "\u00a3"}, {"r$", "r$"},  {"a$", "a$"},
                                                {"c$", "c$"},      {"chf", "chf"}};
    if (span_take(span, "%"))
        return UNIT_PERCENT;
    utf8proc_int32_t symbol = 0;
    utf8proc_ssize_t size =
        utf8proc_iterate((const uint8_t *)span->text, (utf8proc_ssize_t)span->size, &symbol);
    if (size <= 0)
        return UNIT_NONE;
    if (utf8proc_category(symbol) == UTF8PROC_CATEGORY_SC) {
        *text = (struct span){span->text, (size_t)size};
        *span = (struct span){span->text + size, span->size - (size_t)size};
        return UNIT_MONEY;
    }
    for (size_t i = 0; i < COUNT_OF(currencies); i++) {
        if (span_take(span, currencies[i][0])) {
            *text = span_of(currencies[i][1]);
            return UNIT_MONEY;
        }
    }
    return UNIT_NONE;
}

/* What may stand around the digits. Accountants put a negative amount in brackets. */
struct trimmings {
    bool has_sign, negative, bracketed;
    enum number_unit unit;
    struct span unit_text;
};

static bool take_prefix(struct span *span, struct trimmings *seen)
{
    if (span->size == 0 || is_digit(*span->text))
        return false;
    if (!seen->unit && (seen->unit = take_unit(span, &seen->unit_text)))
        return true;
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
    if (!seen->unit)
        seen->unit = take_unit(span, &seen->unit_text);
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
    if (span.size > 0 && !is_digit(span.text[span.size - 1]) && span_is_one_of(span, infinities))
        return true;

    /* A spreadsheet's accounting format shows zero as "$ -". */
    if (span.size == 0 && seen.unit && seen.negative && !seen.bracketed) {
        *out = (struct number){.unit = seen.unit, .unit_text = seen.unit_text};
        return true;
    }

    char digits[MAX_DIGITS + EXPONENT_SIZE];
    struct figures figures = {.digits = digits};
    if (!take_figures(&span, &figures))
        return false;
    size_t size_before = span.size;
    int exponent = number_take_exponent(&span);
    int decimals = count_decimals(&figures, decimal, span.size < size_before, &out->form);
    /* Ledgers put the sign last; without decimals, "2-" is likelier a grade. */
    if (decimals > 0 && !seen.has_sign && span_take(&span, "-"))
        out->value = -INFINITY;
    if (decimals < 0 || !take_suffixes(&span, &seen))
        return false;
    out->value = copysign(value_of(&figures, exponent - decimals), out->value);
    out->unit = seen.bracketed && !seen.unit ? UNIT_MONEY : seen.unit;
    out->unit_text = seen.unit_text;
    return true;
}

/* Takes a currency that is written as a word before its amount, as in Rs. 500. */
static bool take_currency(struct span *span, struct span *name)
{
    static const char *const names[] = {"rs",  "inr", "rp",  "idr", "jpy", "cny", "rmb", "cad",
                                        "aud", "aed", "zar", "kr",  "sek", "nok", "dkk", NULL};
    struct span rest = *span;
    *name = span_take_word(&rest);
    bool has_gap = span_take(&rest, ".") || span_take(&rest, " ");
    span_skip_spaces(&rest);
    if (name->text != span->text || !has_gap || !span_is_one_of(*name, names))
        return false;
    *span = rest;
    return true;
}

/* Takes the short word after a number off its end. */
static bool take_unit_word(struct span *number, struct span *name)
{
    struct span span = *number;
    size_t end = 0; /* of the digits before the first letter */
    for (size_t i = 0; i < span.size && !is_letter(span.text[i]); i++)
        end = is_digit(span.text[i]) ? i + 1 : end;
    struct span unit = {span.text + end, span.size - end};
    span_skip_spaces(&unit);
    if (end == 0 || unit.size == 0 || unit.size >= UNIT_SIZE ||
        !(is_letter(*unit.text) || *unit.text & 0x80 || *unit.text == '"'))
        return false;
    /* m2 and l/100km are units, and 5 ft 11 in is not. */
    for (size_t i = 0; i + 1 < unit.size && unit.text[i] != '/'; i++)
        if (is_digit(unit.text[i]))
            return false;
    number->size = end;
    *name = unit;
    return true;
}

bool number_read_measure(struct span span, char decimal, struct number *out)
{
    struct span unit;
    if (number_read(span, decimal, out))
        return true;
    if (!(take_unit_word(&span, &unit) || take_currency(&span, &unit)) ||
        !number_read(span, decimal, out) || out->unit)
        return false;
    out->unit = UNIT_WORD;
    out->unit_text = unit;
    return true;
}

const char *number_unit_name(const struct number *number, char out[UNIT_SIZE])
{
    struct span text = number->unit_text;
    text.size = MIN(text.size, UNIT_SIZE - 1);
    text.size -= text.size > 3 && lower_case(text.text[text.size - 1]) == 's';
    for (size_t i = 0; i < text.size; i++)
        out[i] = lower_case(text.text[i]);
    out[text.size] = '\0';
    if (text.size > 0 && *text.text == 'M' && text.size <= 3) /* mega is not milli */
        *out = 'M';
    return out;
}
