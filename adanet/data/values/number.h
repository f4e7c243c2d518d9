/* Numbers as people write them. Values are correctly rounded, whatever the locale. */
#pragma once

#include "adanet/data/values/span.h"

/* What a number's spelling says about the decimal mark of its column. */
enum number_form {
    FORM_PLAIN,      /* 12, 1 234 */
    FORM_POINT,      /* 1.5, 1,234.5, 1,234,567 */
    FORM_COMMA,      /* 1,5, 1.234,5, 1.234.567 */
    FORM_LONE_POINT, /* 1.234, which has two readings */
    FORM_LONE_COMMA, /* 1,234, likewise */
    FORM_COUNT
};

struct number {
    double value;
    enum number_form form;
    bool has_unit; /* a currency or a percent sign */
};

/* The quick way, for a whole text such as -12.5e3 where the decimal mark is a point. */
bool number_read_plain(const char *text, struct number *out);

/* Any spelling. `decimal`, a point or a comma, settles the two forms that have two readings. */
bool number_read(struct span span, char decimal, struct number *out);
