#include "adanet/data/series/frequency.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "adanet/base/memory.h"
#include "adanet/base/text.h"
#include "adanet/data/values/date.h"

#define DAYS_PER_MONTH 30.436875

enum { DAY = SECONDS_PER_DAY, FRIDAY = 4, FEWEST_WEEKENDS = 3 };

const char *const time_unit_names[] = {"numbers", "seconds", "days", "weekdays", "months", NULL};

static struct tm calendar_of(double seconds)
{
    struct tm calendar = {0};
    (void)gmtime_r(&(time_t){(time_t)fmax(fmin(floor(seconds), 1e15), -1e15)}, &calendar);
    return calendar;
}

static double weekday_of(struct moment moment)
{
    return date_part_of(moment.clock, PART_WEEKDAY);
}

/* How many units lie before a time. A weekend falls between two weekdays. */
static double units_before(enum time_unit unit, struct moment moment)
{
    switch (unit) {
    case TIME_DAYS:
        return moment.clock / DAY;
    case TIME_WEEKDAYS:
        return 5 * floor((moment.clock / DAY + 3) / 7) + fmin(weekday_of(moment), FRIDAY + 0.5);
    case TIME_MONTHS: {
        struct tm calendar = calendar_of(moment.clock);
        return 12.0 * calendar.tm_year + calendar.tm_mon;
    }
    default:
        return moment_utc(moment);
    }
}

double frequency_steps(struct frequency frequency, struct succession succession)
{
    return (units_before(frequency.unit, succession.to) -
            units_before(frequency.unit, succession.from)) /
           frequency.step;
}

/* ---- Inferring it ---- */

static double gap_of(const struct succession *succession)
{
    return moment_utc(succession->to) - moment_utc(succession->from);
}

static int by_gap(const void *a, const void *b)
{
    return (gap_of(a) > gap_of(b)) - (gap_of(a) < gap_of(b));
}

/* The shortest gap that is not rare. Its like are averaged, as times may be rounded. */
static double usual_gap(struct succession *successions, size_t count)
{
    qsort(successions, count, sizeof *successions, by_gap);
    double shortest = gap_of(&successions[count / 10]), excess = 0, alike = 0;
    for (size_t i = 0; i < count; i++) {
        double gap = gap_of(&successions[i]);
        if (fabs(gap / shortest - 1) < 0.12) {
            excess += gap - shortest;
            alike++;
        }
    }
    return shortest + excess / alike;
}

/* As in a table of every fourth week, which drifts through the months. */
static bool counts_days(const struct succession *successions, size_t count, double days)
{
    bool drifts = false;
    for (size_t i = 0; i < count; i++) {
        if (fmod(round(gap_of(&successions[i]) / DAY), days) != 0)
            return false;
        drifts |= date_part_of(successions[i].from.clock, PART_DAY) !=
                  date_part_of(successions[i].to.clock, PART_DAY);
    }
    return drifts && count > 2;
}

static bool skips_weekends(const struct succession *successions, size_t count)
{
    size_t weekends = 0;
    for (size_t i = 0; i < count; i++) {
        double from = weekday_of(successions[i].from), to = weekday_of(successions[i].to);
        if (from > FRIDAY || to > FRIDAY)
            return false;
        weekends += to < from;
    }
    return weekends >= FEWEST_WEEKENDS;
}

struct frequency frequency_infer(struct succession *successions, size_t count, bool are_dates)
{
    double gap = usual_gap(successions, count);
    if (!are_dates)
        return (struct frequency){TIME_NUMBERS,
                                  fabs(gap / round(gap) - 1) < 0.02 ? round(gap) : gap};
    double days = round(gap / DAY), months = round(days / DAYS_PER_MONTH);
    if (!(fabs(gap / DAY - days) < 0.05 * days)) {
        bool is_in_minutes = fabs(remainder(gap, 60)) < 0.01 * gap;
        double seconds = is_in_minutes ? 60 * round(gap / 60) : round(gap * 1e3) / 1e3;
        return (struct frequency){TIME_SECONDS, seconds > 0 ? seconds : gap};
    }
    if (months > 0 && fabs(days - months * DAYS_PER_MONTH) < 3 &&
        !counts_days(successions, count, days))
        return (struct frequency){TIME_MONTHS, months};
    bool is_business = days == 1 && skips_weekends(successions, count);
    return (struct frequency){is_business ? TIME_WEEKDAYS : TIME_DAYS, days};
}

