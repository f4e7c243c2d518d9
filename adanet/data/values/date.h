/* Dates and times in their common spellings. */
#pragma once

#include "adanet/data/values/span.h"

/* How three numbers such as 10.03.04 are read. */
enum date_order { ORDER_MDY, ORDER_DMY, ORDER_YMD, ORDER_CLOCK, ORDER_COUNT };
enum { ANY_ORDER = (1 << ORDER_COUNT) - 1 };
enum { SECONDS_PER_DAY = 86400 };
extern const char *const date_order_names[];

static inline bool order_ends_with_year(enum date_order order)
{
    return order == ORDER_MDY || order == ORDER_DMY;
}

struct date {
    double seconds; /* on the clock as written: from the start of 1970, or midnight for a time */
    int zone;       /* the seconds by which that clock is said to lead UTC */
    bool has_short_year;
};

/* A two-digit year is one of the hundred from `first_year`, or from this if that is 0. */
enum { USUAL_FIRST_YEAR = 1969 };

/* Gives the set of orders (1 << order) that can read the text; none if it is no date or time. The
 * date follows `preferred` if that is in the set, and else the set's first. */
unsigned date_read(struct span span, enum date_order preferred, int first_year, struct date *out);

/* The seconds of 20180304, 201803, 20180304180500 or a spreadsheet's count of days; else NaN. */
double date_of_number(double number);

/* Of a date that date_read() can give. */
int date_year(double seconds);

/* The numbers that a date gives to networks. A numeric column has only the first. */
enum date_part {
    PART_VALUE,   /* the seconds themselves */
    PART_MONTH,   /* 1 to 12, by the Gregorian calendar */
    PART_DAY,     /* 1 to 31 */
    PART_WEEKDAY, /* (floor(seconds / 86400) + 3) mod 7, so 0 for Monday */
    PART_HOUR,    /* (seconds mod 86400) / 3600, with its fraction */
    PART_COUNT
};
extern const char *const date_part_names[];

/* NaN for a part of a date that no calendar reaches. */
double date_part_of(double seconds, enum date_part part);

/* ISO 8601, without the time at midnight and without the day for a time alone. */
enum { DATE_TEXT_SIZE = 32 };
const char *date_text(double seconds, bool time_alone, char out[DATE_TEXT_SIZE]);
