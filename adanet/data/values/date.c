#include "adanet/data/values/date.h"

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>

const char *const date_order_names[] = {"mdy", "dmy", "ymd", "hms", NULL};
const char *const date_part_names[] = {"value", "month", "day", "weekday", "hour", NULL};

enum { DAY = SECONDS_PER_DAY, HOUR = 3600, TM_FIRST_YEAR = 1900 };

/* Both conversions ask about noon, so that a system which counts leap seconds gives the same day.
 */
static struct tm calendar_day(double seconds)
{
    struct tm day = {0};
    gmtime_r(&(time_t){(time_t)floor(seconds / DAY) * DAY + DAY / 2}, &day);
    return day;
}

/* NaN if there is no such day. */
static double midnight_of(int year, int month, int day)
{
    if (month < 1 || month > 12 || day > 31)
        return NAN;
    struct tm noon = {
        .tm_year = year - TM_FIRST_YEAR, .tm_mon = month - 1, .tm_mday = day, .tm_hour = 12};
    double seconds = (double)timegm(&noon);
    return noon.tm_mday == day ? floor(seconds / DAY) * DAY : NAN;
}

/* A run of digits, or a month's name, which has no digits. */
struct piece {
    int value, digits;
};

static bool take_digits(struct span *span, int most, struct piece *out)
{
    *out = (struct piece){0};
    for (; span->size > 0 && is_digit(*span->text) && out->digits < most; span->size--) {
        out->value = out->value * 10 + (*span->text++ - '0');
        out->digits++;
    }
    return out->digits > 0;
}

/* Takes one of `names`, whole or cut to three letters or more; gives its position from 1, or 0. */
static int take_name(struct span *span, const char *const *names)
{
    size_t size = 0;
    while (size < span->size && is_letter(span->text[size]))
        size++;
    for (int i = 0; size >= 3 && names[i]; i++) {
        size_t same = 0;
        while (same < size && lower_case(span->text[same]) == names[i][same])
            same++;
        if (same == size) {
            *span = (struct span){span->text + size, span->size - size};
            return i + 1;
        }
    }
    return 0;
}

static bool take_piece(struct span *span, struct piece *out)
{
    static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                         "june",     "july",     "august", "september", "october",
                                         "november", "december", NULL};
    if (!take_digits(span, 4, out)) {
        out->value = take_name(span, months);
        return out->value > 0;
    }
    (void)(span_take(span, "st") || span_take(span, "nd") || span_take(span, "rd") ||
           span_take(span, "th"));
    return span->size == 0 || !is_digit(*span->text);
}

/* Takes what stands between two pieces, and gives its first character. */
static char take_separator(struct span *span)
{
    char first = (char)(span->size > 0 ? *span->text : 0);
    size_t size = span->size;
    (void)(span_take(span, "-") || span_take(span, "/") || span_take(span, "."));
    span_take(span, ",");
    span_skip_spaces(span);
    return (char)(span->size < size ? first : 0);
}

/* Takes a zone such as Z or +02:00, and gives its lead over UTC. */
static int take_zone(struct span *span)
{
    span_skip_spaces(span);
    (void)(span_take(span, "z") || span_take(span, "utc") || span_take(span, "gmt"));
    struct span rest = *span;
    int sign = span_take(&rest, "-") ? -1 : span_take(&rest, "+");
    struct piece hours;
    struct piece minutes;
    if (!sign || !take_digits(&rest, 2, &hours) || hours.value > 14)
        return 0;
    span_take(&rest, ":");
    take_digits(&rest, 2, &minutes);
    *span = rest;
    return sign * (hours.value * HOUR + minutes.value * 60);
}

static double take_fraction(struct span *span)
{
    double fraction = 0;
    double unit = 1;
    if (!span_take(span, ".") && !span_take(span, ","))
        return 0;
    for (struct piece digit; take_digits(span, 1, &digit);) {
        unit /= 10;
        fraction += digit.value * unit;
    }
    return fraction;
}

