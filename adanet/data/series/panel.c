#include "adanet/data/series/panel.h"

#include <stdio.h>

/* Of a step. Clocks jitter, and a holiday moves a week's count by a day. */
#define TOLERANCE 0.2
#define MOST_STEPS 1e9

enum { FEWEST_TELLING_GAPS = 4, FEWEST_AMID_GAPS = 16, MONTHS_RECALLED = 4 };

void panel_free(struct panel *panel)
{
    tally_free(&panel->names);
    tally_free(&panel->texts);
    free(panel->cells);
    free(panel->points);
    free(panel->series);
}

const char *panel_name(const struct panel *panel, size_t series, char out[SERIES_NAME_SIZE])
{
    char name[2 * EXCERPT_SIZE];
    (void)snprintf(name, sizeof name, "%s", panel->names.entries[series].text);
    for (char *at = name; (at = strchr(at, KEY_SEPARATOR));)
        *at = '/';
    (void)snprintf(out, SERIES_NAME_SIZE, "series '%s'",
                   EXCERPT(panel->layout->keys.count ? name : panel->layout->target));
    return out;
}

/* ---- Sorting ---- */

static int by_series_and_time(const void *a, const void *b)
{
    const struct point *left = a, *right = b;
    if (left->series != right->series)
        return left->series < right->series ? -1 : 1;
    if (moment_utc(left->time) != moment_utc(right->time))
        return moment_utc(left->time) < moment_utc(right->time) ? -1 : 1;
    return (left->row > right->row) - (left->row < right->row);
}

static adanet_status refuse_repeat(const struct panel *panel, const struct point *earlier,
                                   const struct point *later, adanet_error *err)
{
    const char *advice =
        "add them up or drop one, or give `data.series` the columns that tell them apart";
    if (earlier->part != later->part)
        advice = "the state holds it already, so give only the points that came since";
    return fail(err, ADANET_ERR_DATA, "%s has the time %s repeated in two rows; %s",
                SERIES_NAME(panel, later->series),
                MOMENT_TEXT(panel->layout->frequency, later->time), advice);
}

static adanet_status merge_parts(struct panel *panel, adanet_error *err)
{
    size_t count = 1;
    for (size_t i = 1; i < panel->point_count; i++) {
        struct point *last = &panel->points[count - 1], next = panel->points[i];
        if (last->series != next.series || moment_utc(last->time) != moment_utc(next.time)) {
            panel->points[count++] = next;
        } else if (last->part == next.part || (next.part == PANEL_HISTORY && !isnan(last->value))) {
            return refuse_repeat(panel, last, &next, err);
        } else if (isnan(last->value)) {
            next.part = MIN(next.part, PANEL_HISTORY); /* a row of the history stays one */
            *last = next;
        }
    }
    panel->point_count = count;
    return ADANET_OK;
}

adanet_status panel_sort(struct panel *panel, adanet_error *err)
{
    if (panel->point_count == 0)
        return fail(err, ADANET_ERR_DATA, "there is no series: the history has no rows");
    qsort(panel->points, panel->point_count, sizeof *panel->points, by_series_and_time);
    TRY(merge_parts(panel, err));
    panel->series = NEW(struct series, panel->names.count);
    if (!panel->series)
        return fail_memory(err);
    for (const struct point *point = panel->points; point < panel->points + panel->point_count;
         point++) {
        struct series *series = &panel->series[point->series];
        series->first = series->first ? series->first : point;
        series->end = point + 1;
        series->last_value = isnan(point->value) ? series->last_value : point;
        series->value_count += !isnan(point->value);
    }
    return ADANET_OK;
}

/* ---- Aligning ---- */

static adanet_status refuse_frequency(const struct panel *panel, const struct point *to,
                                      adanet_error *err)
{
    struct frequency frequency = panel->layout->frequency;
    return fail(err, ADANET_ERR_DATA,
                "%s goes from %s to %s, but points otherwise come %s; frequencies cannot be "
                "mixed, so resample it or search it apart",
                SERIES_NAME(panel, to->series), MOMENT_TEXT(frequency, to[-1].time),
                MOMENT_TEXT(frequency, to->time), FREQUENCY_TEXT(frequency));
}

