#include "adanet/data/values/period.h"

#include <math.h>
#include <time.h>

#include "adanet/data/values/date.h"

enum { DAY = SECONDS_PER_DAY, WEEK = 7 * DAY };

/* 0 unless there are from `fewest` to `most` digits. */
static int take_number(struct span *text, int fewest, int most)
{
    int value = 0, count = 0;
    for (; text->size > 0 && is_digit(*text->text) && count < most; text->size--, count++)
        value = 10 * value + (*text->text++ - '0');
    return count >= fewest ? value : 0;
}

static void skip_separator(struct span *text)
{
    (void)(span_take(text, "-") || span_take(text, "/") || span_take(text, " "));
}

static double month_start(int year, int month)
{
    struct tm first = {.tm_year = year - 1900, .tm_mon = month - 1, .tm_mday = 1};
    return month <= 12 ? (double)timegm(&first) : NAN;
}

/* A year's first week has its 4th of January. */
static double first_monday(int year)
{
    double fourth = month_start(year, 1) + 3 * DAY;
    return fourth - DAY * date_part_of(fourth, PART_WEEKDAY);
}

double period_start(struct span text)
{
    int year = take_number(&text, 4, 4);
    skip_separator(&text);
    bool is_quarter = span_take(&text, "q"), is_week = !is_quarter && span_take(&text, "w");
    if (!is_quarter && !is_week && !span_take(&text, "m"))
        return NAN;
    int number = take_number(&text, 1, 2);
    if (year == 0) {
        skip_separator(&text);
        year = take_number(&text, 4, 4);
    }
    if (text.size > 0 || year < 1000 || number == 0)
        return NAN;
    if (!is_week)
        return month_start(year, is_quarter ? 3 * number - 2 : number);
    double monday = first_monday(year) + (number - 1) * WEEK;
    return monday < first_monday(year + 1) ? monday : NAN;
}