/* Takes a time such as 18:05, 6:05:30.25 PM or 18.05.30, with `mark` between its numbers. */
static bool take_time(struct span *span, const char *mark, double *seconds)
{
    struct span rest = *span;
    struct piece hour;
    struct piece minute;
    struct piece second = {0, 2};
    if (!take_digits(&rest, 2, &hour) || !span_take(&rest, mark) || !take_digits(&rest, 2, &minute))
        return false;
    double fraction = 0;
    if (span_take(&rest, mark) && take_digits(&rest, 2, &second))
        fraction = take_fraction(&rest);
    span_skip_spaces(&rest);
    bool afternoon = span_take(&rest, "pm") || span_take(&rest, "p.m.");
    if (afternoon || span_take(&rest, "am") || span_take(&rest, "a.m.")) {
        if (hour.value > 12)
            return false;
        hour.value = hour.value % 12 + (afternoon ? 12 : 0);
    }
    if (hour.value > 24 || minute.digits < 2 || minute.value > 59 || second.digits < 2 ||
        second.value > 60)
        return false;
    *seconds = hour.value * HOUR + minute.value * 60 + second.value + fraction;
    *span = rest;
    return true;
}

/* A date taken apart, before the order of its pieces is known. */
struct spelling {
    struct piece pieces[3];
    int count;
    char separators[2];
    double time;
    bool has_time;
    int zone, first_year;
};

static void take_time_of_day(struct span *span, struct spelling *out)
{
    struct span rest = *span;
    (void)(span_take(&rest, "t") || span_take(&rest, ",") || span_take(&rest, "_") ||
           span_take(&rest, ":"));
    span_skip_spaces(&rest);
    span_take(&rest, "at ");
    if (take_time(&rest, ":", &out->time) ||
        (out->count == 3 && take_time(&rest, ".", &out->time))) {
        out->zone = take_zone(&rest);
        out->has_time = true;
        *span = rest;
    }
}

static bool spell(struct span span, struct spelling *out)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday",    NULL};
    if (take_name(&span, weekdays))
        take_separator(&span);
    while (out->count < 3 && span.size > 0) {
        if (out->count > 0)
            out->separators[out->count - 1] = take_separator(&span);
        if (!take_piece(&span, &out->pieces[out->count++]))
            return false;
        /* ctime() puts the time before the year. */
        if (out->count >= 2 && !out->has_time)
            take_time_of_day(&span, out);
    }
    return span.size == 0 && out->count >= 2;
}

static bool make_date(const struct spelling *spelling, struct piece year, struct piece month,
                      struct piece day, struct date *out)
{
    if (year.digits == 2)
        year.value = spelling->first_year + (year.value + 100 - spelling->first_year % 100) % 100;
    if (year.value < 1000 || month.digits > 2 || day.digits < 1 || day.digits > 2)
        return false;
    *out = (struct date){midnight_of(year.value, month.value, day.value) + spelling->time,
                         spelling->zone, year.digits == 2};
    return !isnan(out->seconds);
}

/* The spellings that leave no doubt: a month's name, or the year first. */
static bool read_certain(const struct spelling *s, struct date *out)
{
    const struct piece *p = s->pieces;
    const struct piece first_day = {1, 1};
    if (s->count == 2 && p[0].digits == 4)
        return p[1].digits != 1 && make_date(s, p[0], p[1], first_day, out);
    /* A spreadsheet shows a month as Mar-18. */
    if (s->count == 2 && p[0].digits == 0 && p[1].digits == 2)
        return s->separators[0] == '-' && make_date(s, p[1], p[0], first_day, out);
    if (s->count == 2)
        return p[1].digits == 4 && p[0].digits != 1 && make_date(s, p[1], p[0], first_day, out);
    if (p[0].digits == 4)
        return make_date(s, p[0], p[1], p[2], out);
    if (p[0].digits == 0)
        return make_date(s, p[2], p[0], p[1], out);
    return make_date(s, p[2], p[1], p[0], out);
}

static unsigned read_each_order(const struct spelling *s, enum date_order preferred,
                                struct date dates[ORDER_COUNT])
{
    const struct piece *p = s->pieces;
    unsigned orders = (unsigned)make_date(s, p[2], p[0], p[1], &dates[ORDER_MDY]) << ORDER_MDY |
                      (unsigned)make_date(s, p[2], p[1], p[0], &dates[ORDER_DMY]) << ORDER_DMY;
    if (s->separators[0] == '-' || preferred == ORDER_YMD)
        orders |= (unsigned)make_date(s, p[0], p[1], p[2], &dates[ORDER_YMD]) << ORDER_YMD;
    return orders;
}