/* Gaps that are all alike are a lower frequency, and not missing points. */
static bool is_slower(const struct series *series, int fewest_gaps)
{
    int64_t least = INT64_MAX, alike = 0, gaps = series->end - series->first - 1;
    for (const struct point *point = series->first + 1; point < series->end; point++)
        least = MIN(least, point->position - point[-1].position);
    for (const struct point *point = series->first + 1; point < series->end; point++)
        alike += point->position - point[-1].position <= least + least / 8;
    return least > 1 && alike >= fewest_gaps && 4 * alike > 3 * gaps;
}

/* Where gaps are common, as in a log of sales, some series have a few alike by chance. */
static int telling_gaps(const struct panel *panel)
{
    size_t gaps = 0, steps = 0;
    for (const struct series *series = panel->series; series < panel->series + panel->names.count;
         series++) {
        if (is_slower(series, FEWEST_TELLING_GAPS))
            continue;
        for (const struct point *point = series->first + 1; point < series->end; point++, steps++)
            gaps += point->position - point[-1].position > 1;
    }
    return 10 * gaps > steps ? FEWEST_AMID_GAPS : FEWEST_TELLING_GAPS;
}

/* A static value that a row lacks is that of the row before, or else of the row after. */
static void spread_statics(struct panel *panel, const struct series *series)
{
    for (int c = 0; c < panel->layout->covariate_count; c++) {
        if (panel->layout->covariates[c].is_known)
            continue;
        const struct point *source = series->first;
        while (source + 1 < series->end && !isfinite(*panel_cell(panel, source, c)))
            source++;
        for (const struct point *point = series->first; point < series->end; point++) {
            source = isfinite(*panel_cell(panel, point, c)) ? point : source;
            *panel_cell(panel, point, c) = *panel_cell(panel, source, c);
        }
    }
}

adanet_status panel_align(struct panel *panel, adanet_error *err)
{
    for (struct point *point = panel->points + 1; point < panel->points + panel->point_count;
         point++) {
        if (point->series != point[-1].series)
            continue;
        double steps = frequency_steps(panel->layout->frequency,
                                       (struct succession){point[-1].time, point->time});
        if (!(fabs(steps - fmax(round(steps), 1)) <= TOLERANCE && steps < MOST_STEPS))
            return refuse_frequency(panel, point, err);
        point->position = point[-1].position + llround(steps);
    }
    int fewest_gaps = telling_gaps(panel);
    for (size_t i = 0; i < panel->names.count; i++) {
        if (is_slower(&panel->series[i], fewest_gaps))
            return refuse_frequency(panel, panel->series[i].first + 1, err);
        spread_statics(panel, &panel->series[i]);
    }
    return ADANET_OK;
}

/* ---- Looking up ---- */

const struct point *panel_find(const struct panel *panel, const struct point *from, int64_t steps)
{
    const struct series *series = &panel->series[from->series];
    int64_t position = from->position + steps;
    /* Gaps only bring it nearer. */
    const struct point *point =
        from + MAX(MIN(steps, series->end - 1 - from), series->first - from);
    while (steps > 0 ? point->position > position : point->position < position)
        point += steps > 0 ? -1 : 1;
    return point->position == position ? point : NULL;
}

struct moment panel_time(const struct panel *panel, const struct point *from, int steps)
{
    const struct series_layout *layout = panel->layout;
    const struct point *point = panel_find(panel, from, steps);
    if (point)
        return point->time;
    /* The 30th of April may stand for the 31st, and the months before it tell. */
    double day = 0;
    for (int back = 0; layout->frequency.unit == TIME_MONTHS && back < MONTHS_RECALLED; back++) {
        point = back < layout->lookback ? panel_find(panel, from, -back) : NULL;
        day = point ? fmax(day, date_part_of(point->time.clock, PART_DAY)) : day;
    }
    return frequency_advance(layout->frequency, from->time, steps, (int)day);
}
