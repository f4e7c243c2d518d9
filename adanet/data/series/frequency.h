/* The regular times at which series are observed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum time_unit { TIME_NUMBERS, TIME_SECONDS, TIME_DAYS, TIME_WEEKDAYS, TIME_MONTHS };
extern const char *const time_unit_names[];

struct frequency {
    enum time_unit unit;
    double step; /* in units */
};

/* A plain number, or a date's seconds on a clock that leads UTC by `zone` minutes. */
struct moment {
    double clock;
    int zone;
};

static inline double moment_utc(struct moment moment)
{
    return moment.clock - 60.0 * moment.zone;
}

/* Two times that follow one another in a series. */
struct succession {
    struct moment from, to;
};

/* The frequency of all but a few of them, which it reorders. There must be one at least. */
struct frequency frequency_infer(struct succession *successions, size_t count, bool are_dates);

/* The steps from one to the other, with their fraction. */
double frequency_steps(struct frequency frequency, struct succession succession);

/* `day` is the day of the month that monthly times fall on, where a month is that long. */
struct moment frequency_advance(struct frequency frequency, struct moment from, int steps, int day);

/* The steps in a year, a week or a day, as suits the frequency; 0 if the calendar has none. */
int frequency_season(struct frequency frequency);

/* "every 3 months", and a time in ISO 8601. Each lasts to the end of its block. */
enum { TIME_TEXT_SIZE = 64 };
const char *frequency_text(struct frequency frequency, char out[TIME_TEXT_SIZE]);
const char *moment_text(struct frequency frequency, struct moment moment, char out[TIME_TEXT_SIZE]);
#define FREQUENCY_TEXT(frequency) frequency_text(frequency, (char[TIME_TEXT_SIZE]){0})
#define MOMENT_TEXT(frequency, moment) moment_text(frequency, moment, (char[TIME_TEXT_SIZE]){0})