static unsigned read_date(struct span span, enum date_order preferred, int first_year,
                          struct date dates[ORDER_COUNT])
{
    struct spelling spelling = {.first_year = first_year ? first_year : USUAL_FIRST_YEAR};
    if (!spell(span, &spelling))
        return 0;
    const struct piece *p = spelling.pieces;
    const char *separators = spelling.separators;
    bool named = p[0].digits == 0 || p[1].digits == 0;
    if (!named && (!separators[0] || !strchr("-/.", separators[0]) ||
                   (spelling.count == 3 && separators[1] != separators[0])))
        return 0;
    if (!named && spelling.count == 3 && p[0].digits < 4)
        return read_each_order(&spelling, preferred, dates);
    if (!read_certain(&spelling, &dates[0]))
        return 0;
    dates[ORDER_DMY] = dates[ORDER_YMD] = dates[ORDER_CLOCK] = dates[0];
    return ANY_ORDER;
}

static bool read_time_alone(struct span span, const char *mark, struct date *out)
{
    *out = (struct date){0};
    if (!take_time(&span, mark, &out->seconds))
        return false;
    out->zone = take_zone(&span);
    return span.size == 0;
}

unsigned date_read(struct span span, enum date_order preferred, int first_year, struct date *out)
{
    if (read_time_alone(span, ":", out))
        return ANY_ORDER;
    struct date readings[ORDER_COUNT] = {0};
    unsigned orders = read_date(span, preferred, first_year, readings);
    if (orders != ANY_ORDER && read_time_alone(span, ".", &readings[ORDER_CLOCK]))
        orders |= 1U << ORDER_CLOCK;
    if (orders)
        *out = readings[orders >> preferred & 1 ? (int)preferred : __builtin_ctz(orders)];
    return orders;
}

double date_of_number(double number)
{
    enum { SERIAL_1927 = 10000, SERIAL_1970 = 25569, SERIAL_2100 = 73051 };
    if (number >= SERIAL_1927 && number < SERIAL_2100)
        return round((number - SERIAL_1970) * DAY);
    if (!(number >= 1e5 && number < 1e14) || number != floor(number))
        return NAN;
    int64_t digits = (int64_t)(number < 1e6 ? number * 100 + 1 : number);
    while (digits < INT64_C(1000000000000))
        digits *= 100;
    int time = (int)(digits % 1000000), day = (int)(digits / 1000000);
    if (day < 19000000 || day >= 21000000 || time >= 240000 || time % 10000 >= 6000 ||
        time % 100 >= 60)
        return NAN;
    int seconds = time / 10000 * HOUR + time / 100 % 100 * 60 + time % 100;
    return midnight_of(day / 10000, day / 100 % 100, day % 100) + seconds;
}

int date_year(double seconds)
{
    return calendar_day(seconds).tm_year + TM_FIRST_YEAR;
}

double date_part_of(double seconds, enum date_part part)
{
    enum { MARCH_OF_YEAR_0 = -719468 }; /* in days; a Wednesday */
    if (part == PART_VALUE)
        return seconds;
    double days = floor(seconds / DAY);
    if (!(days >= MARCH_OF_YEAR_0 && days < 1e8))
        return NAN;
    if (part == PART_HOUR)
        return (seconds - days * DAY) / HOUR;
    if (part == PART_WEEKDAY)
        return ((int)days - MARCH_OF_YEAR_0 + 2) % 7;
    struct tm day = calendar_day(seconds);
    return part == PART_MONTH ? day.tm_mon + 1 : day.tm_mday;
}

const char *date_text(double seconds, bool time_alone, char out[DATE_TEXT_SIZE])
{
    double days = time_alone ? 0 : floor(seconds / DAY); /* a day ends at 24:00 */
    int time = (int)(seconds - days * DAY);
    struct tm day = calendar_day(seconds);
    size_t size = time_alone ? 0 : strftime(out, DATE_TEXT_SIZE, "%F", &day);
    if (time_alone || time > 0)
        (void)snprintf(out + size, DATE_TEXT_SIZE - size, "%s%02d:%02d:%02d", time_alone ? "" : " ",
                       time / HOUR, time / 60 % 60, time % 60);
    return out;
}