/* ---- Using it ---- */

static double add_months(double seconds, int months, int day)
{
    struct tm calendar = calendar_of(seconds), end = {0};
    calendar.tm_mon += months;
    end.tm_year = calendar.tm_year;
    end.tm_mon = calendar.tm_mon + 1; /* whose day 0 is the last of the month before */
    (void)timegm(&end);
    calendar.tm_mday = MIN(day, end.tm_mday);
    return (double)timegm(&calendar);
}

struct moment frequency_advance(struct frequency frequency, struct moment from, int steps, int day)
{
    double units = steps * frequency.step;
    if (frequency.unit == TIME_MONTHS)
        from.clock = add_months(from.clock, (int)fmin(units, 1e6), day);
    else if (frequency.unit == TIME_WEEKDAYS)
        from.clock += DAY * (units + 2 * floor((weekday_of(from) + units) / 5));
    else
        from.clock += frequency.unit == TIME_DAYS ? DAY * units : units;
    return from;
}

int frequency_season(struct frequency frequency)
{
    double cycle = 0;
    if (frequency.unit == TIME_MONTHS)
        cycle = fmax(12, frequency.step);
    else if (frequency.unit == TIME_WEEKDAYS)
        cycle = 5;
    else if (frequency.unit == TIME_DAYS)
        cycle = frequency.step == 1 ? 7 : 364;
    else if (frequency.unit == TIME_SECONDS && frequency.step >= 60)
        cycle = DAY;
    return fmod(cycle, frequency.step) == 0 ? (int)(cycle / frequency.step) : 0;
}

const char *frequency_text(struct frequency frequency, char out[TIME_TEXT_SIZE])
{
    static const struct {
        enum time_unit unit;
        double size;
        const char *name;
    } words[] = {{TIME_MONTHS, 12, "year"},     {TIME_MONTHS, 1, "month"},
                 {TIME_DAYS, 7, "week"},        {TIME_DAYS, 1, "day"},
                 {TIME_WEEKDAYS, 1, "weekday"}, {TIME_SECONDS, 3600, "hour"},
                 {TIME_SECONDS, 60, "minute"},  {TIME_SECONDS, 1, "second"}};
    (void)snprintf(out, TIME_TEXT_SIZE, frequency.unit ? "every %g seconds" : "in steps of %g",
                   frequency.step);
    for (size_t i = 0; i < COUNT_OF(words); i++) {
        double count = frequency.step / words[i].size;
        if (words[i].unit != frequency.unit || count != floor(count))
            continue;
        if (count == 1)
            (void)snprintf(out, TIME_TEXT_SIZE, "every %s", words[i].name);
        else
            (void)snprintf(out, TIME_TEXT_SIZE, "every %g %ss", count, words[i].name);
        break;
    }
    return out;
}

const char *moment_text(struct frequency frequency, struct moment moment, char out[TIME_TEXT_SIZE])
{
    if (frequency.unit == TIME_NUMBERS)
        return text_of_double(moment.clock, out);
    double microseconds = round((moment.clock - floor(moment.clock)) * 1e6);
    struct tm calendar = calendar_of(moment.clock + (microseconds == 1e6));
    bool has_clock = frequency.unit == TIME_SECONDS || moment.zone || fmod(moment.clock, DAY) != 0;
    size_t size = strftime(out, TIME_TEXT_SIZE, has_clock ? "%F %T" : "%F", &calendar);
    if (fmod(microseconds, 1e6) > 0 || frequency.step != floor(frequency.step))
        size +=
            (size_t)snprintf(out + size, TIME_TEXT_SIZE - size, ".%06.0f", fmod(microseconds, 1e6));
    if (moment.zone)
        (void)snprintf(out + size, TIME_TEXT_SIZE - size, "%c%02d:%02d",
                       moment.zone < 0 ? '-' : '+', abs(moment.zone) / 60, abs(moment.zone) % 60);
    return out;
}
