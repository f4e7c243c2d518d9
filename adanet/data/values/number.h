/* Numbers as people write them. Values are correctly rounded, whatever the locale. */
#pragma once

#include <float.h>
#include <stdint.h>

#include "adanet/data/values/span.h"

/* What a number's spelling says about the decimal mark of its column. */
enum number_form {
    FORM_PLAIN,      /* 12, 1 234 */
    FORM_POINT,      /* 1.5, 1,234.5, 1,234,567 */
    FORM_COMMA,      /* 1,5, 1.234,5, 1.234.567 */
    FORM_LONE_POINT, /* 1.234, which has two readings */
    FORM_LONE_COMMA, /* 1,234, likewise */
    FORM_PADDED,     /* 0117, as codes are written */
    FORM_LONG,       /* more digits than a double tells apart, likewise */
    FORM_COUNT
};

/* The form of a number that is nothing but `count` digits. */
static inline enum number_form number_whole_form(const char *digits, long count)
{
    if ((*digits == '0') & (count > 1))
        return FORM_PADDED;
    return count > DBL_DIG ? FORM_LONG : FORM_PLAIN;
}

enum number_unit { UNIT_NONE, UNIT_MONEY, UNIT_PERCENT, UNIT_WORD };

struct number {
    double value;
    enum number_form form;
    enum number_unit unit;
    struct span unit_text; /* of money or a word; a currency's sign stands for its code */
};

/* Any spelling. `decimal`, a point or a comma, settles the two forms that have two readings. */
bool number_read(struct span span, char decimal, struct number *out);

/* Also a number before a short word, such as 1650 cc, or after a currency, such as Rs. 500. */
bool number_read_measure(struct span span, char decimal, struct number *out);

/* One name for the spellings of a unit, such as Years and year; empty for none and for percent. */
enum { UNIT_SIZE = 16 };
const char *number_unit_name(const struct number *number, char out[UNIT_SIZE]);

/* Takes an exponent such as e-5, if there is one. */
int number_take_exponent(struct span *span);

enum {
    EXACT_DIGITS = 19,   /* as many as 64 bits hold */
    EXACT_EXPONENT = 22, /* the last power of ten that a double holds */
};

/* For more digits than a double holds. `power` is 10^|exponent|. */
double number_scale_widely(uint64_t digits, int exponent, double power);

/* digits * 10^exponent, for an exponent within EXACT_EXPONENT of 0. */
static inline double number_scale(uint64_t digits, int exponent)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                    1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                    1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    if (digits > UINT64_C(1) << DBL_MANT_DIG)
        return number_scale_widely(digits, exponent, powers[exponent < 0 ? -exponent : exponent]);
    double exact = (double)(int64_t)digits;
    return exponent <= 0 ? exact / powers[-exponent] : exact * powers[exponent];
}
