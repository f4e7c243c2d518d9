/* A zone's file (RFC 8536) lists past changes of the clock, and ends with a rule for later ones. */
#include "adanet/data/read/arrow/zone.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "adanet/base/files.h"
#include "adanet/data/values/date.h"

enum { HOUR = 3600, HEADER_SIZE = 44, TYPE_SIZE = 6 };

/* Such as the second Sunday of March, at 02:00. Week 5 is the last. */
struct yearly_change {
    int month, week, weekday, seconds;
};

struct zone {
    size_t change_count;
    int64_t *changes;
    int *leads; /* before each change */

    /* After the last change. */
    int standard, summer;
    struct yearly_change to_summer, to_standard;
};

/* ---- The rule, as in CET-1CEST,M3.5.0,M10.5.0/3 ---- */

static int take_number(struct span *text)
{
    int value = 0;
    for (int digits = 0; digits < 3 && text->size > 0 && is_digit(*text->text); digits++) {
        value = 10 * value + *text->text++ - '0';
        text->size--;
    }
    return value;
}

static int take_clock(struct span *text)
{
    int sign = span_take(text, "-") ? -1 : 1;
    span_take(text, "+");
    int seconds = HOUR * take_number(text);
    for (int unit = 60; unit > 0 && span_take(text, ":"); unit /= 60)
        seconds += unit * take_number(text);
    return sign * seconds;
}

static bool take_abbreviation(struct span *text)
{
    size_t size = 0;
    if (span_take(text, "<")) {
        while (size < text->size && text->text[size++] != '>')
            continue;
    } else {
        while (size < text->size && is_letter(text->text[size]))
            size++;
    }
    *text = (struct span){text->text + size, text->size - size};
    return size > 0;
}

static bool take_change(struct span *text, struct yearly_change *out)
{
    if (!span_take(text, ",m"))
        return false;
    out->month = take_number(text);
    out->week = span_take(text, ".") ? take_number(text) : 0;
    out->weekday = span_take(text, ".") ? take_number(text) : 0;
    out->seconds = span_take(text, "/") ? take_clock(text) : 2 * HOUR;
    return true;
}

/* Rules count hours to the west. The database uses their other forms only for a clock that never
 * changes, which then stays as the last change left it. */
static void read_rule(struct span text, struct zone *zone)
{
    struct zone ruled = *zone;
    if (!take_abbreviation(&text))
        return;
    ruled.standard = -take_clock(&text);
    if (!take_abbreviation(&text))
        return;
    ruled.summer = text.size > 0 && *text.text == ',' ? ruled.standard + HOUR : -take_clock(&text);
    if (take_change(&text, &ruled.to_summer) && take_change(&text, &ruled.to_standard))
        *zone = ruled;
}

/* On the clock that it ends. */
static int64_t time_of_change(struct yearly_change change, int year)
{
    bool is_last = change.week == 5;
    struct tm week = {.tm_year = year,
                      .tm_mon = change.month - 1 + is_last,
                      .tm_mday = is_last ? -6 : 7 * change.week - 6};
    int64_t start = timegm(&week);
    return start + (int64_t)(change.weekday + 7 - week.tm_wday) % 7 * SECONDS_PER_DAY +
           change.seconds;
}

static int lead_by_rule(const struct zone *zone, int64_t time)
{
    struct tm date;
    if (zone->summer == zone->standard || !gmtime_r(&(time_t){time}, &date))
        return zone->standard;
    int64_t start = time_of_change(zone->to_summer, date.tm_year) - zone->standard;
    int64_t end = time_of_change(zone->to_standard, date.tm_year) - zone->summer;
    bool is_summer = start < end ? time >= start && time < end : time >= start || time < end;
    return is_summer ? zone->summer : zone->standard;
}

int zone_lead(const struct zone *zone, int64_t time)
{
    size_t low = 0, high = zone->change_count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (zone->changes[middle] <= time)
            low = middle + 1;
        else
            high = middle;
    }
    return low < zone->change_count ? zone->leads[low] : lead_by_rule(zone, time);
}

/* ---- The file ---- */

static uint32_t word_at(const char *bytes)
{
    uint32_t word;
    memcpy(&word, bytes, sizeof word);
    return be32toh(word);
}

/* A file holds its list twice: with times of 4 bytes, and then of 8. */
struct section {
    const char *times, *type_of_change, *types;
    size_t change_count, type_count;
};

static bool take_section(struct span *file, size_t time_size, struct section *out)
{
    enum { UTC_FLAGS, STANDARD_FLAGS, LEAPS, CHANGES, TYPES, LETTERS, COUNTS };
    if (file->size < HEADER_SIZE || memcmp(file->text, "TZif", 4) != 0)
        return false;
    size_t counts[COUNTS];
    for (size_t i = 0; i < COUNTS; i++)
        counts[i] = word_at(file->text + HEADER_SIZE - 4 * (COUNTS - i));
    size_t size = HEADER_SIZE + counts[CHANGES] * (time_size + 1) + counts[TYPES] * TYPE_SIZE +
                  counts[LETTERS] + counts[LEAPS] * (time_size + 4) + counts[STANDARD_FLAGS] +
                  counts[UTC_FLAGS];
    if (size > file->size)
        return false;
    const char *times = file->text + HEADER_SIZE, *indices = times + counts[CHANGES] * time_size;
    *out =
        (struct section){times, indices, indices + counts[CHANGES], counts[CHANGES], counts[TYPES]};
    *file = (struct span){file->text + size, file->size - size};
    return true;
}

static bool read_file(struct span file, struct arena *arena, struct zone *zone)
{
    struct section list;
    if (!take_section(&file, 4, &list) || !take_section(&file, 8, &list))
        return false;
    zone->change_count = list.change_count;
    zone->changes = ARENA_NEW(arena, int64_t, list.change_count);
    zone->leads = ARENA_NEW(arena, int, list.change_count + 1);
    if (arena->failed)
        return false;
    for (size_t i = 0; i <= list.change_count; i++) {
        size_t type = i > 0 ? (uint8_t)list.type_of_change[i - 1] : 0;
        if (type >= list.type_count)
            return false;
        zone->leads[i] = (int32_t)word_at(list.types + type * TYPE_SIZE);
    }
    for (size_t i = 0; i < list.change_count; i++) {
        const char *time = list.times + 8 * i;
        zone->changes[i] = (int64_t)((uint64_t)word_at(time) << 32 | word_at(time + 4));
    }
    zone->standard = zone->summer = zone->leads[list.change_count];
    if (span_take(&file, "\n"))
        read_rule(file, zone);
    return true;
}

static adanet_status load_named(const char *name, struct arena *arena, struct zone *zone,
                                adanet_error *err)
{
    const char *folder = secure_getenv("TZDIR");
    char path[PATH_MAX];
    TRY(path_join(path, folder && *folder ? folder : "/usr/share/zoneinfo", name, err));
    if (strchr(name, '.') || !path_exists(path))
        return fail(err, ADANET_ERR_DATA,
                    "this system knows no time zone '%.80s'; check the name, or install tzdata",
                    name);
    SCOPED(buffer_free) struct buffer file = {0};
    TRY(file_read(path, &file, err));
    if (!read_file((struct span){file.data, file.size}, arena, zone))
        return arena->failed ? fail_memory(err)
                             : fail(err, ADANET_ERR_DATA, "%s is no time zone's file", path);
    return ADANET_OK;
}

adanet_status zone_load(const char *name, struct arena *arena, const struct zone **out,
                        adanet_error *err)
{
    struct zone *zone = ARENA_NEW(arena, struct zone, 1);
    *out = zone;
    if (!zone)
        return fail_memory(err);
    struct span rest = span_of(name);
    int lead = span_take(&rest, "utc") ? 0 : take_clock(&rest);
    if (rest.size > 0 || abs(lead) >= SECONDS_PER_DAY)
        return load_named(name, arena, zone, err);
    zone->standard = zone->summer = lead;
    return ADANET_OK;
}
